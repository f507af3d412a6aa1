//! Checks the committed declarations against each version's headers and libraries.
//!
//! The generator has no say here. rustc measures the Rust side, GCC judges the C side, and the
//! symbols are looked up in the libraries themselves.

mod claims;
mod gcc;
mod probe;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use self::gcc::{TranslationUnit, Verdict};
use self::probe::Probe;
use crate::codegen::headers::Headers;
use crate::codegen::model::{Bindings, Item, Items, Library};
use crate::codegen::{committed, read};
use crate::fetch::Cache;

fn committed_bindings() -> Result<BTreeMap<Library, Bindings>> {
    let read = |library| Ok((library, read::bindings(library, &committed(library)?)?));
    Library::ALL.into_iter().map(read).collect()
}

/// Has GCC confirm every layout, signature and value.
///
/// An older minor lacks some of what its major declares. That passes only if another version
/// confirms the same claim, so a misspelt name cannot hide as a new one.
pub fn abi(cache: &Cache) -> Result<()> {
    let libraries = committed_bindings()?;
    let versions = Headers::pinned(cache)?;
    let mut batches = Vec::new();
    for headers in &versions {
        for (&library, bindings) in &libraries {
            let unit = TranslationUnit::new(headers, library)?;
            let major = headers.version.0;
            let visible = bindings.visible(major);
            let mut scope: Items = libraries[&Library::Cudart].common.clone();
            scope.extend(visible.map(|(_, name, item)| (name.clone(), item.clone())));
            let claims = claims::all(library, bindings, major, &scope, &unit);
            batches.push((headers.version, unit, claims));
        }
    }
    let claims = batches.iter().flat_map(|(_, _, claims)| claims);
    let numbers = Probe::measure(claims.filter_map(|claim| claim.rust.as_deref()).collect())?;

    let mut problems = Vec::new();
    let mut is_confirmed = BTreeMap::<&str, bool>::new();
    let mut counts = BTreeMap::<_, usize>::new();
    for (version, unit, claims) in &batches {
        for (claim, verdict) in claims.iter().zip(unit.judge(claims, &numbers)?) {
            let confirmed = is_confirmed.entry(&claim.subject).or_default();
            match verdict {
                Verdict::Confirmed => {
                    *confirmed = true;
                    *counts.entry(version).or_default() += 1;
                }
                Verdict::Absent => {}
                Verdict::Refuted(_) if claim.is_of_newest_only => {}
                Verdict::Refuted(why) => {
                    problems.push(format!("CUDA {version}: {}: {why}", claim.subject));
                }
            }
        }
    }
    for (version, count) in counts {
        println!("CUDA {version}: GCC confirms {count} claims");
    }
    let unconfirmed = is_confirmed.iter().filter(|(_, confirmed)| !**confirmed);
    problems.extend(unconfirmed.map(|(subject, _)| format!("no version confirms {subject}")));
    report(&problems)
}

/// Looks up, in each real library, the symbol of every function that its headers have.
pub fn symbols(cache: &Cache) -> Result<()> {
    let mut libraries = committed_bindings()?;
    // No wheel holds the driver. The GPU bundle looks its symbols up.
    libraries.remove(&Library::Driver);
    let probe = Probe::build("symbols", &BTreeSet::new())?;
    let mut problems = Vec::new();
    for headers in Headers::pinned(cache)? {
        let version = headers.version;
        let folders = cache.folders(version, "lib")?;
        for (&library, bindings) in &libraries {
            let unit = TranslationUnit::new(&headers, library)?;
            let visible = bindings.visible(version.0);
            let symbols = visible.filter_map(|(_, name, item)| match item {
                Item::Function(function) if unit.has(name) => Some(function.symbol.as_str()),
                _ => None,
            });
            let symbols: BTreeSet<_> = symbols.collect();
            let name = library.module();
            ensure!(!symbols.is_empty(), "{name} {version} has no functions");
            let missing = probe.missing_symbols(library, &folders, &symbols)?;
            let (total, found) = (symbols.len(), symbols.len() - missing.len());
            println!("CUDA {version}: {found} of {total} symbols resolve in {name}");
            let missing = missing.iter();
            problems
                .extend(missing.map(|symbol| format!("CUDA {version}: {name} has no {symbol}")));
        }
    }
    report(&problems)
}

fn report(problems: &[String]) -> Result<()> {
    let list = problems.join("\n  ");
    ensure!(problems.is_empty(), "the declarations are wrong:\n  {list}");
    Ok(())
}
