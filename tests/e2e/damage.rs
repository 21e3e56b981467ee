//! A damaged trace yields all of its intact frames, and a warning.

use crate::support::*;

/// A trace of 20,000 marks, and where each of its frames starts.
fn trace(sandbox: &Sandbox) -> (Vec<u8>, Vec<usize>) {
    sandbox.preloaded(&[&program("marks"), "20000"]).ok();
    let bytes = sandbox.read(TRACE);
    let mut starts = vec![collector::format::header::LENGTH];
    while let Some(header) =
        collector::format::frame::Header::parse(&bytes[starts[starts.len() - 1]..])
    {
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
