//! Finds out whether a context is lost, and describes the fault for whoever sees it first.

use std::sync::Arc;

use cuda_check_sys::ErrorKind;

use crate::context::trace::Lanes;
use crate::context::{Context, query};
use crate::error::{Cause, Code, Details, Error, Fault, Site, What};

/// The fault that ended `context`, which is current, as the cause of a failure at `site`.
pub(super) fn of_current(context: Context, site: &Site) -> Option<Cause> {
    let Some(status) = query::fault() else {
        context.forget_fault();
        return None;
    };
    let code = Code::of(status);
    let (fault, first) = context.first_fault(|lanes| {
        let fault = Fault {
            code,
            first_seen: *site,
            suspects: lanes.map(Lanes::suspects),
        };
        let mut details = Details::new(ErrorKind::DeviceFault, What::Fault(Arc::new(fault)));
        details.location = Some(site.location);
        Error::from_details(details)
    })?;
    Some(Cause::Lost {
        fault,
        first,
        own_work: false,
    })
}
