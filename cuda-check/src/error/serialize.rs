//! An error as structured data. Fields may be added; none is removed or changes its meaning.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::location::function_called;
use super::{Code, Error, Fault, Gpu, Location, Operation};

/// Serializes the named values as a struct.
macro_rules! fields {
    ($serializer:expr, $name:literal, { $($field:ident: $value:expr,)* }) => {{
        let mut out = $serializer.serialize_struct($name, [$(stringify!($field)),*].len())?;
        $(out.serialize_field(stringify!($field), &$value)?;)*
        out.end()
    }};
}

/// | Field | Holds |
/// |---|---|
/// | `message`, `report` | the error as one line, and in full |
/// | `kind`, `sticky` | [`kind`](Error::kind) by its variant's name, and [`is_sticky`](Error::is_sticky) |
/// | `status` | `library`, `code`, `name`, `description`, `hint`, and the library's own `message` |
/// | `function`, `call`, `label` | the function called, the call's text and its label |
/// | `location` | `file`, `line`, `function` |
/// | `device` | `ordinal`, `name`, `pci_bus_id`, `free_bytes`, `total_bytes` |
/// | `fault` | `status`, `first_seen` (a location), and `suspects`: `stream`, `function`, `kernel`, `grid`, `block`, `location` |
/// | `driver_log`, `notes` | lists of strings |
///
/// What is not known is null.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let details = self.details();
        fields!(serializer, "Error", {
            message: self.to_string(),
            kind: format!("{:?}", details.kind),
            sticky: details.is_sticky(),
            status: details.code(),
            function: self.call().and_then(function_called),
            call: self.call(),
            label: details.label,
            location: details.location,
            device: details.gpu,
            fault: details.fault(),
            driver_log: details.log,
            notes: details.notes,
            report: format!("{self:#}"),
        })
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fields!(serializer, "Location", {
            file: self.file(),
            line: self.line(),
            function: self.function(),
        })
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fields!(serializer, "Status", {
            library: self.library,
            code: self.number,
            name: self.name,
            description: self.description,
            hint: self.hint,
            message: self.message,
        })
    }
}

impl Serialize for Gpu {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fields!(serializer, "Device", {
            ordinal: self.ordinal,
            name: self.name,
            pci_bus_id: self.pci_bus_id,
            free_bytes: self.memory.map(|memory| memory.free),
            total_bytes: self.memory.map(|memory| memory.total),
        })
    }
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let suspects: Vec<Suspect<'_>> = (self.suspects.iter())
            .flat_map(|suspects| &suspects.streams)
            .flat_map(|window| {
                window
                    .operations
                    .iter()
                    .map(|operation| Suspect(window.stream, operation))
            })
            .collect();
        fields!(serializer, "Fault", {
            status: self.code,
            first_seen: self.first_seen.location,
            suspects: suspects,
        })
    }
}

struct Suspect<'a>(usize, &'a Operation);

impl Serialize for Suspect<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(stream, Operation { site, launch }) = self;
        fields!(serializer, "Suspect", {
            stream: format!("{stream:#x}"),
            function: site.function_called(),
            kernel: launch.as_ref().map(|launch| &*launch.kernel),
            grid: launch.as_ref().map(|launch| launch.grid),
            block: launch.as_ref().map(|launch| launch.block),
            location: site.location,
        })
    }
}
