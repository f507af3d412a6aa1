//! Threads, forks, privileges, and what loading leaves alone.

use std::os::unix::fs::{PermissionsExt, chown};
use std::process::Command;
use std::sync::{Barrier, Mutex};
use std::time::Duration;
use std::{env, fs, ptr, thread};

use cuda_check::sys::loader::{Config, Reason, Source};
use cuda_check_tests::process;

use crate::fixture;
use crate::world::*;

fn cuda_13(world: &mut World<'_>) {
    world.toolkit("cuda", 13000).system(13000, &["cuda"]);
}

/// Whether `body` gives true in a forked child, and does not hang there.
fn holds_in_a_fork(body: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child only uses the loader, which is what is being tested.
    unsafe { process::holds_in_a_fork(60, body) }
}

#[test]
fn using_only_cudart_opens_neither_cufft_nor_cublas() {
    scenario(cuda_13, || {
        assert!(CUDART.loaded().is_none() && events().is_empty());
        assert_eq!(runtime_status(), 0);
        assert_eq!(events(), ["libcuda.so.1", "libcudart.so.13"]);
    });
}

#[test]
fn sixty_four_racing_threads_load_once() {
    scenario(cuda_13, || {
        let libraries = [DRIVER, CUDART, CUFFT, CUBLAS];
        let start = &Barrier::new(64);
        thread::scope(|scope| {
            for library in libraries.into_iter().cycle().take(64) {
                scope.spawn(move || {
                    start.wait();
                    let loaded = library.load().unwrap();
                    start.wait();
                    assert!(ptr::eq(loaded, library.loaded().unwrap()));
                    // A second search would have found the first one's copy.
                    assert_ne!(loaded.source(), Source::AlreadyLoaded);
                });
            }
        });
        assert_eq!(events().len(), 5, "{:?}", events());
    });
}

#[test]
fn loading_never_initialises_the_driver_so_a_later_fork_can() {
    scenario(
        |world| {
            world
                .toolkit("cuda", 11080)
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            assert_eq!(
                CUDART.load().unwrap().version().unwrap().to_string(),
                "11.8"
            );
            CUBLAS.load().unwrap();
            assert!(!events().contains(&"cuInit".into()));
            assert!(holds_in_a_fork(
                || runtime_status() == 0 && CUFFT.load().is_ok()
            ));
        },
    );
}

#[test]
fn a_child_forked_while_another_thread_loads_can_load() {
    static MEETING: Barrier = Barrier::new(2);
    scenario(cuda_13, || {
        ON_EVENT.get_or_init(|| {
            |event| {
                if event == "libcudart.so.13" {
                    MEETING.wait();
                    MEETING.wait();
                }
            }
        });
        let loader = thread::spawn(|| CUDART.load().is_ok());
        MEETING.wait();
        let in_child = holds_in_a_fork(|| CUFFT.load().is_ok() && runtime_status() == 0);
        MEETING.wait();
        assert!(in_child && loader.join().unwrap());
    });
}

#[test]
fn a_call_from_a_librarys_initialiser_is_an_error_and_not_a_deadlock() {
    static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    scenario(cuda_13, || {
        ON_EVENT.get_or_init(|| |_| ERRORS.lock().unwrap().extend(CUFFT.load().err().map(shown)));
        DRIVER.load().unwrap();
        assert_eq!(
            *ERRORS.lock().unwrap(),
            ["cufft was called by a library that is being loaded"]
        );
    });
}

/// Opens a plug-in, whose constructor runs `inside` once another thread is well into `outside`.
fn race_with_a_constructor(outside: fn(), inside: fn()) {
    static INSIDE: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();
    static MEETING: Barrier = Barrier::new(2);
    process::limit_time(30);
    INSIDE.get_or_init(|| inside);
    ON_EVENT.get_or_init(|| {
        |event| {
            if event == "libplugin.so" {
                MEETING.wait();
                thread::sleep(Duration::from_millis(300));
                INSIDE.get().unwrap()();
            }
        }
    });
    thread::scope(|scope| {
        scope.spawn(|| {
            MEETING.wait();
            MEETING.wait();
            outside();
        });
        // Starting a thread needs the system's loader too.
        MEETING.wait();
        preload("plugin/libplugin.so");
    });
}

