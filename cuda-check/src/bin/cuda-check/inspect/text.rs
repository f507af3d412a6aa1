//! The report for people.

use std::env;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use super::source;
use crate::dump::{Device, Fault, Line, Place, Report, Running, Site, Standing, Triple};
use crate::output::{BAD, LABEL, Printable, STRONG, abridged};

/// No list is longer than this. The JSON has everything.
const MOST_SHOWN: usize = 10;
/// A template's name can fill many screens.
const MOST_CHARACTERS: usize = 1000;

const HOW_TO_GET_LINES: [&str; 3] = [
    "For source lines, compile with `nvcc -lineinfo`, or give NVRTC `--generate-line-info`.",
    "Triton adds them unless TRITON_DISABLE_LINE_INFO is set.",
    "A library's kernels have none: check the pointers and sizes that it was given.",
];

pub struct Text<'a>(pub &'a Report);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { faults, running } = self.0;
        if faults.is_empty() {
            return without_fault(f, running);
        }
        let shown = &faults[..faults.len().min(MOST_SHOWN)];
        for (index, each) in shown.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            fault(f, each, faults.len() > 1)?;
        }
        rest(f, faults.len(), "fault")?;
        bystanders(f, running)?;

        let mut help = Vec::new();
        for text in shown.iter().filter_map(|fault| fault.exception.help()) {
            if !help.contains(&text) {
                help.push(text);
            }
        }
        if shown
            .iter()
            .any(|it| it.offset.is_some() && it.site.line.is_none())
        {
            help.extend(HOW_TO_GET_LINES);
        }
        rows(f, "help", help)
    }
}

fn fault(f: &mut Formatter<'_>, fault: &Fault, is_one_of_several: bool) -> fmt::Result {
    let (kernel, what) = (kernel(&fault.kernel), fault.exception.description());
    writeln!(f, "{BAD}error:{BAD:#} {STRONG}{kernel} {what}{STRONG:#}")?;
    excerpt(f, &fault.site)?;
    callers(f, "   ", &fault.site)?;
    let calls: Vec<_> = fault.called_from.chunk_by(|a, b| a == b).collect();
    for same in calls.iter().take(MOST_SHOWN) {
        write!(f, "   called from {}", location(&same[0]))?;
        match same.len() {
            1 => writeln!(f)?,
            times => writeln!(f, ", {times} times")?,
        }
        callers(f, "   ", &same[0])?;
    }
    rest(f, calls.len(), "call")?;

    match fault.offset {
        Some(offset) if is_one_of_several || fault.site.line.is_none() => {
            row(f, "at", format_args!("byte {offset:#x} of its function"))?;
        }
        Some(_) => {}
        None if fault.has_address => row(f, "at", "an address in no code that the dump holds")?,
        None => row(f, "at", "an instruction that the GPU did not record")?,
    }
    row(
        f,
        "launch",
        launch(fault.grid_dim, fault.block_dim, &fault.device),
    )?;
    rows(f, "thread", threads(fault))
}

fn threads(fault: &Fault) -> Vec<String> {
    let (Some([first, last]), Some(block)) = (fault.threads, fault.block) else {
        return vec!["unknown: its warp had ended before the GPU noticed the fault".into()];
    };
    let (block, start) = (tuple(block), tuple(first));
    let mut lines = vec![if first == last {
        format!("{start}, in block {block}")
    } else {
        format!(
            "one or more of {start} to {}, in block {block}",
            tuple(last)
        )
    }];
    if let Some(ended @ 1..) = fault.ended_threads {
        lines.push(format!(
            "or a thread of that warp that had ended by then ({ended} had)"
        ));
    }
    if let Some(warps @ 2..) = fault.warps {
        lines.push(format!("and threads of {}", count(warps - 1, "other warp")));
    }
    lines
}

fn excerpt(f: &mut Formatter<'_>, site: &Site) -> fmt::Result {
    let (Some(file), Some(number)) = (&site.file, site.line) else {
        return Ok(());
    };
    let width = number.to_string().len().max(2);
    writeln!(f, "{:width$}{LABEL}-->{LABEL:#} {}", "", location(site))?;
    let Some(excerpt) = source::line(file, number, site.file_size) else {
        return Ok(());
    };
    let margin = format!("{:width$} {LABEL}|{LABEL:#}", "");
    let text = Printable(excerpt.text);
    writeln!(f, "{margin}\n{LABEL}{number:width$} |{LABEL:#} {text}")?;
    if excerpt.is_stale {
        return writeln!(f, "{margin} (The file has changed since it was compiled.)");
    }
    writeln!(f, "{margin}")
}

/// The lines that `site` was inlined from, and the function that they end in.
fn callers(f: &mut Formatter<'_>, indent: &str, site: &Site) -> fmt::Result {
    // The outermost lines are the user's own, so it is the middle that is left out.
    let (total, half) = (site.inlined_from.len(), MOST_SHOWN);
    for (index, Line { file, line, .. }) in site.inlined_from.iter().enumerate() {
        if index < half || total - index <= half {
            writeln!(f, "{indent}inlined from {}:{line}", path(file))?;
        } else if index == half {
            writeln!(
                f,
                "{indent}inlined from {}",
                count((total - 2 * half) as u64, "more line")
            )?;
        }
    }
    match &site.function {
        Some(function) => writeln!(f, "{indent}in {}", brief(function)),
        None => Ok(()),
    }
}

