//! Feeds the reader, the model and the output arbitrary files, and the front end arbitrary sources.
//! `CONTRIBUTING.md` says how.
#![no_main]

mod source;

use analysis::explanation::{AnalysisPass, Explanation};
use collector::format::frame::{FrameInfo, Packer};
use collector::format::{ProcessId, header, signature};
use model::{CallBuffer, CallSites, ProcessIds, Trace, TraceItem};
use output::listing::{self, Limits, Listing};
use output::schema::Record;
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

fn assert_is_json(record: &impl Record) {
    assert!(output::json::to_tree(|json| json.record(record)).is_object());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(source::MAGIC) {
        return source::read(input);
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("t");
    let bytes = if input.starts_with(header::MAGIC) { input.into() } else { wrap(input) };
    std::fs::write(&path, bytes).unwrap();
    let progress = terminal::Progress::hidden();
    let Ok(trace) = Trace::open(&[path], &[], &progress) else { return };
    for process in &trace.processes {
        listing::process(process);
        assert_is_json(&**process);
    }
    let (mut calls, mut sites) = (CallBuffer::default(), CallSites::default());
    let show = |item: TraceItem| {
        let mut line = Vec::new();
        let mut listing = Listing { out: &mut line, limits: Limits::SHORT };
        match item {
            TraceItem::Call(call, _) => {
                calls.clear();
                let position = calls.push(call, &mut sites);
                listing.call(&calls.get(position));
                assert_is_json(&calls.get(position));
            }
            TraceItem::Command(command) => {
                listing.command(command);
                assert_is_json(command);
            }
            TraceItem::Range(process, range) => {
                listing.range(process.pid, range);
                assert_is_json(&(ProcessIds::from(process), range.clone()));
            }
            _ => {}
        }
        assert!(!String::from_utf8(line).unwrap().contains(char::is_control));
        Ok(())
    };
    trace.walk(&progress, show).unwrap();
    let window = Default::default();
    let AnalysisPass { summary, mut report, schedule } =
        AnalysisPass::over(&trace, &window, &progress, |_, _| {}).unwrap();
    let explanation =
        Explanation::of(&trace, &summary, &mut report, &schedule, &window, &[]).unwrap();
    output::findings::full(&report, (&trace, "TRACE"), true);
    output::json_finding::report(&report);
    output::summary::full(&summary, &trace);
    output::explanation::full(&explanation, &trace);
});
