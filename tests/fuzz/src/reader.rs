//! Feeds the reader, the model and the output arbitrary files. `CONTRIBUTING.md` says how.
#![no_main]

use cltrace::analysis::check::{Choice, finding::Report};
use cltrace::model::{Trace, TraceItem};
use cltrace::output::listing::{self, Limits};
use cltrace::{analysis, output};
use collector::format::frame::{FrameInfo, Packer};
use collector::format::{ProcessId, header, signature};
use std::sync::LazyLock;

/// Separates the pieces of an input.
const SEPARATOR: &[u8] = b"\xfe\xfe";

static TABLE: LazyLock<u32> = LazyLock::new(|| signature::checksum(&signature::current()));

/// Checksums would turn nearly every mutation away, so an input that does not start like a trace
/// is wrapped in valid frames. The first byte of each piece says where it belongs.
fn wrap(mut input: &[u8]) -> Vec<u8> {
    let (mut file, mut packer, mut next) = (header::bytes(), Packer::new().unwrap(), [0; 8]);
    while let Some((&place, rest)) = input.split_first() {
        let end = memchr::memmem::find(rest, SEPARATOR).unwrap_or(rest.len());
        let sequence = &mut next[usize::from(place & 7)];
        *sequence += u32::from(place >> 3 & 1);
        let frame_info = FrameInfo {
            process: ProcessId(u64::from(place >> 2 & 1)),
            table: *TABLE,
            stream: u32::from(place & 3),
            sequence: *sequence,
            flags: u16::from(place >> 4 & 1),
            ..FrameInfo::default()
        };
        *sequence += 1;
        file.extend_from_slice(packer.pack(frame_info, &rest[..end]));
        input = rest.get(end + SEPARATOR.len()..).unwrap_or_default();
    }
    file
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("t");
    let bytes = if input.starts_with(header::MAGIC) { input.into() } else { wrap(input) };
    std::fs::write(&path, bytes).unwrap();
    let progress = output::Progress::hidden();
    let Ok(trace) = Trace::open(&[path], &[], &progress) else { return };
    let mut sink = std::io::sink();
    for process in &trace.processes {
        listing::process(process);
        output::json::write_line(&mut sink, &**process).unwrap();
    }
    let show = |event: TraceItem| match event {
        TraceItem::Call(call, _) => {
            assert!(!listing::call(call, Limits::SHORT).contains(char::is_control));
            output::json::write_line(&mut sink, call)
        }
        TraceItem::Command(command) => {
            assert!(!listing::command(command, Limits::SHORT).contains(char::is_control));
            output::json::write_line(&mut sink, command)
        }
        TraceItem::Range(process, range) => output::json::write_line(&mut sink, &(process, range)),
        TraceItem::Allocation(_)
        | TraceItem::Program(..)
        | TraceItem::Capture(_)
        | TraceItem::ProcessEnd(_) => Ok(()),
    };
    trace.walk(&progress, show).unwrap();
    let report = Report::of(&trace, Choice::all(), &progress).unwrap();
    output::findings::full(&report, &trace);
    output::json_finding::report(&report);
    output::summary::full(&analysis::summary::Summary::of(&trace, &progress).unwrap());
});
