//! What each status means.

use super::CUresult;
use crate::Status;

impl Status for CUresult {
    const LIBRARY: &'static str = "driver";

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
