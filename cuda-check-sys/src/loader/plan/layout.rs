//! Where the libraries lie within an installation.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::{Host, Os};
use crate::loader::LibraryFile;

/// A directory that may hold libraries.
pub(super) struct Site {
    pub path: PathBuf,
    /// It is the `nvidia` directory of pip's wheels, with a folder for each.
    pub is_wheels: bool,
}

impl Site {
    /// The directory in which this site would have `file`.
    pub fn directories(&self, os: Os, file: &LibraryFile) -> Vec<PathBuf> {
        let mut directories = Vec::new();
        if !self.is_wheels {
            directories.push(self.path.clone());
        } else if let Some(folder) = file.wheel_folder {
            let inner: &[&str] = if os == Os::Windows {
                &["bin/x86_64", "bin"]
            } else {
                &["lib"]
            };
            for inner in inner {
                directories.push(join(&self.path.join(folder), inner));
            }
        }
        directories
    }
}

/// Adds a site, unless it is there already.
pub(super) fn add(sites: &mut Vec<Site>, path: PathBuf, is_wheels: bool) {
    if !sites
        .iter()
        .any(|site| site.is_wheels == is_wheels && site.path.as_os_str() == path.as_os_str())
    {
        sites.push(Site { path, is_wheels });
    }
}

fn add_existing(host: &impl Host, sites: &mut Vec<Site>, path: PathBuf, is_wheels: bool) {
    if host.exists(&path) {
        add(sites, path, is_wheels);
    }
}

/// Joins a relative path that is written with slashes, using the platform's separator.
#[inline(never)]
pub(super) fn join(base: &Path, relative: &str) -> PathBuf {
    let mut path = base.to_path_buf();
    if cfg!(windows) {
        path.extend(relative.split('/'));
    } else {
        path.push(relative);
    }
    path
}

/// Adds `root`, and the library directories that a toolkit or a conda environment has under it.
pub(super) fn add_root(host: &impl Host, sites: &mut Vec<Site>, root: &Path) {
    if !host.exists(root) {
        return;
    }
    add(sites, root.to_path_buf(), false);
    let inner: &[&str] = match host.os() {
        Os::Linux => &[
            "lib64",
            "lib",
            "targets/x86_64-linux/lib",
            "lib/x86_64-linux-gnu",
        ],
        Os::LinuxArm => &[
            "lib64",
            "lib",
            "targets/sbsa-linux/lib",
            "targets/aarch64-linux/lib",
            "lib/aarch64-linux-gnu",
        ],
        Os::Windows => &[
            "bin/x64",
            "bin/x86_64",
            "bin",
            "Library/bin/x64",
            "Library/bin",
        ],
    };
    for inner in inner {
        add_existing(host, sites, join(root, inner), false);
    }
}

/// Adds the wheels of a Python environment, the newest Python's first.
pub(super) fn add_environment(host: &impl Host, sites: &mut Vec<Site>, prefix: &Path) {
    if host.os() == Os::Windows {
        add_existing(host, sites, join(prefix, "Lib/site-packages/nvidia"), true);
        // PyTorch's Windows wheels carry the DLLs themselves.
        add_existing(
            host,
            sites,
            join(prefix, "Lib/site-packages/torch/lib"),
            false,
        );
        return;
    }
    for lib in ["lib", "lib64"] {
        // `python3.12`, `python3.13t`, `pypy3.10`.
        for python in versions(host, &prefix.join(lib), "py") {
            add_existing(host, sites, join(&python, "site-packages/nvidia"), true);
        }
    }
}

/// Adds whatever a user may mean by `path`: a library directory, a toolkit, a Python environment,
/// its `site-packages`, or the `nvidia` directory in that.
pub(super) fn add_anything(host: &impl Host, sites: &mut Vec<Site>, path: &Path) {
    add_root(host, sites, path);
    add_existing(host, sites, path.join("nvidia"), true);
    if path.file_name() == Some("nvidia".as_ref()) {
        add_existing(host, sites, path.to_path_buf(), true);
    }
    if host.exists(&path.join("pyvenv.cfg")) || host.exists(&path.join("conda-meta")) {
        add_environment(host, sites, path);
    }
}

