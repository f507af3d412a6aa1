//! Installs cuda-gdb, against whose answers the tests check those of `cuda-check inspect`.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::fetch::Cache;
use crate::shell;

const PACKAGE: &str = "cuda-gdb=13.2";

pub fn install(cache: &Cache) -> Result<()> {
    let prefix = cache.root().join("cuda-gdb");
    let stamp = prefix.join("installed");
    if fs::read_to_string(&stamp).is_ok_and(|text| text == PACKAGE) {
        return Ok(());
    }
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    let options = "create --quiet --yes --override-channels --channel conda-forge --prefix";
    let mut micromamba = Command::new("micromamba");
    shell::run(
        micromamba
            .args(options.split(' '))
            .arg(&prefix)
            .arg(PACKAGE),
    )?;
    Ok(fs::write(stamp, PACKAGE)?)
}
