//! `cuda-check explain`: what a status means.

mod line;
mod query;
mod words;

use std::ffi::OsString;
use std::fmt;
use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;

use self::line::Line;
use self::words::{Splitter, Token};
use crate::catalog::{Entry, Library};
use crate::output::{self, LABEL, STRONG};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cuda-check explain 700
  cuda-check explain --library cufft 0x5
  cuda-check explain 'DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")'
  cuda-check explain - < job.log")]
pub struct Arguments {
    /// Give only this library's statuses
    #[arg(short, long, ignore_case = true)]
    library: Option<Library>,

    /// Print a JSON array
    #[arg(long)]
    json: bool,

    /// A number, a name or a pasted message; - reads a log from standard input
    #[arg(value_name = "CODE", required = true, allow_negative_numbers = true)]
    codes: Vec<OsString>,
}

/// Tells whether everything that was asked could be explained.
pub fn run(arguments: &Arguments) -> io::Result<bool> {
    let (dashes, codes): (Vec<_>, Vec<_>) = arguments
        .codes
        .iter()
        .map(|code| code.to_string_lossy().into_owned())
        .partition(|code| code == "-");
    let mut printer = Printer {
        json: arguments.json,
        shown: Vec::new(),
        has_reader: true,
    };
    let mut all_known = true;
    for answer in query::answer_all(&codes, arguments.library) {
        match answer {
            Ok(entries) => printer.show(&entries)?,
            Err(message) => {
                output::complain(message);
                all_known = false;
            }
        }
    }
    if !dashes.is_empty() && !explain_log(arguments.library, &mut printer)? {
        let whose = arguments
            .library
            .map_or("CUDA".into(), |only| only.to_string());
        output::complain(format_args!("the input names no {whose} status"));
        all_known = false;
    }
    if printer.json {
        output::print_json(&printer.shown)?;
    }
    Ok(all_known)
}

/// Explains the statuses on standard input as their lines arrive, and tells whether there was any.
fn explain_log(only: Option<Library>, printer: &mut Printer) -> io::Result<bool> {
    // This turns PowerShell's UTF-16 into UTF-8, and leaves other bytes as they are.
    let log = BufReader::new(DecodeReaderBytes::new(io::stdin().lock()));
    let (mut splitter, mut line) = (Splitter::default(), Line::new(only));
    let (mut found, mut any) = (Vec::new(), false);
    for byte in log.bytes().chain([Ok(b'\n')]) {
        let byte =
            byte.map_err(|error| io::Error::other(format!("cannot read standard input: {error}")))?;
        splitter.push(byte, |token| match token {
            Token::Word(word) => line.push(word),
            Token::EndOfLine => found = line.finish(),
        });
        if !found.is_empty() {
            found.retain(|entry| only.is_none_or(|only| entry.library == only));
            any |= !found.is_empty();
            printer.show(&found)?;
            found.clear();
            if any && !printer.has_reader {
                break;
            }
        }
    }
    Ok(any)
}

/// Shows each status once: as text straight away, or kept for the JSON array.
struct Printer {
    json: bool,
    shown: Vec<&'static Entry>,
    has_reader: bool,
}

impl Printer {
    fn show(&mut self, entries: &[&'static Entry]) -> io::Result<()> {
        for &entry in entries {
            if self.shown.contains(&entry) {
                continue;
            }
            if !self.json {
                let gap = if self.shown.is_empty() { "" } else { "\n" };
                self.has_reader = output::print(format_args!("{gap}{}", Explanation(entry)))?;
            }
            self.shown.push(entry);
        }
        Ok(())
    }
}

struct Explanation(&'static Entry);

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Entry {
            name,
            code,
            description,
            ..
        } = self.0;
        writeln!(f, "{STRONG}{name} ({code}){STRONG:#}: {description}")?;
        writeln!(f, "{LABEL}library:{LABEL:#} {}", self.0.library)?;
        if *code != 0 {
            writeln!(f, "{LABEL}   kind:{LABEL:#} {:?}", self.0.kind)?;
        }
        if self.0.sticky {
            writeln!(
                f,
                "{LABEL} sticky:{LABEL:#} The context is lost; restart the process."
            )?;
        }
        if let Some(hint) = self.0.hint {
            writeln!(f, "{LABEL}   help:{LABEL:#} {hint}")?;
        }
        Ok(())
    }
}