/// The entries of `directory` that start with `prefix`, the highest version first.
pub(super) fn versions(host: &impl Host, directory: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut names: Vec<OsString> = Vec::new();
    for name in host.list(directory).unwrap_or_default() {
        if name.as_encoded_bytes().starts_with(prefix.as_bytes()) {
            let at = names.iter().position(|other| rank(other) < rank(&name));
            names.insert(at.unwrap_or(names.len()), name);
        }
    }
    let mut paths = Vec::new();
    for name in &names {
        paths.push(directory.join(name));
    }
    paths
}

/// Orders names by their first two numbers, so that 12.10 is above 12.9, then by their bytes.
fn rank(name: &OsStr) -> ([u32; 2], &[u8]) {
    let bytes = name.as_encoded_bytes();
    let mut numbers = [0u32; 2];
    let runs = bytes
        .split(|byte| !byte.is_ascii_digit())
        .filter(|run| !run.is_empty());
    for (number, run) in numbers.iter_mut().zip(runs) {
        for digit in run {
            *number = number
                .saturating_mul(10)
                .saturating_add(u32::from(digit - b'0'));
        }
    }
    (numbers, bytes)
}

/// For a file in a wheel, the `nvidia` directory and the wheel's folder in it.
pub(super) fn wheel_of(file: &Path) -> Option<(&Path, &OsStr)> {
    // `nvidia/<folder>/lib/<file>`, or `nvidia/<folder>/bin/x86_64/<file>`.
    file.ancestors().skip(2).take(2).find_map(|folder| {
        let nvidia = folder
            .parent()
            .filter(|it| it.file_name() == Some("nvidia".as_ref()))?;
        Some((nvidia, folder.file_name()?))
    })
}

/// The sites of the installation that `file` belongs to, on both sides of any link.
pub(super) fn installation_of(host: &impl Host, file: &Path) -> Vec<Site> {
    let mut sites = Vec::new();
    // The system's loader may know a file by a path relative to some earlier working directory.
    if !is_absolute(host.os(), file) {
        return sites;
    }
    for file in [file, &host.real_path(file)] {
        if let Some(directory) = file.parent() {
            add(&mut sites, directory.to_path_buf(), false);
        }
        if let Some((nvidia, _)) = wheel_of(file) {
            add(&mut sites, nvidia.to_path_buf(), true);
        }
    }
    sites
}

/// The copies of `file` in `sites`.
pub(super) fn find(host: &impl Host, sites: &[Site], file: &LibraryFile) -> Vec<PathBuf> {
    let name = file.name(host.os());
    let mut found = Vec::new();
    for site in sites {
        for mut path in site.directories(host.os(), file) {
            path.push(name);
            if !name.is_empty() && host.exists(&path) {
                found.push(own_target(host, &path, name).unwrap_or(path));
            }
        }
    }
    found
}

/// An Arm toolkit may hold a build for servers and one for Jetson, and its links and the loader's
/// cache may lead to either. For a file of the wrong build, this gives the right one's.
fn own_target(host: &impl Host, path: &Path, name: &str) -> Option<PathBuf> {
    if host.os() != Os::LinuxArm {
        return None;
    }
    let (own, other) = match host.exists(Path::new("/etc/nv_tegra_release")) {
        true => ("aarch64-linux/lib", "sbsa-linux"),
        false => ("sbsa-linux/lib", "aarch64-linux"),
    };
    let real = host.real_path(path);
    let target = real
        .parent()?
        .parent()
        .filter(|target| target.ends_with(other))?;
    Some(join(target.parent()?, own).join(name)).filter(|path| host.exists(path))
}

pub(super) fn is_absolute(os: Os, path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    match os {
        Os::Windows => matches!(
            bytes,
            [_, b':', b'/' | b'\\', ..] | [b'/' | b'\\', b'/' | b'\\', ..]
        ),
        Os::Linux | Os::LinuxArm => bytes.first() == Some(&b'/'),
    }
}

/// The entries of a path list that are not empty.
pub(super) fn split_list(os: Os, list: &OsStr) -> impl Iterator<Item = &Path> {
    let separator = if os == Os::Windows { b';' } else { b':' };
    list.as_encoded_bytes()
        .split(move |&byte| byte == separator)
        .map(move |entry| match entry {
            [b'"', quoted @ .., b'"'] if os == Os::Windows => quoted,
            _ => entry,
        })
        .filter(|entry| !entry.is_empty())
        // SAFETY: the bytes come from an `OsStr` and were cut only next to ASCII characters.
        .map(|entry| Path::new(unsafe { OsStr::from_encoded_bytes_unchecked(entry) }))
}
