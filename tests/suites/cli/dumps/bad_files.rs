//! Files that are no dump, or no longer one.

use std::ops::Range;

use super::editing::*;
use super::{dump, file_of, inspect, names};
use crate::{Run, cuda_check};

fn assert_refused(run: Run, reason: &str) {
    assert_eq!((run.code, run.out.as_str()), (Some(1), ""), "{run:?}");
    assert!(
        run.err.starts_with("error: cannot read ") && run.err.contains(reason),
        "{run:?}"
    );
}

#[test]
fn other_files_are_told_apart() {
    let real = Dump::named("load");
    let mut of_the_host = real.bytes();
    set(&mut of_the_host, 18, 2, 62);
    let cases = [
        (&b""[..], "the file is empty"),
        (b"CUDA error 700\n", "not an ELF file"),
        (include_bytes!("../../../dumps/load.xz"), "compressed"),
        (&real.sections[real.find(IMAGE)].bytes, "compiled GPU code"),
        (&of_the_host, "core dump of the host"),
    ];
    for (bytes, reason) in cases {
        assert_refused(inspect(&["--json"], bytes), reason);
    }
    assert_refused(
        Run::of(&mut cuda_check(&["inspect", "."])),
        "not a regular file",
    );
    assert_refused(
        Run::of(&mut cuda_check(&["inspect", "no\x1bfile"])),
        r"no\u{1b}file",
    );
    assert_eq!(Run::of(&mut cuda_check(&["inspect"])).code, Some(2));
}

#[test]
fn a_dump_cut_anywhere_is_refused() {
    let whole = dump("load");
    for length in [1, 4, 63, 64, whole.len() - 1]
        .into_iter()
        .chain((100..whole.len()).step_by(4999))
    {
        assert_refused(inspect(&[], &whole[..length]), "cut short");
    }
}

#[test]
fn tables_that_cannot_be_right_are_refused() {
    let edited = |edit: fn(&mut Dump)| {
        let mut dump = Dump::named("load");
        edit(&mut dump);
        inspect(&[], &dump.bytes())
    };
    assert_refused(
        edited(|it| it.resize_rows(THREADS, 8)),
        "rows are too short",
    );
    assert_refused(
        edited(|it| it.sections[1].bytes.push(0)),
        "ends inside a row",
    );
    assert_refused(edited(|it| it.sections[1].bytes.clear()), "lists no device");

    // Every empty section becomes one more name for the module.
    let mut bytes = dump("load");
    let image = headers(&bytes)
        .find(|&it| number(&bytes, it + 4, 4) == IMAGE as usize)
        .unwrap();
    for header in headers(&bytes).skip(1) {
        if contents(&bytes, header).is_empty() {
            bytes.copy_within(image..image + 64, header);
        }
    }
    assert_refused(inspect(&[], &bytes), "sections overlap");
}

#[test]
fn each_limit_is_named_when_it_is_passed() {
    let sparse = |bytes: &[u8]| {
        let file = file_of(bytes);
        file.as_file().set_len(4 << 30).unwrap();
        Run::of(cuda_check(&["inspect"]).arg(file.path()))
    };
    for (kind, limit) in [
        (IMAGE, "1024 MiB for one module"),
        (WARPS, "512 MiB of tables"),
    ] {
        let mut bytes = dump("load");
        let header = headers(&bytes).find(|&it| number(&bytes, it + 4, 4) == kind as usize);
        set(&mut bytes, header.unwrap() + 32, 8, 2 << 30);
        assert_refused(sparse(&bytes), limit);
    }
    let mut bytes = dump("load");
    let first = number(&bytes, 40, 8);
    set(&mut bytes, 60, 2, 0);
    set(&mut bytes, first + 32, 8, 1 << 25);
    assert_refused(sparse(&bytes), "16777216 sections");

    // A thousand launches of a kernel whose name has a megabyte.
    let mut edited = Dump::named("load");
    edited.rename("_Z4loadPfl", &[b'k'; 1 << 20]);
    let grids = edited.find(GRIDS);
    edited.sections[grids].bytes = edited.sections[grids].bytes.repeat(1000);
    edited
        .rows(GRIDS)
        .zip(0..)
        .for_each(|(row, id)| set(row, 0, 8, id));
    assert_refused(inspect(&[], &edited.bytes()), "256 MiB for a report");
}

/// The parts of a dump that the reader looks at, in groups that are worth equal attention.
fn parts(dump: &[u8]) -> [Vec<Range<usize>>; 4] {
    let kind = |elf: &[u8], header: usize| number(elf, header + 4, 4) as u32;
    let is_table = |&it: &usize| (CALLS..=THREADS + 1).contains(&kind(dump, it));
    let tables = headers(dump)
        .filter(is_table)
        .filter(|&it| !contents(dump, it).is_empty());
    let tables: Vec<_> = tables.collect();
    let image = contents(
        dump,
        headers(dump).find(|&it| kind(dump, it) == IMAGE).unwrap(),
    );
    let module = &dump[image.clone()];
    let within = |part: Range<usize>| image.start + part.start..image.start + part.end;
    let names = contents(module, headers(module).nth(number(module, 62, 2)).unwrap()).start;
    let is_read = |&header: &usize| {
        let name = &module[names + number(module, header, 4)..];
        let read = [
            ".symtab",
            ".strtab",
            ".debug_line",
            ".debug_info",
            ".debug_abbrev",
        ];
        read.iter().any(|it| name.starts_with(it.as_bytes()))
    };
    let inner: Vec<_> = headers(module).filter(is_read).collect();
    [
        tables.iter().chain(&[0]).map(|&it| it..it + 64).collect(),
        tables.iter().map(|&it| contents(dump, it)).collect(),
        inner
            .iter()
            .chain(&[0])
            .map(|&it| within(it..it + 64))
            .collect(),
        inner
            .iter()
            .map(|&it| within(contents(module, it)))
            .collect(),
    ]
}

#[test]
fn seeded_mutations_give_a_report_or_a_refusal() {
    let mut random = fastrand::Rng::with_seed(12);
    let (mut refused, mut changed) = (0, 0);
    for name in names().iter().filter(|it| *it != "idle") {
        let original = dump(name);
        let (parts, usual) = (parts(&original), inspect(&[], &original).out);
        for round in 0..80 {
            let mut bytes = original.clone();
            let group = &parts[round % parts.len()];
            for _ in 0..1 << random.u32(..7) {
                let part = random.choice(group).unwrap().clone();
                let at = random.usize(part);
                let values = [0, 1, 0x90, usize::MAX, usize::MAX >> 1, random.usize(..)];
                let size = 1 << random.u32(..4);
                if at + size <= bytes.len() {
                    set(&mut bytes, at, size, random.choice(values).unwrap());
                }
            }
            let run = inspect(&[], &bytes);
            match run.code {
                Some(0) => changed += usize::from(run.out != usual),
                Some(1) => refused += 1,
                _ => panic!("round {round} of {name}: {run:?}"),
            }
            let is_text = |it: char| it == '\n' || !it.is_control();
            assert!(run.out.chars().all(is_text), "round {round} of {name}");
        }
    }
    assert!(
        refused > 100 && changed > 100,
        "{refused} refused, {changed} changed"
    );
}
