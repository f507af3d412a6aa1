//! A status of any library.

use std::fmt::{self, Display, Formatter};

use cuda_check_sys::cudart::cudaError_t;
use cuda_check_sys::driver::CUresult;
use cuda_check_sys::{ErrorKind, Status};

/// A status with its type erased.
#[derive(Clone)]
pub(crate) struct Code {
    pub(crate) library: &'static str,
    pub(crate) number: i32,
    pub(crate) name: Option<&'static str>,
    pub(crate) description: Option<&'static str>,
    pub(crate) hint: Option<&'static str>,
    pub(crate) kind: ErrorKind,
    pub(crate) sticky: bool,
    pub(crate) may_hide_out_of_memory: bool,
    pub(crate) uses_context: bool,
    /// The library's own text, which is what people search the web for.
    pub(crate) message: Option<String>,
}

impl Code {
    pub(crate) fn of(status: impl Status) -> Self {
        Self {
            message: status.library_message(),
            ..Self::from_tables(status)
        }
    }

    /// All that is known without calling the library.
    pub(crate) fn from_tables<S: Status>(status: S) -> Self {
        Self {
            library: S::LIBRARY,
            number: status.code(),
            name: status.name(),
            description: status.description(),
            hint: status.hint(),
            kind: status.kind(),
            sticky: status.is_sticky(),
            may_hide_out_of_memory: status.may_hide_out_of_memory(),
            uses_context: S::USES_CONTEXT,
            message: None,
        }
    }

    /// The number of a runtime or driver status. The two agree on every number that diagnosis tests.
    pub(crate) fn core_number(&self) -> Option<i32> {
        [cudaError_t::LIBRARY, CUresult::LIBRARY]
            .contains(&self.library)
            .then_some(self.number)
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => write!(f, "{name} ({})", self.number)?,
            None => write!(f, "unknown {} status ({})", self.library, self.number)?,
        }
        self.description
            .map_or(Ok(()), |description| write!(f, ": {description}"))
    }
}