/// The kernels that were running beside those that faulted.
fn bystanders(f: &mut Formatter<'_>, running: &[Running]) -> fmt::Result {
    let name = |it: &Running| brief(it.kernel.as_deref().unwrap_or("an unknown kernel"));
    // The fault itself has no launch then, so the dimensions of these are the best there is.
    let suspects = running.iter().filter(|it| it.faulted.is_none());
    let suspects = suspects.map(|it| {
        let launch = launch(it.grid_dim, it.block_dim, &it.device);
        format!("{}, {launch}", name(it))
    });
    kernels(f, "kernel", "may have faulted", suspects.collect())?;
    let others = running.iter().filter(|it| it.faulted == Some(false));
    kernels(
        f,
        "other kernel",
        "did not fault",
        others.map(name).collect(),
    )
}

fn kernels(f: &mut Formatter<'_>, noun: &str, remark: &str, mut names: Vec<String>) -> fmt::Result {
    if names.is_empty() {
        return Ok(());
    }
    let total = count(names.len() as u64, noun);
    row(f, "running", format_args!("{total}, which {remark}"))?;
    names.sort_unstable();
    let groups: Vec<_> = names.chunk_by(|a, b| a == b).collect();
    for same in groups.iter().take(MOST_SHOWN) {
        match same.len() {
            1 => row(f, "", &same[0])?,
            times => row(f, "", format_args!("{}, {times} times", same[0]))?,
        }
    }
    rest(f, groups.len(), "kernel")
}

fn without_fault(f: &mut Formatter<'_>, running: &[Running]) -> fmt::Result {
    if running.is_empty() {
        return writeln!(f, "{STRONG}no fault, and no kernel was running{STRONG:#}");
    }
    let kernels = count(running.len() as u64, "kernel");
    writeln!(f, "{STRONG}no fault, with {kernels} running{STRONG:#}")?;
    for each in running.iter().take(MOST_SHOWN) {
        writeln!(f, "\n{STRONG}{}{STRONG:#}", kernel(&each.kernel))?;
        row(
            f,
            "launch",
            launch(each.grid_dim, each.block_dim, &each.device),
        )?;
        for (index, each) in each.places.iter().take(MOST_SHOWN).enumerate() {
            place(f, if index == 0 { "threads" } else { "" }, each)?;
        }
        rest(f, each.places.len(), "place")?;
    }
    rest(f, running.len(), "kernel")?;
    let has_no_lines = |it: &Running| it.places.iter().all(|place| place.site.line.is_none());
    if running.iter().any(has_no_lines) {
        rows(f, "help", &HOW_TO_GET_LINES[..2])?;
    }
    Ok(())
}

fn place(f: &mut Formatter<'_>, label: &str, place: &Place) -> fmt::Result {
    const INDENT: &str = "           ";
    let Place { site, threads, .. } = place;
    let (thread, block) = (tuple(place.first_thread), tuple(place.first_block));
    let is_at_barrier = place.state == Some(Standing::Barrier);
    let who = match threads {
        _ if is_at_barrier => ", or waiting at the barrier just before it".into(),
        1 => format!(": thread {thread} in block {block}"),
        _ => format!(", from thread {thread} in block {block}"),
    };
    let remark = match place.state {
        Some(Standing::Diverged) => ", diverged",
        _ => "",
    };
    row(
        f,
        label,
        format_args!("{threads} at {}{who}{remark}", location(site)),
    )?;
    if let (Some(file), Some(number), false) = (&site.file, site.line, is_at_barrier)
        && let Some(excerpt) = source::line(file, number, site.file_size)
        && !excerpt.is_stale
    {
        let text = Printable(excerpt.text.trim_start());
        writeln!(f, "{INDENT}{LABEL}|{LABEL:#} {text}")?;
    }
    callers(f, INDENT, site)
}

fn row(f: &mut Formatter<'_>, label: &str, text: impl Display) -> fmt::Result {
    match label {
        "" => writeln!(f, "{:9}{text}", ""),
        _ => writeln!(f, "{LABEL}{label:>7}:{LABEL:#} {text}"),
    }
}

fn rows(
    f: &mut Formatter<'_>,
    label: &str,
    lines: impl IntoIterator<Item = impl Display>,
) -> fmt::Result {
    let mut lines = lines.into_iter().enumerate();
    lines.try_for_each(|(index, line)| row(f, if index == 0 { label } else { "" }, line))
}

/// Says how many of a list of `total` were not shown.
fn rest(f: &mut Formatter<'_>, total: usize, noun: &str) -> fmt::Result {
    if total <= MOST_SHOWN {
        return Ok(());
    }
    let more = count((total - MOST_SHOWN) as u64, &format!("more {noun}"));
    row(f, "", format_args!("and {more}, which --json lists"))
}

fn launch(grid: Option<Triple>, block: Option<Triple>, device: &Device) -> String {
    let mut text = match (grid, block) {
        (Some(grid), Some(block)) => format!("grid {}, block {}, ", tuple(grid), tuple(block)),
        _ => String::new(),
    };
    text += &format!("on device {}", device.ordinal);
    match &device.name {
        Some(name) => format!("{text} ({})", Printable(name)),
        None => text,
    }
}

fn kernel(name: &Option<String>) -> String {
    match name {
        Some(name) => format!("kernel {}", brief(name)),
        None => "an unknown kernel".into(),
    }
}

fn location(site: &Site) -> String {
    match (&site.file, site.line) {
        (Some(file), Some(line)) => format!("{}:{line}", path(file)),
        _ => "an unknown line".into(),
    }
}

/// A file under the working directory is shown from there.
fn path(file: &str) -> String {
    let here = env::current_dir().ok().filter(|it| it.parent().is_some());
    let short = here.and_then(|here| Path::new(file).strip_prefix(here).ok()?.to_str());
    brief(short.unwrap_or(file))
}

fn brief(text: &str) -> String {
    abridged(text, MOST_CHARACTERS)
}

fn tuple([x, y, z]: Triple) -> String {
    format!("({x}, {y}, {z})")
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
