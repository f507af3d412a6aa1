//! Finds the files that would crash or hang the process when a library asks for them by name.
//!
//! Passing over a bad file is not enough. A library's own requests, for what it links and for the
//! driver, go to the system's loader, which takes the first file of that name.

use std::path::Path;

use super::elf::{self, Contents, Prospect};
use super::mapped::is_in_process;
use super::search_path::loader_directories;
use crate::loader::attempt::Flaw;

/// Refuses the library at `path` if one of the libraries that it links, directly or not, or one of
/// those that it `opens_later`, would be such a file.
pub fn refuse_traps(path: &Path, contents: &Contents, opens_later: &[&str]) -> Result<(), Flaw> {
    follow(path, contents, opens_later, &mut Vec::new())
}

/// `seen` holds the names that have been followed, since libraries may link one another.
fn follow(
    path: &Path,
    contents: &Contents,
    opens_later: &[&str],
    seen: &mut Vec<String>,
) -> Result<(), Flaw> {
    for name in contents.needed().chain(opens_later.iter().copied()) {
        if name.is_empty() || seen.iter().any(|other| other == name) || is_in_process(name) {
            continue;
        }
        seen.push(name.into());
        let mut directories = contents.run_path(path);
        directories.append(&mut loader_directories(name));
        for directory in &directories {
            let file = directory.join(name);
            match elf::prospect(&file) {
                Prospect::PassedOver => continue,
                Prospect::Refused => {}
                Prospect::Opened(contents) => follow(&file, &contents, &[], seen)?,
                Prospect::Fatal(flaw) => return Err(trap(&file, &flaw)),
            }
            break;
        }
    }
    Ok(())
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
