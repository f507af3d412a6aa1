//! Finds the files that would crash or hang the process when a library asks for them by name.
//!
//! Passing over a bad file is not enough. A library's own requests, for what it links and for the
//! driver, go to the system's loader, which takes the first file of that name.

use std::path::{Path, PathBuf};

use super::dl::in_process;
use super::elf::{self, Contents, Prospect};
use super::search_path::loader_directories;
use crate::loader::attempt::Flaw;

/// Refuses the library at `path` if one of the libraries that it links, directly or not, or one of
/// those that it `opens_later`, would be such a file.
pub fn refuse_traps(path: &Path, contents: &Contents, opens_later: &[&str]) -> Result<(), Flaw> {
    let mut seen = Vec::new();
    let mut pending = follow(path, contents, opens_later, &mut seen)?;
    while let Some((path, contents)) = pending.pop() {
        pending.extend(follow(&path, &contents, &[], &mut seen)?);
    }
    Ok(())
}

/// The sound files that one library would bring in, under names that are not `seen` yet.
fn follow(
    path: &Path,
    contents: &Contents,
    opens_later: &[&str],
    seen: &mut Vec<String>,
) -> Result<Vec<(PathBuf, Contents)>, Flaw> {
    let mut found = Vec::new();
    for name in contents.needed().chain(opens_later.iter().copied()) {
        if name.is_empty() || seen.iter().any(|other| other == name) {
            continue;
        }
        seen.push(name.into());
        if in_process(name, false).is_some() {
            continue;
        }
        for directory in contents
            .run_path(path)
            .into_iter()
            .chain(loader_directories(name))
        {
            let file = directory.join(name);
            match elf::prospect(&file) {
                Prospect::PassedOver => continue,
                Prospect::Refused => {}
                Prospect::Opened(contents) => found.push((file, contents)),
                Prospect::Fatal(flaw) => return Err(trap(&file, &flaw)),
            }
            break;
        }
    }
    Ok(found)
}

fn trap(file: &Path, flaw: &Flaw) -> Flaw {
    let file = file.display();
    Flaw {
        remedy: Some(format!(
            "Remove or replace {file}. Opening it would crash or hang the process."
        )),
        ..flaw!(Dependency, "would open {file}, which {}", flaw.text)
    }
}
