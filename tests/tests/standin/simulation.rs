//! The stand-ins behave as the real libraries were measured to.

use cuda_check_tests::standin::Setup;

#[test]
fn a_new_machine_has_no_context_and_no_resources() {
    Setup::new().devices(2).run(|gpu| {
        assert_eq!(gpu.contexts_ever_created(), [0; 0]);
        assert_eq!(gpu.live(), [""; 0]);
    });
}
