//! Gives the dump reader arbitrary bytes. `docs/testing.md` says how to run it.

#![no_main]

#[allow(unused)]
#[path = "../../cuda-check/src/bin/cuda-check/dump/mod.rs"]
mod dump;

use std::io::{self, Cursor};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(report) = dump::read(Cursor::new(bytes)) {
        serde_json::to_writer(io::sink(), &report).expect("every report is valid JSON");
    }
});
