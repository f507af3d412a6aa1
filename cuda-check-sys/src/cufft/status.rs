//! What each status means.

use super::cufftResult;
use crate::Status;

impl Status for cufftResult {
    const LIBRARY: &'static str = "cufft";

    fn code(self) -> i32 {
        self.0
    }

    fn from_code(code: i32) -> Self {
        Self(code)
    }

    #[inline]
    fn is_success(self) -> bool {
        self.0 == 0
    }
}
