//! All that `doctor` found, as `--json` prints it.

use serde::Serialize;

use super::devices::Gpu;
use super::installation::Installation;
use super::problem::Problem;

#[derive(Serialize)]
pub struct Report {
    pub ok: bool,
    #[serde(flatten)]
    pub installation: Installation,
    pub devices: Vec<Gpu>,
    /// In the order in which to fix them: each may be the cause of those after it.
    pub problems: Vec<Problem>,
}
