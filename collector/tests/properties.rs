//! Seeded properties of the format: what is recorded is read back, and damage invents nothing.

use cltrace_collector::api;
use cltrace_collector::format::frame::{FrameInfo, Header, Packer};
use cltrace_collector::format::metadata::Metadata;
use cltrace_collector::format::record::{NULL, PRESENT, Tag};
use cltrace_collector::format::{Ticks, header, wire};
use cltrace_collector::read::{self, Calls, Ending, Field, Trace};
use cltrace_collector::record::{Clock, Recorder, StreamWriter};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::path::Path;

const FUNCTION: usize = api::id("clSetKernelArg");

/// A call of `clSetKernelArg`.
#[derive(Clone, Debug, PartialEq)]
struct Sample {
    words: [u64; 4],
    value: Option<Vec<u8>>,
    start: u64,
    end: Option<(u64, i32)>,
}

fn word() -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..64).prop_map(|(word, shift)| word >> shift)
}

fn samples() -> impl Strategy<Value = Vec<Sample>> {
    // Lengths near a chunk's make records end at, and cross, its last bytes.
    let length = prop_oneof![8 => 0..40usize, 2 => 400..3000usize, 1 => 64_000..66_000usize, 1 => 0..200_000usize];
    let value = (length, any::<u8>())
        .prop_map(|(n, seed)| (0..n).map(|i| (i * i / 7) as u8 ^ seed).collect());
    let end = prop::option::weighted(0.9, (word(), any::<i32>()));
    let sample =
        ([word(), word(), word(), word()], prop::option::weighted(0.9, value), word(), end);
    prop::collection::vec(
        sample.prop_map(|(words, value, start, end)| Sample { words, value, start, end }),
        1..60,
    )
}

/// Records through the real stream, channel and writer. Without `close` the end is in the spool.
fn record(path: &Path, samples: &[Sample], close: bool) {
    let recorder = Recorder::new(
        path.into(),
        Clock::Monotonic,
        Default::default(),
        Default::default(),
        |line| panic!("{line}"),
    );
    let recorder = &*Box::leak(Box::new(recorder));
    recorder.join().unwrap();
    let mut stream = StreamWriter::open(recorder).unwrap();
    for sample in samples {
        let mut entry = stream.begin(Tag::Entry(FUNCTION));
        sample.words.iter().for_each(|&word| entry.uint(word));
        entry.uint(sample.value.as_ref().map_or(NULL, |value| PRESENT + value.len() as u64));
        entry.bytes(sample.value.as_deref().unwrap_or_default());
        entry.commit(Ticks(sample.start));
        // An annotation from a later release.
        let mut annotation = stream.begin(Tag::Annotation);
        [999, 1, 42].into_iter().for_each(|number| annotation.uint(number));
        annotation.commit(Ticks(sample.start));
        if let Some((end, status)) = sample.end {
            let mut exit = stream.begin(Tag::Exit(FUNCTION));
            exit.uint(wire::zigzag(status));
            exit.commit(Ticks(end));
        }
    }
    if close {
        recorder.close(true, None).unwrap();
        recorder.leave();
    }
    recorder.leave();
    recorder.stop_writer_if_idle();
}

/// The calls, and whether anything is said to be missing.
fn read_back(path: &Path) -> (Vec<(Sample, Ending)>, bool) {
    let trace = Trace::open(path, &|_, _| {}).unwrap();
    let (mut samples, mut lossy, mut call) =
        (Vec::new(), !trace.losses.is_empty(), read::Call::default());
    for recording in &trace.recordings {
        lossy |= !recording.losses.is_empty();
        for stream in &recording.streams {
            let mut calls = Calls::new(stream, &recording.table);
            while let Some(item) = calls.read(&mut call) {
                assert_eq!(item, read::Item::Call);
                let word =
                    |at| if let Field::Value(word) = call.field(at) { word } else { panic!() };
                let sample = Sample {
                    words: [call.caller, word(0), word(1), word(2)],
                    value: if let Field::Block(bytes) = call.field(3) {
                        Some(bytes.into())
                    } else {
                        None
                    },
                    start: call.start.0,
                    end: if let Ending::Returned(end) = call.ending {
                        Some((end.0, call.status.unwrap()))
                    } else {
                        None
                    },
                };
                samples.push((sample, call.ending));
            }
            lossy |= calls.fault.is_some();
        }
    }
    (samples, lossy)
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn records_round_trip_through_the_file_and_the_spool(samples in samples(), close: bool) {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("t");
        record(&path, &samples, close);
        let (found, lossy) = read_back(&path);
        prop_assert!(!lossy);
        prop_assert!(found.into_iter().map(|(sample, _)| sample).eq(samples));
    }

    #[test]
    fn damage_is_reported_and_invents_nothing(
        samples in samples(),
        place: prop::sample::Index,
        length in 1..3000usize,
        kind in 0..4,
    ) {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("t");
        record(&path, &samples, true);
        let mut bytes = std::fs::read(&path)?;
        let start = header::LENGTH + 1 + place.index(bytes.len() - header::LENGTH - 1);
        let range = start..bytes.len().min(start + length);
        match kind {
            0 => bytes.truncate(start),
            1 => bytes[range].iter_mut().for_each(|byte| *byte = !*byte),
            2 => _ = bytes.drain(range),
            _ => _ = bytes.splice(start..start, vec![0xC1; length]),
        }
        std::fs::write(&path, bytes)?;
        let (found, lossy) = read_back(&path);
        prop_assert!(lossy);
        let mut rest = samples.iter();
        for (index, (sample, ending)) in found.iter().enumerate() {
            let may_lack_end = *ending == Ending::Lost || index + 1 == found.len();
            let is_it = |real: &Sample| real == sample || (may_lack_end && Sample { end: None, ..real.clone() } == *sample);
            prop_assert!(rest.any(is_it));
        }
    }
}

#[test]
fn a_note_of_a_later_release_is_skipped_and_so_are_added_fields() {
    assert_eq!(Metadata::take(&mut &[200, 2, 1, 2][..]), Some(Metadata::Unknown));
    assert!(
        matches!(Metadata::take(&mut &[6, 3, 1, 9, 9][..]), Some(Metadata::End(end)) if end.recovered)
    );
}

#[test]
fn a_frame_that_claims_too_much_is_refused() {
    let mut packer = Packer::new().unwrap();
    assert_eq!(Header::parse(packer.pack(FrameInfo::default(), &vec![0; 17 << 20])), None);
}
