//! Forks while another thread is inside the real runtime.

use cuda_check_tests::process::assert_forks_survive;

use crate::on_each_version;

#[test]
#[ignore = "needs real libraries and no GPU"]
fn a_thousand_children_probe_while_the_parent_does() {
    on_each_version(|_| {
        // SAFETY: the children only probe, which is what is being tested.
        unsafe { assert_forks_survive(1000, || cuda_check::probe().is_err()) };
    });
}
