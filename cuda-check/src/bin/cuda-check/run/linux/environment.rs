//! The variables that switch the driver's core dumps on.

use std::env;
use std::ffi::OsString;

use super::folder::Folder;
use super::note::note;
use crate::output::Printable;

/// These keep a dump small and quick. Without the last, driver 580 leaves the file unfinished.
/// `skip_abort` must never be among them: with it, a wait reports success after a fault.
const FLAGS: &str = "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,\
                     skip_local_memory,skip_constbank_memory";

/// Each variable with its value, or with `None` if it is to be removed.
pub type Variables = Vec<(&'static str, Option<OsString>)>;

/// Says so if the user has set one otherwise, since that setting will not hold.
pub fn variables(folder: &Folder, has_timeout: bool) -> Variables {
    let mut variables = vec![
        ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", Some("1".into())),
        ("CUDA_COREDUMP_FILE", Some(folder.dump_template())),
        ("CUDA_COREDUMP_GENERATION_FLAGS", Some(FLAGS.into())),
        // Older ways to choose what a dump holds and whether the process is aborted.
        ("CUDA_ENABLE_LIGHTWEIGHT_COREDUMP", None),
        ("CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION", None),
        // This one makes a fault wait for a debugger.
        ("CUDA_DEVICE_WAITS_ON_EXCEPTION", None),
    ];
    if has_timeout {
        variables.push(("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", Some("1".into())));
        variables.push(("CUDA_COREDUMP_PIPE", Some(folder.pipe_template())));
    }
    for (name, ours) in &variables {
        let theirs = env::var_os(name).filter(|it| !it.is_empty() && Some(it) != ours.as_ref());
        if let Some(theirs) = theirs {
            let advice = match *name {
                "CUDA_COREDUMP_FILE" => "; --keep chooses where dumps go",
                _ => "",
            };
            let theirs = Printable(theirs.display());
            note(format_args!(
                "{name}={theirs} is overridden for this run{advice}"
            ));
        }
    }
    variables
}
