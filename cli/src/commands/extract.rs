//! `cltrace extract`.

use anyhow::{Context, Result, ensure};
use collector::format::capture::Headers;
use model::{Process, Program, Trace, TraceItem};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use terminal::{Progress, escape, say, units};

#[derive(clap::Args)]
pub struct Extract {
    /// Trace files
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The directory to write, which must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

/// The headers of a build, and a list of where each was found.
fn headers<'a>(build: &str, headers: &'a Headers) -> Vec<(String, Cow<'a, [u8]>)> {
    let (mut files, mut list) = (Vec::new(), String::new());
    for (number, (path, text)) in (1..).zip(&headers.files) {
        list += &format!("header{number}.h\t{}\n", escape::line(path));
        files.push((format!("{build}.header{number}.h"), text[..].into()));
    }
    list.extend(headers.unresolved.iter().map(|it| format!("not found\t{}\n", escape::line(it))));
    files.push((format!("{build}.headers"), list.into_bytes().into()));
    files
}

/// A program's files: the end of each name, and the contents.
fn files(program: &Program) -> Vec<(String, Cow<'_, [u8]>)> {
    const SPIR_V: [u8; 4] = 0x0723_0203u32.to_le_bytes();
    let (code, build) = (&program.code, format!("build{}", program.builds));
    let mut files: Vec<(String, &[u8])> = Vec::new();
    files.extend(code.source.iter().map(|source| ("cl".into(), &source[..])));
    if let Some(il) = &code.il {
        files.push((if il.starts_with(&SPIR_V) { "spv" } else { "il" }.into(), &il[..]));
    }
    for (number, binary) in (1..).zip(&code.binaries) {
        files.push((format!("{number}.bin"), &binary[..]));
    }
    files.extend(program.options.iter().map(|options| (format!("{build}.options"), &options[..])));
    for (device, log) in &program.logs {
        files.push((format!("{build}.device{}.log", device.number), &log[..]));
    }
    let included = program.headers.iter().flat_map(|it| headers(&build, it));
    files.into_iter().map(|(ending, contents)| (ending, contents.into())).chain(included).collect()
}

impl Extract {
    pub fn execute(self) -> Result<()> {
        let (directory, progress) = (&self.output, Progress::new());
        let trace = Trace::open(&self.traces, &[], &progress)?;
        let prepare = || {
            std::fs::create_dir_all(directory)?;
            ensure!(directory.read_dir()?.next().is_none(), "it is not empty");
            Ok(())
        };
        prepare().with_context(|| format!("cannot extract into {directory:?}"))?;

        // No part of a name comes from the application.
        let stem = |process: &Process, program: &Program| match trace.processes.len() {
            1 => format!("program{}", program.object.number),
            _ => format!("process{}.program{}", process.index, program.object.number),
        };
        let mut written = BTreeSet::new();
        let losses = trace.walk(&progress, |event| {
            let TraceItem::Program(process, program) = event else { return Ok(()) };
            for (ending, contents) in files(&program.without_origin()) {
                let path = directory.join(format!("{}.{ending}", stem(process, program)));
                if written.insert(path.clone()) {
                    std::fs::write(&path, contents)
                        .with_context(|| format!("cannot write {path:?}"))?;
                }
            }
            Ok(())
        })?;
        drop(progress);
        terminal::warn_of(&losses);
        say(&format!("wrote {} to {directory:?}", units::counted(written.len() as u64, "file")));
        Ok(())
    }
}
