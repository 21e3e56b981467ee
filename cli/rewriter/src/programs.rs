//! Finds the source that has a kernel, reads it as the device's compiler does, and rewrites the kernel.

use collector::control::Link;
use collector::format::wire;
use collector::preprocessor::{Build, DriverMacros};
use collector::rewriting::{Code, Rewrite, Rewritten, UNKNOWN_BINARY, Unit};
use kernel::sanitize::{self, CheckedKernel};
use kernel::{rewrite, syntax};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::sync::Arc;

/// The most programs whose trees are kept for their other kernels.
const MAX_PARSED: usize = 16;

/// The options of a link that mean nothing to a build.
const LIBRARY_OPTIONS: [&[u8]; 2] = [b"-create-library", b"-enable-link-options"];

type Parsed = Result<Arc<syntax::Program>, String>;

/// One of the sources that a program was made from.
struct Part {
    number: u64,
    unit: Arc<Unit>,
    /// The options of the links that it went through.
    link_options: Vec<u8>,
}

#[derive(Default)]
pub struct Programs {
    /// The code of each binary that any process has taken, by its digest.
    origins: Mutex<FxHashMap<[u8; 16], Code>>,
    /// By device, and by the options of the probes.
    macros: Mutex<FxHashMap<(String, Vec<u8>), DriverMacros>>,
    /// By the hash of the unit and the device. The latest is last.
    parsed: Mutex<VecDeque<(u64, Parsed)>>,
}

impl Programs {
    /// The code with each binary replaced by its origin.
    fn led_back(&self, code: &Code) -> Code {
        match code {
            Code::Binaries(digests) => {
                let origins = self.origins.lock();
                let origin = digests.iter().find_map(|it| origins.get(it).cloned());
                origin.unwrap_or_else(|| Code::Opaque(UNKNOWN_BINARY.into()))
            }
            Code::Linked(parts, options) => {
                Code::Linked(parts.iter().map(|it| self.led_back(it)).collect(), options.clone())
            }
            other => other.clone(),
        }
    }

    pub fn add_binary(&self, digest: [u8; 16], code: Code) {
        let code = self.led_back(&code);
        self.origins.lock().entry(digest).insert_entry(code);
    }

    /// The library builds the probes that the preprocessor asks for.
    fn parse(&self, link: &mut Link, request: &Rewrite, part: &Part) -> io::Result<Parsed> {
        let (program, name) =
            (model::Program::of_unit(&part.unit), format!("program{}.cl", part.number));
        let key = (request.device.clone(), probe_options(&part.unit.options));
        let mut macros = self.macros.lock().get(&key).cloned().unwrap_or_default();
        loop {
            let outcome = model::preprocessor::with_build(&program, |build, files| {
                let build = Build { added_options: &part.unit.added_options, ..build };
                syntax::Program::for_driver(&name, &build, files, &macros, request.address_bits)
            });
            let probe = match outcome.expect("a unit has a source") {
                Ok(parsed) => return Ok(parsed.map(Arc::new).map_err(|it| it.to_string())),
                Err(probe) => probe,
            };
            link.send(&Rewritten::Probe(probe.source(), key.1.clone().into()))?;
            match link.receive::<Result<String, String>>()? {
                Ok(names) => macros.learn(&probe, &names),
                Err(log) => return Ok(Err(format!("the driver does not tell its macros: {log}"))),
            }
            self.macros.lock().insert(key.clone(), macros.clone());
        }
    }

    fn parsed(&self, link: &mut Link, request: &Rewrite, part: &Part) -> io::Result<Parsed> {
        let identity = wire::encode(&(part.number, &part.unit, &request.device));
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(identity);
        if let Some((_, known)) = self.parsed.lock().iter().find(|it| it.0 == key) {
            return Ok(known.clone());
        }
        let parsed = syntax::with_large_stack(|| self.parse(link, request, part))?;
        let mut all = self.parsed.lock();
        (all.len() == MAX_PARSED).then(|| all.pop_front());
        all.push_back((key, parsed.clone()));
        Ok(parsed)
    }

    /// The checked kernel, with the options to build it with. The inner error says why there is none.
    pub fn rewrite(
        &self,
        link: &mut Link,
        request: &Rewrite,
    ) -> io::Result<Result<(CheckedKernel, Vec<u8>), String>> {
        let (mut parts, mut reasons) = (Vec::new(), Vec::new());
        flatten(self.led_back(&request.code), &[], &mut parts, &mut reasons);
        let is_linked = parts.len() + reasons.len() > 1;
        for part in &parts {
            let program = match self.parsed(link, request, part)? {
                Ok(program) if is_linked && program.kernel(&request.kernel).is_err() => {
                    continue;
                }
                Ok(program) => program,
                Err(reason) => {
                    reasons.push(reason);
                    continue;
                }
            };
            if let Some(name) = borrowed_function(&program, &request.kernel).filter(|_| is_linked) {
                return Ok(Err(format!(
                    "it calls {name}, which is in another part of a linked program"
                )));
            }
            let options = [&rewrite::options(&part.unit.options)[..], &part.link_options].concat();
            let checked = sanitize::rewrite(&program, &request.kernel, request.checks);
            return Ok(checked.map(|it| (it, options)).map_err(|it| it.to_string()));
        }
        let missing = || "cltrace cannot find it in the sources that were linked".into();
        Ok(Err(reasons.into_iter().next().unwrap_or_else(missing)))
    }
}

/// NVIDIA's driver fails on `-cl-kernel-arg-info` for a kernel without parameters, such as a probe's.
fn probe_options(of_application: &[u8]) -> Vec<u8> {
    let options = rewrite::options(of_application);
    let words = options.split(|&byte| byte == b' ').filter(|it| *it != b"-cl-kernel-arg-info");
    words.collect::<Vec<_>>().join(&b' ')
}

/// A function that a kernel calls and its source only declares. Some drivers build such a source, and fail only
/// when the kernel is launched.
fn borrowed_function(program: &syntax::Program, kernel: &str) -> Option<Arc<str>> {
    let reached = program.reached(&[program.kernel(kernel).ok()?]).ok()?;
    reached.into_iter().find(|&id| program[id].is_external()).map(|id| program[id].name.clone())
}

/// Collects the sources of some code, and the reasons for which others are missing.
fn flatten(code: Code, link_options: &[u8], parts: &mut Vec<Part>, reasons: &mut Vec<String>) {
    match code {
        Code::Source(number, unit) => {
            parts.push(Part { number, unit, link_options: link_options.into() })
        }
        Code::Binaries(_) => reasons.push(UNKNOWN_BINARY.into()),
        Code::Opaque(reason) => reasons.push(reason),
        Code::Linked(inputs, options) => {
            let words =
                options.split(u8::is_ascii_whitespace).filter(|it| !LIBRARY_OPTIONS.contains(it));
            let all =
                words.fold(link_options.to_vec(), |all, word| [&all, &b" "[..], word].concat());
            inputs.into_iter().for_each(|input| flatten(input, &all, parts, reasons));
        }
    }
}
