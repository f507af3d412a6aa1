//! Generates the `generated` folders of `cuda-check-sys` from NVIDIA's headers.

mod compare;
mod emit;
pub mod headers;
mod layout;
mod macros;
pub mod model;
mod parse;
mod published;
pub mod read;
#[cfg(test)]
mod tests;
mod tidy;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::headers::Headers;
use self::model::{Bindings, Files, Item, Library};
use crate::fetch::{Cache, entries};
use crate::manifest::DRIVER_SYMBOLS;
use crate::shell;

#[derive(Default)]
pub struct Options {
    /// Compare instead of writing.
    pub check: bool,
    /// Write even what breaks a published item.
    pub allow_breaking: bool,
    /// An installed toolkit, to read beside the pinned versions or in place of its own.
    pub toolkit: Option<PathBuf>,
}

pub fn run(cache: &Cache, options: &Options) -> Result<()> {
    let installed = options
        .toolkit
        .as_deref()
        .map(Headers::installed)
        .transpose()?;
    let mut versions = Headers::pinned(cache)?;
    if let Some(installed) = installed {
        versions.retain(|pinned| pinned.version != installed.version);
        versions.push(installed);
        versions.sort_by_key(|headers| headers.version);
    }

    let mut old = BTreeMap::new();
    let mut new = BTreeMap::new();
    for (library, bindings) in generate(&versions)? {
        old.insert(library, committed(library)?);
        new.insert(library, emit::files(library, &bindings)?);
    }

    let breaks = match options.allow_breaking {
        true => Vec::new(),
        false => published::breaks(&read_all(&old)?, &read_all(&new)?),
    };
    let breakage = format!("published items would break:\n  {}", breaks.join("\n  "));
    ensure!(options.check || breaks.is_empty(), breakage);

    let mut stale = 0;
    for library in Library::ALL {
        let (old, new) = (&old[&library], &new[&library]);
        let removed = old.keys().filter(|file| !new.contains_key(*file));
        for file in new.keys().chain(removed) {
            let path = folder(library).join(file);
            if old.get(file) == new.get(file) {
                continue;
            } else if options.check {
                print_difference(&path, old.get(file), new.get(file));
                stale += 1;
            } else {
                update(&path, new.get(file))?;
            }
        }
    }
    ensure!(breaks.is_empty(), breakage);
    ensure!(
        stale == 0,
        "generated files are stale ({stale}); run `cargo xtask codegen`"
    );
    Ok(())
}

fn read_all(folders: &BTreeMap<Library, Files>) -> Result<BTreeMap<Library, Bindings>> {
    let folders = folders.iter();
    folders
        .map(|(&library, files)| Ok((library, read::bindings(library, files)?)))
        .collect()
}

fn generate(versions: &[Headers]) -> Result<BTreeMap<Library, Bindings>> {
    let mut all = BTreeMap::<_, Bindings>::new();
    for library in Library::ALL {
        let name = library.module();
        let parsed = versions.iter().map(|headers| {
            let version = headers.version;
            let items = parse::parse(headers, library);
            let items = items.with_context(|| format!("cannot parse {name} {version}"))?;
            Ok((version, items))
        });
        let parsed: Vec<_> = parsed.collect::<Result<_>>()?;
        let bindings = match library {
            Library::Driver => driver(compare::one_abi(&parsed)?),
            _ => compare::by_major(&parsed),
        };
        let mut bindings = bindings.with_context(|| format!("cannot compare {name}"))?;
        if let Some(cudart) = all.get(&Library::Cudart) {
            let shared;
            (shared, bindings.common) = bindings
                .common
                .into_iter()
                .partition(|(name, _)| cudart.common.contains_key(name));
            bindings.shared = model::Items::into_keys(shared).collect();
        }
        all.insert(library, bindings);
    }
    Ok(all)
}

/// The driver serves every major, so it has one set of declarations.
fn driver(common: model::Items) -> Result<Bindings> {
    for symbol in DRIVER_SYMBOLS {
        let binds = |item: &Item| matches!(item, Item::Function(it) if it.symbol == *symbol);
        ensure!(
            common.values().any(binds),
            "no cuda.h declares `{symbol}`, or another listed symbol has the same plain name"
        );
    }
    Ok(Bindings {
        common,
        ..Bindings::default()
    })
}

fn folder(library: Library) -> PathBuf {
    shell::root().join(format!("cuda-check-sys/src/{}/generated", library.module()))
}

/// What a library's `generated` folder holds now.
pub fn committed(library: Library) -> Result<Files> {
    let files = entries(&folder(library))?.into_iter().map(|path| {
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok((name.into_owned(), text))
    });
    files.collect()
}

fn print_difference(path: &Path, old: Option<&String>, new: Option<&String>) {
    let path = path.strip_prefix(shell::root()).unwrap_or(path).display();
    let [old, new] = [old, new].map(|text| text.map_or("", String::as_str));
    let difference = similar::TextDiff::from_lines(old, new);
    let mut difference = difference.unified_diff();
    difference.header(&format!("a/{path}"), &format!("b/{path}"));
    print!("{}", difference.context_radius(1));
}

fn update(path: &Path, text: Option<&String>) -> Result<()> {
    eprintln!("updating {}", path.display());
    match text {
        Some(text) => fs::write(path, text),
        None => fs::remove_file(path),
    }
    .with_context(|| format!("cannot update {}", path.display()))
}
