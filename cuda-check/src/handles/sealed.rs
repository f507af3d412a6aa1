//! Keeps the public traits of the handles from being implemented elsewhere.

#[allow(unreachable_pub, reason = "a public trait's supertrait must be public")]
pub trait Sealed {}

impl Sealed for f32 {}
impl Sealed for f64 {}
