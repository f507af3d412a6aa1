//! Dumps of other drivers, larger GPUs and other languages, made by editing real ones.

use serde_json::{Value, json};

use super::editing::*;
use super::{dump, only_fault, report, text};

#[test]
fn rows_that_grew_in_a_newer_driver_are_read() {
    for name in ["streams", "stack", "late", "hang"] {
        let mut edited = Dump::named(name);
        for kind in (CALLS..=THREADS + 1).filter(|&it| it != IMAGE) {
            edited.resize_rows(kind, 200);
        }
        assert_eq!(report(&edited.bytes()), report(&dump(name)), "{name}");
    }
}

#[test]
fn the_shorter_rows_of_an_old_driver_are_read() {
    let mut edited = Dump::named("streams");
    #[rustfmt::skip]
    let sizes = [(DEVICES, 72), (GRIDS, 104), (MULTIPROCESSORS, 8), (BLOCKS, 24), (WARPS, 32), (THREADS, 48)];
    for (kind, size) in sizes {
        edited.resize_rows(kind, size);
    }
    assert_eq!(report(&edited.bytes()), report(&dump("streams")));
}

#[test]
fn thousands_of_warps_with_one_fault_are_one_entry() {
    let mut edited = Dump::named("load");
    let (blocks, warps) = (edited.find(BLOCKS), edited.find(WARPS));
    let threads = edited.sections.iter().filter(|it| it.kind == THREADS);
    let threads: Vec<_> = threads.cloned().collect();
    let block = edited.sections[blocks].bytes.clone();
    for index in 1..3000 {
        let mut row = block.clone();
        set(&mut row, 8, 4, 3000 - index + 5);
        edited.sections[blocks].bytes.extend(row);
        let (mut copy, number) = (edited.sections[warps].clone(), edited.sections.len() as u32);
        copy.parent.1 = index as u32;
        edited.sections.push(copy);
        for mut table in threads.clone() {
            table.parent.0 = number;
            edited.sections.push(table);
        }
    }
    // More sections than an ELF header can count.
    edited.sections.resize(70_000, edited.sections[0].clone());

    let bytes = edited.bytes();
    let fault = only_fault(&bytes);
    assert_eq!(
        (&fault["warps"], &fault["block"]),
        (&json!(3000), &json!([5, 0, 0]))
    );
    assert!(text(&bytes).contains("and threads of 2999 other warps"));
}

#[test]
fn different_instructions_are_different_faults() {
    let mut edited = Dump::named("crowd");
    let before = only_fault(&edited.bytes())["warps"].as_u64().unwrap();
    let warp = edited
        .rows(WARPS)
        .find(|row| number(row, 24, 4) != 0)
        .unwrap();
    set(warp, 0, 8, number(warp, 0, 8) + 16);
    let faults = report(&edited.bytes())["faults"].clone();
    assert_eq!(
        (&faults[0]["warps"], &faults[1]["warps"]),
        (&json!(before - 1), &json!(1))
    );
    assert_eq!(
        text(&edited.bytes()).matches("error: kernel crowd").count(),
        2
    );
}

#[test]
fn the_range_includes_threads_that_may_have_faulted_and_ended() {
    for name in ["load", "cube"] {
        let mut edited = Dump::named(name);
        for table in edited.sections.iter_mut().filter(|it| it.kind == THREADS) {
            table.bytes = table.bytes[table.row_size..][..9 * table.row_size].to_vec();
        }
        assert_eq!(only_fault(&edited.bytes()), only_fault(&dump(name)));
    }
}

#[test]
fn a_second_device_has_its_own_number() {
    let mut edited = Dump::named("load");
    let devices = edited.find(DEVICES);
    let mut second = edited.sections[devices].bytes.clone();
    set(&mut second, 24, 4, 1);
    edited.sections[devices].bytes.extend(second);
    for section in edited
        .sections
        .iter_mut()
        .filter(|it| it.parent.0 as usize == devices)
    {
        section.parent.1 = 1;
    }
    let fault = only_fault(&edited.bytes());
    assert_eq!(fault["device"]["ordinal"], 1);
    assert_eq!(fault["kernel"], "load(float*, long)");
}

#[test]
fn no_line_is_given_when_the_faulting_instruction_was_not_recorded() {
    let mut edited = Dump::named("load");
    edited.rows(WARPS).for_each(|row| set(row, 24, 4, 0));
    assert!(
        only_fault(&edited.bytes())["line"].is_u64(),
        "the multiprocessor knows it"
    );

    edited
        .rows(MULTIPROCESSORS)
        .for_each(|row| set(row, 12, 4, 0));
    let fault = only_fault(&edited.bytes());
    assert_eq!(
        (&fault["kernel"], &fault["line"]),
        (&json!("load(float*, long)"), &Value::Null)
    );
    assert!(text(&edited.bytes()).contains("an instruction that the GPU did not record"));
}

