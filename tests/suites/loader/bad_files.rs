//! Files that have the right name and must not be opened.

use cuda_check::sys::loader::{Reason, Source};

use crate::fixture::*;
use crate::world::*;

#[test]
fn bad_files_on_the_library_path_are_passed_over_unopened() {
    const BAD: [(&str, Reason); 9] = [
        ("cut/libcufft.so.12", Reason::Damaged),
        ("empty/libcufft.so.12", Reason::Damaged),
        ("text/libcufft.so.12", Reason::Damaged),
        ("dangling/libcufft.so.12", Reason::Unreadable),
        ("foreign/libcufft.so.12", Reason::WrongArchitecture),
        ("stubs/libcufft.so.12", Reason::Stub),
        ("copied-stub/libcufft.so.12", Reason::Stub),
        ("impostor/libcufft.so.12", Reason::LookAlike),
        ("relinked/libcufft.so.12", Reason::LookAlike),
    ];
    scenario(
        |world| {
            let good = cufft(13000).bytes();
            let mut foreign = good.clone();
            // The machine's number in the header: 21 is 64-bit POWER.
            foreign[18] = 21;
            world
                .write(BAD[0].0, &good[..good.len() / 2])
                .write(BAD[1].0, b"");
            world
                .write(BAD[2].0, b"version https://git-lfs")
                .link(BAD[3].0, "nowhere");
            world.write(BAD[4].0, &foreign).write(BAD[5].0, &good);
            world
                .put("copied-stub", cufft(13000).stub())
                .put("impostor", other("libcufft.so.12"));
            world
                .put("old", cufft(12090))
                .link(BAD[8].0, "old/libcufft.so.11")
                .put("good", cufft(13000));
            let directories = BAD.map(|(file, _)| file.split('/').next().unwrap());
            world.system(13000, &[&directories[..], &["good"]].concat());
        },
        || {
            let loaded = assert_loads(CUFFT, "good/libcufft.so.12", Source::SystemLoader);
            assert_attempts(loaded.passed_over(), &BAD);
            assert_eq!(events(), ["libcuda.so.1", "libcufft.so.12"]);
        },
    );
}

/// Where the last segment of an ELF file ends.
fn mapped_length(file: &[u8]) -> usize {
    let long = |at: usize| usize::from_le_bytes(file[at..at + 8].try_into().unwrap());
    let headers = (0..usize::from(file[56])).map(|index| long(32) + 56 * index);
    headers
        .map(|at| long(at + 8) + long(at + 32))
        .max()
        .unwrap()
}

#[test]
fn a_file_cut_at_any_length_is_an_error_and_not_a_crash() {
    scenario(
        |world| {
            world
                .put("whole", cudart(13000))
                .write("cuda/libcudart.so.13", b"");
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            let whole = std::fs::read(at("whole/libcudart.so.13")).unwrap();
            // Without section headers, as `sstrip` leaves a file, only the segments tell its length.
            let mut stripped = whole.clone();
            stripped[40..48].fill(0);
            stripped[60..62].fill(0);
            let cuts = (0..whole.len()).step_by(13).map(|length| &whole[..length]);
            for cut in cuts.chain(
                (0..mapped_length(&whole))
                    .rev()
                    .step_by(13)
                    .map(|length| &stripped[..length]),
            ) {
                std::fs::write(at("cuda/libcudart.so.13"), cut).unwrap();
                let error = shown(CUDART.load().unwrap_err());
                let expected =
                    format!("cuda/libcudart.so.13 is cut short: it has {} of", cut.len());
                assert!(error.contains(&expected), "{error}");
            }
            std::fs::write(at("cuda/libcudart.so.13"), stripped).unwrap();
            assert_eq!(runtime_status(), 0);
        },
    );
}

#[test]
fn a_pipe_with_a_librarys_name_does_not_block_the_search() {
    scenario(
        |world| {
            world.pipe("cuda/libcudart.so.13");
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            assert_attempts(
                CUDART.load().unwrap_err().places(),
                &[("cuda/libcudart.so.13", Reason::Damaged)],
            )
        },
    );
}

#[test]
fn a_link_to_another_major_is_refused_and_its_target_used_under_its_own_name() {
    scenario(
        |world| {
            world
                .put("cuda", cudart(12090))
                .link("cuda/libcudart.so.13", "cuda/libcudart.so.12");
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            let loaded = assert_loads(CUDART, "cuda/libcudart.so.12", Source::CudaCheckPath);
            assert_eq!(
                loaded.passed_over()[0].explanation(),
                "is really libcudart.so.12"
            );
        },
    );
}

#[test]
fn a_runtime_that_reports_another_major_is_closed_again() {
    scenario(
        |world| {
            world
                .put("patched", cudart(12090).named("libcudart.so.13"))
                .put("good", cudart(13000));
            world.system(13000, &["patched", "good"]);
        },
        || {
            let loaded = assert_loads(CUDART, "good/libcudart.so.13", Source::SystemLoader);
            assert_eq!(
                loaded.passed_over()[0].explanation(),
                "is really version 12.9"
            );
            assert!(
                !std::fs::read_to_string("/proc/self/maps")
                    .unwrap()
                    .contains("/patched/")
            );
        },
    );
}

#[test]
fn a_toolkit_stub_in_the_process_is_never_called() {
    scenario(
        |world| {
            world
                .put("linked", cufft(13000).stub())
                .put("good", cufft(13000))
                .system(13000, &["good"]);
        },
        || {
            preload("linked/libcufft.so.12");
            assert_loads(CUFFT, "good/libcufft.so.12", Source::SystemLoader);
            assert_eq!(
                events(),
                ["libcufft.so.12", "libcuda.so.1", "libcufft.so.12"]
            );
        },
    );
}

#[test]
fn control_characters_in_a_path_are_shown_as_text() {
    scenario(
        |world| {
            world.write("a\x1b[2J\r\u{9b}\u{202e}/libcudart.so.13", b"text");
            world
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["a\x1b[2J\r\u{9b}\u{202e}"]);
        },
        || {
            let error = CUDART.load().unwrap_err();
            for text in [
                shown(&error),
                shown(&error.places()[0]),
                shown(format_args!("{error:#}")),
            ] {
                assert!(
                    text.contains(r"a\u{1b}[2J\r\u{9b}\u{202e}/libcudart.so.13"),
                    "{text:?}"
                );
                assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text:?}");
            }
        },
    );
}
