//! Where the libraries lie within an installation.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Host;
use crate::loader::LibraryFile;
use crate::loader::os::Os;

/// A directory that may hold libraries.
pub(super) struct Site {
    pub path: PathBuf,
    /// It is the `nvidia` directory of pip's wheels, with a folder for each.
    pub is_wheels: bool,
}

impl Site {
    /// The directory in which this site would have `file`.
    #[inline(never)]
    pub fn directories(&self, os: Os, file: &LibraryFile) -> Vec<PathBuf> {
        if !self.is_wheels {
            return vec![self.path.to_path_buf()];
        }
        let Some(folder) = file.wheel_folder else {
            return Vec::new();
        };
        let folder = join(&self.path, folder);
        if os == Os::Windows {
            vec![join(&folder, "bin/x86_64"), join(&folder, "bin")]
        } else {
            vec![join(&folder, "lib")]
        }
    }
}

/// Adds a site, unless it is there already.
#[inline(never)]
pub(super) fn add(sites: &mut Vec<Site>, path: &Path, is_wheels: bool) {
    if !sites
        .iter()
        .any(|site| site.is_wheels == is_wheels && site.path.as_os_str() == path.as_os_str())
    {
        sites.push(Site {
            path: path.to_path_buf(),
            is_wheels,
        });
    }
}

/// Adds the directory at `relative` under `base`, if it exists. One named `nvidia` holds wheels.
#[inline(never)]
fn add_existing(host: &impl Host, sites: &mut Vec<Site>, base: &Path, relative: &str) {
    let path = join(base, relative);
    if host.exists(&path) {
        add(sites, &path, relative.ends_with("nvidia"));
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
#[inline(never)]
pub(super) fn add_root(host: &impl Host, sites: &mut Vec<Site>, root: &Path) {
    if !host.exists(root) {
        return;
    }
    add(sites, root, false);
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
        add_existing(host, sites, root, inner);
    }
}

/// Adds the wheels of a Python environment, the newest Python's first.
#[inline(never)]
pub(super) fn add_environment(host: &impl Host, sites: &mut Vec<Site>, prefix: &Path) {
    if host.os() == Os::Windows {
        add_existing(host, sites, prefix, "Lib/site-packages/nvidia");
        // PyTorch's Windows wheels carry the DLLs themselves.
        add_existing(host, sites, prefix, "Lib/site-packages/torch/lib");
        return;
    }
    add_pythons(host, sites, &join(prefix, "lib"));
    add_pythons(host, sites, &join(prefix, "lib64"));
}

#[inline(never)]
fn add_pythons(host: &impl Host, sites: &mut Vec<Site>, lib: &Path) {
    // `python3.12`, `python3.13t`, `pypy3.10`.
    for python in &versions(host, lib, "py") {
        add_existing(host, sites, python, "site-packages/nvidia");
    }
}

/// Adds whatever a user may mean by `path`: a library directory, a toolkit, a Python environment,
/// its `site-packages`, or the `nvidia` directory in that.
pub(super) fn add_anything(host: &impl Host, sites: &mut Vec<Site>, path: &Path) {
    add_root(host, sites, path);
    add_existing(host, sites, path, "nvidia");
    if path.file_name() == Some("nvidia".as_ref()) {
        add(sites, path, true);
    }
    if host.exists(&join(path, "pyvenv.cfg")) || host.exists(&join(path, "conda-meta")) {
        add_environment(host, sites, path);
    }
}

/// The entries of `directory` that start with `prefix`, the highest version first.
#[inline(never)]
pub(super) fn versions(host: &impl Host, directory: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = Vec::new();
    for name in &host.list(directory).unwrap_or_default() {
        if name.as_encoded_bytes().starts_with(prefix.as_bytes()) {
            let path = directory.join(name);
            let at = paths.iter().position(|other| is_newer(&path, other));
            paths.insert(at.unwrap_or(paths.len()), path);
        }
    }
    paths
}

/// The first of [`versions`].
#[inline(never)]
pub(super) fn newest(host: &impl Host, directory: &Path, prefix: &str) -> Option<PathBuf> {
    versions(host, directory, prefix).first().cloned()
}

/// Compares paths by their bytes, except that the longer number wins: 12.10 is newer than 12.9.
#[inline(never)]
fn is_newer(path: &Path, other: &Path) -> bool {
    let (mut path, mut other) = (bytes(path), bytes(other));
    while let ([first, rest @ ..], [other_first, other_rest @ ..]) = (path, other)
        && first == other_first
    {
        (path, other) = (rest, other_rest);
    }
    let digits = |rest: &[u8]| {
        rest.iter()
            .position(|byte| !byte.is_ascii_digit())
            .unwrap_or(rest.len())
    };
    (digits(path), path.first()) > (digits(other), other.first())
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// For a file in a wheel, the `nvidia` directory and the wheel's folder in it.
#[inline(never)]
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
#[inline(never)]
pub(super) fn installation_of(host: &impl Host, file: &Path) -> Vec<Site> {
    let mut sites = Vec::new();
    // The system's loader may know a file by a path relative to some earlier working directory.
    if !is_absolute(host.os(), file) {
        return sites;
    }
    for file in [file, &host.real_path(file)] {
        if let Some(directory) = file.parent() {
            add(&mut sites, directory, false);
        }
        if let Some((nvidia, _)) = wheel_of(file) {
            add(&mut sites, nvidia, true);
        }
    }
    sites
}

/// The copies of `file` in `sites`.
#[inline(never)]
pub(super) fn find(host: &impl Host, sites: &[Site], file: &LibraryFile) -> Vec<PathBuf> {
    let name = file.name(host.os());
    let mut found = Vec::new();
    for site in sites {
        for directory in &site.directories(host.os(), file) {
            let path = join(directory, name);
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
    let bytes = bytes(path);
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
