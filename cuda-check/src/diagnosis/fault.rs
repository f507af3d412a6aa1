//! Remembers which contexts are lost, and where each loss was first seen.

use std::sync::{Arc, Mutex};

use cuda_check_sys::ErrorKind;

use super::context::Context;
use super::{lock, query, trace};
use crate::error::{Cause, Code, Details, Error, Fault, Site, What};

static LOST: Mutex<Vec<(Context, Error)>> = Mutex::new(Vec::new());

/// The fault that ended `context`, which is current. The driver is asked every time, because a
/// new context can get the handle of a lost one.
pub(super) fn of_current(context: Context, site: &Site) -> Option<Cause> {
    let Some(status) = query::fault() else {
        forget(context);
        return None;
    };
    let code = Code::of(status);
    let mut lost = lock(&LOST);
    if let Some((_, fault)) = lost.iter().find(|(known, _)| *known == context) {
        return Some(Cause::Lost {
            fault: fault.clone(),
            first: false,
            own_work: false,
        });
    }
    let fault = Fault {
        code,
        first_seen: *site,
        suspects: trace::suspects(context),
    };
    let mut details = Details::new(ErrorKind::DeviceFault, What::Fault(Arc::new(fault)));
    details.location = Some(site.location);
    let fault = Error::from_details(details);
    lost.push((context, fault.clone()));
    Some(Cause::Lost {
        fault,
        first: true,
        own_work: false,
    })
}

fn forget(context: Context) {
    let mut lost = lock(&LOST);
    // Asked again under the lock: another thread may have recorded a fault that came just now.
    if let Some(index) = lost.iter().position(|(known, _)| *known == context)
        && query::fault().is_none()
    {
        lost.swap_remove(index);
    }
}