fn two_majors_and_a_plugin(world: &mut World<'_>) {
    world
        .toolkit("new", 13000)
        .toolkit("old", 12090)
        .system(13000, &["new", "old"]);
    world.put("plugin", fixture::other("libplugin.so"));
}

#[test]
fn a_first_load_and_a_plugins_constructor_that_loads_both_return() {
    scenario(two_majors_and_a_plugin, || {
        let load = || _ = CUDART.load().unwrap();
        race_with_a_constructor(load, load);
        assert_loads(CUDART, "new/libcudart.so.13", Source::SystemLoader);
    });
}

#[test]
fn a_load_that_a_constructor_overtook_follows_what_that_settled() {
    scenario(two_majors_and_a_plugin, || {
        assert!(DRIVER.loaded().is_none());
        // In the process, the driver is found without ending the time for configuration.
        preload("driver/libcuda.so.1");
        DRIVER.adopt().unwrap();
        race_with_a_constructor(
            || _ = CUFFT.load().unwrap(),
            || {
                Config::new().require_major(12).apply().unwrap();
                CUDART.load().unwrap();
            },
        );
        assert_eq!(
            [CUDART, CUFFT].map(|it| it.loaded().unwrap().cuda_major()),
            [Some(12); 2]
        );
    });
}

#[test]
fn children_forked_while_another_thread_searches_in_vain_can_search() {
    scenario(
        |world| {
            _ = world
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["nowhere"])
        },
        || {
            let search = || CUDART.load().is_err() && CUFFT.adopt().is_none();
            // SAFETY: the children only use the loader, which is what is being tested.
            unsafe { process::assert_forks_survive(1000, search) };
        },
    );
}

#[test]
fn a_library_loads_from_a_destructor_at_thread_exit() {
    struct LoadsOnDrop;
    impl Drop for LoadsOnDrop {
        fn drop(&mut self) {
            CUFFT.load().unwrap();
        }
    }
    thread_local!(static GUARD: LoadsOnDrop = const { LoadsOnDrop });

    scenario(cuda_13, || {
        thread::spawn(|| GUARD.with(|_| CUDART.load().is_ok()))
            .join()
            .unwrap();
        assert!(CUFFT.loaded().is_some());
    });
}

#[test]
#[ignore = "needs root or a second group, to make a setgid program"]
fn a_privileged_process_ignores_the_environment() {
    const CHILD: &str = "FIXTURE_PRIVILEGED";
    if env::var_os(CHILD).is_some() {
        match CUDART.load() {
            Ok(installed) => assert!(!installed.path().starts_with(at(""))),
            Err(error) => assert_eq!(error.places()[0].reason(), Reason::Ignored),
        }
        return;
    }
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/loader-setgid");
    // Copied by another process, so that no child of a concurrent test inherits it open for writing.
    let copied = Command::new("cp")
        .arg(env::current_exe().unwrap())
        .arg(program)
        .status();
    assert!(copied.unwrap().success());
    // `id` lists the user's own group first. Root may give a file to any group.
    let groups = String::from_utf8(Command::new("id").arg("-G").output().unwrap().stdout).unwrap();
    let group = groups.split_whitespace().nth(1).unwrap_or("65534");
    chown(program, None, Some(group.parse().unwrap())).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o2750)).unwrap();

    let mut command = Command::new(program);
    let mut world = World::new(&mut command);
    cuda_13(&mut world);
    world
        .set("CUDA_CHECK_PATH", &["cuda"])
        .set("CUDA_HOME", &["cuda"]);
    command.args([thread::current().name().unwrap(), "--exact", "--ignored"]);
    let output = command.env(CHILD, "1").output().unwrap();
    fs::remove_file(program).unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("1 passed"), "{stdout}");
}
