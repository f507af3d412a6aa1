//! The platforms, as far as their file names and layouts differ.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(test), allow(dead_code, reason = "a build is for one of them"))]
pub(super) enum Os {
    Linux,
    LinuxArm,
    Windows,
}
