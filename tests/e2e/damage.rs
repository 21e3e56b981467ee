//! A damaged trace yields all of its intact frames, and a warning.

use crate::support::*;
use collector::format::frame::Header;

/// A trace of 20,000 marks, and where each of its frames starts.
fn trace(sandbox: &Sandbox) -> (Vec<u8>, Vec<usize>) {
    sandbox.preloaded(&[&program("marks"), "20000"]).ok();
    let bytes = sandbox.read(TRACE);
    let mut starts = vec![collector::format::header::LENGTH];
    while let Some(header) = Header::parse(&bytes[starts[starts.len() - 1]..]) {
        starts.push(starts[starts.len() - 1] + header.frame_length() as usize);
    }
    (bytes, starts)
}

#[test]
fn a_truncated_trace_yields_its_start() {
    let sandbox = Sandbox::on_mock();
    let (bytes, _) = trace(&sandbox);
    sandbox.write(TRACE, &bytes[..bytes.len() * 2 / 3]);
    let dump = sandbox.dump();
    dump.loss("last calls may be missing");
    dump.assert_marks(dump.marks().len().max(5000) as i32);
    for reader in [&["summary", TRACE][..], &["dump", TRACE], &["convert", TRACE, "-o", "out.json"]]
    {
        sandbox.cltrace(reader).ok().says("warning");
    }
}

#[test]
fn a_damaged_frame_costs_only_its_own_calls() {
    let sandbox = Sandbox::on_mock();
    let (bytes, starts) = trace(&sandbox);
    let mut lost = 0;
    for start in &starts[..starts.len() - 1] {
        let mut damaged = bytes.clone();
        damaged[start + 58] ^= 0x10;
        sandbox.write(TRACE, damaged);
        let dump = sandbox.dump();
        dump.loss(&format!("first at offset {start}"));
        assert!(dump.marks().is_sorted_by(|a, b| a < b));
        lost += 20_000 - dump.marks().len();
    }
    assert_eq!(lost, 20_000);
}

#[test]
fn traces_joined_by_cat_are_one_trace() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, [trace(&sandbox).0, trace(&sandbox).0].concat());
    assert_eq!(sandbox.dump().assert_whole().marks().len(), 40_000);
}

/// Each frame's range and header.
fn frames(bytes: &[u8], starts: &[usize]) -> Vec<(std::ops::Range<usize>, Header)> {
    starts.windows(2).map(|at| (at[0]..at[1], Header::parse(&bytes[at[0]..]).unwrap())).collect()
}

#[test]
fn a_stream_that_lacks_its_last_frame_is_a_loss_and_no_death() {
    let sandbox = Sandbox::on_mock();
    let (mut bytes, starts) = trace(&sandbox);
    let (last, _) =
        frames(&bytes, &starts).into_iter().rfind(|(_, it)| it.frame_info.stream == 1).unwrap();
    bytes.drain(last);
    // What is appended makes the file long enough again.
    sandbox.write(TRACE, [bytes, trace(&sandbox).0].concat());
    sandbox.dump().loss("1 of its frames are missing");
    assert!(sandbox.findings().iter().all(|it| it["rule"] != "died-in-call"));
}

#[test]
fn a_trace_that_is_cut_between_two_processes_is_a_loss() {
    let sandbox = Sandbox::on_mock();
    let length = trace(&sandbox).0.len();
    sandbox
        .command(&[&*program("marks"), "1"])
        .env("LD_PRELOAD", library())
        .env("CLTRACE_OUTPUT", TRACE)
        .ok();
    assert_eq!(sandbox.dump().assert_whole().marks().len(), 20_001);
    sandbox.write(TRACE, &sandbox.read(TRACE)[..length]);
    sandbox
        .dump()
        .assert_marks(20_000)
        .loss(&format!("the file is cut short: it has {length} bytes"));
}

/// The name and the bytes of the spool of a process that was killed, and where its records are.
fn spool(sandbox: &Sandbox) -> (String, Vec<u8>, std::ops::Range<usize>) {
    sandbox.preloaded(&[&program("ends_by"), "kill"]).outcome();
    let name = sandbox.files().pop().unwrap();
    let bytes = sandbox.read(&name);
    let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
    let in_use = (4096..bytes.len()).step_by(65536).filter(|chunk| word(chunk + 24) > 0);
    let chunk = in_use.max_by_key(|chunk| (word(*chunk) == 1, word(chunk + 4))).unwrap();
    let records = chunk + 64..chunk + 64 + word(chunk + 24);
    (name, bytes, records)
}

#[test]
fn a_spool_that_is_cut_is_a_loss_also_after_recover() {
    let sandbox = Sandbox::on_mock();
    let (name, bytes, records) = spool(&sandbox);
    for length in [0, 20, 4096, records.start - 64, records.start - 30, records.start + 100] {
        sandbox.write(&name, &bytes[..length]);
        sandbox.dump().loss(&format!("its spool is damaged: it is cut short at {length} "));
    }
    sandbox.cltrace(&["recover", TRACE]).ok().says("1 spool");
    sandbox.dump().loss("its spool is damaged");
    assert!(sandbox.findings().iter().all(|it| it["rule"] != "died-in-call"));
}

#[test]
fn a_changed_byte_in_a_spool_never_costs_calls_in_silence() {
    let sandbox = Sandbox::on_mock();
    let (name, bytes, records) = spool(&sandbox);
    let (whole, mut noticed) = (sandbox.summary()["calls"].clone(), 0);
    let label = records.start - 64;
    for at in (label..label + 40).step_by(2).chain(records.start..records.start + 30) {
        let mut damaged = bytes.clone();
        damaged[at] = 0xfc;
        sandbox.write(&name, damaged);
        let summary = sandbox.summary();
        let has_loss = !summary["losses"].as_array().unwrap().is_empty();
        assert!(has_loss || summary["calls"] == whole, "byte {at}");
        noticed += usize::from(has_loss);
    }
    assert!(noticed > 20, "{noticed}");
}

#[test]
fn any_changed_byte_in_a_flight_recorders_full_chunk_is_a_loss() {
    let sandbox = Sandbox::on_mock().with("CLTRACE_KEEP_LAST", "4");
    let mut app =
        sandbox.preloaded(&[&program("steps"), "2000"]).stdin(std::process::Stdio::piped()).start();
    let name = sandbox.files().pop().unwrap();
    let sealed = |bytes: &[u8]| {
        (4096..bytes.len()).step_by(65536).find(|at| bytes[at + 36..at + 40] != [0; 4])
    };
    eventually(|| sealed(&sandbox.read(&name)).is_some());
    app.kill().and_then(|()| app.wait()).unwrap();
    sandbox.dump().assert_whole();
    let mut bytes = sandbox.read(&name);
    let chunk = sealed(&bytes).unwrap();
    bytes[chunk + 5000] ^= 1;
    sandbox.write(&name, bytes);
    sandbox.dump().loss("do not match their checksum");
}