#[test]
fn a_late_fault_neither_blames_nor_clears_a_running_launch_of_its_kernel() {
    let mut edited = Dump::named("streams");
    edited.rows(THREADS).for_each(|row| set(row, 32, 4, 0));
    assert_eq!(only_fault(&edited.bytes())["block"], Value::Null);
    let text = text(&edited.bytes());
    assert!(
        text.contains("3 other kernels, which did not fault"),
        "{text}"
    );
    assert!(text.contains("1 kernel, which may have faulted"), "{text}");
}

#[test]
fn a_jump_to_address_0_is_not_laid_at_a_function_that_was_never_loaded() {
    let mut edited = Dump::named("load");
    edited.rows(WARPS).for_each(|row| set(row, 0, 8, 0x120));
    edited
        .rows(MULTIPROCESSORS)
        .for_each(|row| set(row, 16, 8, 0x120));
    let fault = only_fault(&edited.bytes());
    assert_eq!(fault["kernel"], "load(float*, long)");
    assert!(
        fault["line"].is_null() && fault["function"].is_null(),
        "{fault}"
    );
}

#[test]
fn a_missing_module_costs_only_the_names() {
    let mut edited = Dump::named("load");
    let image = edited.find(IMAGE);
    edited.sections[image].bytes.fill(0);
    let text = text(&edited.bytes());
    assert!(text.starts_with("error: an unknown kernel used") && text.contains("block (5, 0, 0)"));
}

#[test]
fn an_exception_of_a_newer_gpu_is_given_by_number() {
    let mut edited = Dump::named("late");
    let row = edited
        .rows(MULTIPROCESSORS)
        .find(|row| number(row, 8, 4) != 0);
    set(row.unwrap(), 8, 4, 99);
    let fault = only_fault(&edited.bytes());
    assert_eq!(
        (&fault["exception"], &fault["exception_code"]),
        (&json!("unknown"), &json!(99))
    );
    assert!(text(&edited.bytes()).contains("raised exception 99"));
}

fn kernel_named(symbol: &str) -> String {
    let mut edited = Dump::named("load");
    edited.rename("_Z4loadPfl", symbol.as_bytes());
    let fault = only_fault(&edited.bytes());
    assert_eq!(fault["symbol"], symbol);
    fault["kernel"].as_str().unwrap().into()
}

#[test]
fn names_of_rust_and_c_and_deep_templates_are_understood() {
    assert_eq!(
        kernel_named("_ZN7kernels4blur17h0123456789abcdefE"),
        "kernels::blur"
    );
    assert_eq!(
        kernel_named("_RINvCs1234_7kernels3addfEB2_"),
        "kernels::add::<f32>"
    );
    assert_eq!(kernel_named("triton_poi_fused_0"), "triton_poi_fused_0");
    assert_eq!(kernel_named("f"), "f");
    let deep = format!("_Z1kI{}i{}Evv", "1AI".repeat(60), "E".repeat(60));
    assert!(kernel_named(&deep).starts_with("k<A<A<"));
}

#[test]
fn a_symbol_that_stands_for_an_endless_name_is_left_as_it_is() {
    // Each parameter is a pair of the one before it.
    let digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars();
    let pairs: String = digits.map(|it| format!("S_IS{it}_S{it}_E")).collect();
    let symbol = format!("_Z1k1PIiiE{pairs}");
    assert_eq!(kernel_named(&symbol), symbol);
}

#[test]
fn a_symbol_that_takes_for_ever_to_parse_is_left_as_it_is() {
    let symbol = format!("_Z1k{}", "ILZ1a".repeat(40));
    assert_eq!(kernel_named(&symbol), symbol);
}

#[test]
fn names_and_paths_stay_text() {
    let mut edited = Dump::named("load");
    edited.rename(
        "_Z4loadPfl",
        "a\x1b]0;b\x07\nerror: \u{202e}c\u{9b}".as_bytes(),
    );
    edited.replace("faults.cu", b"\x1b[2J\r\xff.cu");
    edited.replace("NVIDIA H100", b"\x1b[31mH100\x08\n");
    let mut command = crate::cuda_check(&["inspect"]);
    let file = super::file_of(&edited.bytes());
    // Where there are no colours, escape sequences would be stripped anyway.
    let shown = crate::Run::of(command.arg(file.path()).env("CLICOLOR_FORCE", "1")).out;
    for escaped in [
        r"a\u{1b}]0;b\u{7}\nerror: \u{202e}c\u{9b}",
        r"\u{1b}[2J\r",
        r"\u{1b}[31mH100",
    ] {
        assert!(shown.contains(escaped), "{shown}");
    }
    let kernel = only_fault(&edited.bytes())["kernel"].clone();
    assert_eq!(kernel, "a\x1b]0;b\x07\nerror: \u{202e}c\u{9b}");
}
