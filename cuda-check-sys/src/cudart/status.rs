//! What each status means.

use super::cudaError_t;
use crate::Status;

impl Status for cudaError_t {
    const LIBRARY: &'static str = "cudart";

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
