//! Turns the symbols of C++ and Rust back into names.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::{self, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A symbol can repeat its own parts, so a short one can stand for an enormous name.
const MOST_NAME_BYTES: usize = 256 << 10;
/// Templates of libraries such as CUTLASS nest more deeply than the demangler allows by default.
const MOST_DEPTH: u32 = 512;
const STACK_BYTES: usize = 64 << 20;
/// The time for all of a dump's names. A real one takes well under a millisecond.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Names {
    known: RefCell<HashMap<String, String>>,
    time_left: Cell<Duration>,
}

impl Names {
    pub fn new() -> Self {
        Self {
            known: RefCell::default(),
            time_left: Cell::new(PATIENCE),
        }
    }

    /// The name, or the symbol itself if it is not mangled or cannot be understood.
    pub fn demangle(&self, symbol: &str) -> String {
        let symbol = without_copy_marks(symbol);
        if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
            return symbol.into();
        }
        let mut known = self.known.borrow_mut();
        let name = known.entry(symbol.into());
        let name = name.or_insert_with(|| self.in_time(symbol).unwrap_or_else(|| symbol.into()));
        name.clone()
    }

    /// C++'s grammar needs backtracking, which a malformed symbol can make endless. The demangler
    /// cannot be interrupted, so it gets a thread that can be left behind, at most once.
    fn in_time(&self, symbol: &str) -> Option<String> {
        let (start, time_left) = (Instant::now(), self.time_left.get());
        if time_left.is_zero() || symbol.len() > MOST_NAME_BYTES {
            return None;
        }
        let (symbol, (sender, receiver)) = (symbol.to_owned(), mpsc::channel());
        let worker = thread::Builder::new().stack_size(STACK_BYTES);
        worker.spawn(move || sender.send(demangle(&symbol))).ok()?;
        let name = receiver.recv_timeout(time_left);
        self.time_left
            .set(time_left.saturating_sub(start.elapsed()));
        name.ok()?
    }
}

/// The compiler calls a kernel's own copy of a function `$kernel$function`, and the linker calls
/// its copies `function$1`.
fn without_copy_marks(symbol: &str) -> &str {
    let copy = symbol.strip_prefix('$').and_then(|it| it.split_once('$'));
    let symbol = copy.map_or(symbol, |(_, function)| function);
    match symbol.rsplit_once('$') {
        Some((function, number)) if number.parse::<u32>().is_ok() => function,
        _ => symbol,
    }
}

fn demangle(symbol: &str) -> Option<String> {
    let mut name = Bounded(String::new());
    // Rust goes first, since its older symbols are also valid C++ and would keep their hash.
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}").ok()?;
    } else {
        let parsing = ParseOptions::default().recursion_limit(MOST_DEPTH);
        let printing = DemangleOptions::new().recursion_limit(MOST_DEPTH);
        let printing = printing.no_return_type().hide_expression_literal_types();
        let parsed = Symbol::new_with_options(symbol, &parsing).ok()?;
        parsed.structured_demangle(&mut name, &printing).ok()?;
    }
    Some(name.0)
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MOST_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
