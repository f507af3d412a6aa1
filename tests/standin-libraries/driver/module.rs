//! Modules. Of PTX, only the version, the target and the kernels' signatures are read.

use std::ffi::{CStr, c_char};

use crate::abi::{Out, VERSION};
use crate::calls::{call, release_call};
use crate::device::{CAPABILITY, DEFAULT_SHARED, write_text};
use crate::machine::{Answer, Machine, explained};

const ERROR_LOG: i32 = 5;
const ERROR_LOG_SIZE: i32 = 6;

pub struct Function {
    pub device: usize,
    module: usize,
    pub name: String,
    /// Each parameter's size in bytes.
    pub parameters: Vec<usize>,
    pub max_threads: Option<u32>,
    pub max_shared: u32,
}

/// The word after a directive.
fn after<'a>(text: &'a str, directive: &str) -> Option<&'a str> {
    let rest = text.split_once(directive)?.1.trim_start();
    rest.split(|c: char| c.is_whitespace() || c == ',').next()
}

/// Fails with a status and the JIT log.
fn compile(image: &[u8]) -> Result<&str, (i32, String)> {
    if image.starts_with(b"\x7fELF") || image.starts_with(&0xba55_ed50_u32.to_le_bytes()) {
        return Err((209, String::new()));
    }
    let text = str::from_utf8(image).or(Err((200, String::new())))?;
    let invalid = |log: &str| (218, format!("ptxas fatal: {log}"));
    let version = after(text, ".version").and_then(|version| version.parse::<f32>().ok());
    let version = version.ok_or_else(|| invalid("the text does not open with a version"))?;
    // PTX 9.0 came with CUDA 13.0, and 8.2 with 12.2.
    let newest = (VERSION / 1000 - 4) as f32 + (VERSION % 1000) as f32 / 100.0;
    if version > newest + 0.01 {
        return Err((
            222,
            format!("ptxas fatal: version {version:.1} is past {newest:.1}"),
        ));
    }
    let target = after(text, ".target sm_").and_then(|target| target.parse::<u32>().ok());
    let target = target.ok_or_else(|| invalid("the text names no target"))?;
    if target > CAPABILITY {
        return Err(invalid(&format!("sm_{target} is past this GPU")));
    }
    if text.matches('{').count() != text.matches('}').count() {
        return Err(invalid("a brace is never closed"));
    }
    Ok(text)
}

/// The size of a declaration such as `.u64 x` or `.align 8 .b8 x[16]`.
fn parameter_size(declaration: &str) -> Option<usize> {
    let mut words = declaration.split_whitespace();
    let bits: usize = words.find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
    let count = match declaration.split_once('[') {
        Some((_, rest)) => rest.split_once(']')?.0.parse().ok()?,
        None => 1,
    };
    Some(bits / 8 * count)
}

impl Machine {
    fn add_functions(&mut self, device: usize, module: usize, text: &str) {
        for entry in text.split(".entry").skip(1) {
            let head = entry.split('{').next().unwrap_or_default();
            let function = Function {
                device,
                module,
                name: head.split('(').next().unwrap_or_default().trim().into(),
                parameters: head
                    .split(".param")
                    .skip(1)
                    .filter_map(parameter_size)
                    .collect(),
                max_threads: after(head, ".maxntid").and_then(|threads| threads.parse().ok()),
                max_shared: DEFAULT_SHARED,
            };
            let handle = self.fresh();
            self.functions.insert(handle, function);
        }
    }

    pub fn function(&mut self, function: usize) -> Answer<&mut Function> {
        let Some(device) = self
            .functions
            .get(&function)
            .map(|function| function.device)
        else {
            self.ledger
                .misuse
                .push("a kernel that is not loaded was used".into());
            return Err(400.into());
        };
        self.usable(device)?;
        Ok(self.functions.get_mut(&function).unwrap())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<usize>,
    image: *const c_char,
    count: u32,
    options: *const i32,
    values: *mut usize,
) -> i32 {
    call("cuModuleLoadDataEx", |machine| {
        let device = machine.current()?;
        if image.is_null() {
            return Err(1.into());
        }
        // SAFETY: PTX ends in a NUL, and a binary has one within its header.
        let compiled = compile(unsafe { CStr::from_ptr(image) }.to_bytes());
        // SAFETY: both arrays hold `count` entries, and a log's buffer has the size given for it.
        unsafe {
            let value = |wanted| {
                (0..count as usize)
                    .find(|&i| *options.add(i) == wanted)
                    .map(|i| values.add(i))
            };
            if let (Some(buffer), Some(size)) = (value(ERROR_LOG), value(ERROR_LOG_SIZE)) {
                let log = compiled.as_ref().err().map_or("", |(_, log)| log);
                *size = write_text(*buffer as *mut u8, *size, log);
            }
        }
        let text = compiled.map_err(|(code, _)| code)?;
        let handle = machine.fresh();
        module.set(handle)?;
        machine.modules.insert(handle, device);
        machine.add_functions(device, handle, text);
        machine.ledger.created("module", handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: usize) -> i32 {
    release_call("cuModuleUnload", "module", module, |machine| {
        if machine.current()? != *machine.modules.get(&module).ok_or(400)? {
            return explained(400, "The module belongs to another context");
        }
        machine.modules.remove(&module);
        machine
            .functions
            .retain(|_, function| function.module != module);
        machine.ledger.released("module", module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<usize>,
    module: usize,
    name: *const c_char,
) -> i32 {
    call("cuModuleGetFunction", |machine| {
        machine.usable(*machine.modules.get(&module).ok_or(400)?)?;
        // SAFETY: the driver's contract is that `name` ends in a NUL.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let mut functions = machine.functions.iter();
        let found =
            functions.find(|(_, function)| function.module == module && function.name == name);
        Ok(function.set(*found.ok_or(500)?.0)?)
    })
}
