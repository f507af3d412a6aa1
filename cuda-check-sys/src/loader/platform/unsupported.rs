//! Every platform that has no CUDA. The search ends with an error before it comes here.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use crate::loader::attempt::Flaw;

pub const SUPPORTED: bool = false;

/// Nothing can be opened, so there is no value of this type.
#[derive(Debug)]
pub struct Module(std::convert::Infallible);

impl Module {
    pub fn open(_: &Path) -> Result<Self, Flaw> {
        Err(flaw!(Refused, "cannot be opened on this platform"))
    }

    pub fn in_process(_: &Path) -> Option<Self> {
        None
    }

    pub fn symbol(&self, _: &str) -> Option<NonNull<c_void>> {
        match self.0 {}
    }
}

pub struct Contents;

impl Contents {
    pub fn finds_by_itself(&self, _path: &Path, _file: &Path) -> bool {
        false
    }

    pub fn may_link(&self, _: &str) -> bool {
        false
    }
}

pub fn inspect(_: &Path, _: &str, _: Option<&str>) -> Result<Contents, Flaw> {
    Ok(Contents)
}

pub fn is_privileged() -> bool {
    false
}

pub fn in_process(_: &str, _: bool) -> Option<PathBuf> {
    None
}

pub fn loader_directories(_: &str) -> Vec<PathBuf> {
    Vec::new()
}

pub fn pin_module_of(_: *const c_void) {}
