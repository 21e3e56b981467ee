//! `--hash-transfers` covers every way in which bytes move between the host and a device.

use crate::support::*;
use collector::api::{CommandKind, Role};
use collector::read::{Call, Calls, Item, Trace};

/// XXH3 of the bytes 0 to 63, as the reference library computes it.
const HASH: u64 = 0x6187_EB90_89B0_ED55;

#[test]
fn equal_bytes_have_one_hash_and_a_devices_memory_is_never_read() {
    let sandbox = Sandbox::on_intel().with("CLTRACE_HASH_TRANSFERS", "on");
    sandbox.traced(&[&program("moves_bytes")]).ok();
    let trace = Trace::open(&sandbox.path(TRACE), &|_, _| {}).unwrap();
    let (recording, mut call) = (&trace.recordings[0], Call::default());
    let (mut expected, mut found) = (Some(HASH), Vec::new());
    for stream in &recording.streams {
        let mut calls = Calls::new(stream, &recording.table);
        while let Some(item) = calls.read(&mut call) {
            let function = &recording.table[call.function];
            if item != Item::Call {
                continue;
            } else if function.name == "clSetKernelArg" {
                expected = None;
            } else if function.has(Role::HostMemory)
                || function.command() == Some(CommandKind::Transfer)
            {
                assert_eq!(
                    call.digest,
                    expected,
                    "{}, after {} others",
                    function.name,
                    found.len()
                );
                found.push(call.digest);
            }
        }
    }
    assert_eq!((found.iter().flatten().count(), found.len()), (24, 34));
}
