//! `leak`: what the application still held when it exited. A process that was killed had no chance
//! to release anything.

use super::Rule;
use crate::analysis::check::finding::{Draft, Item, Severity, Sink, Ticket};
use crate::analysis::check::process::Ending;
use crate::model::Site;
use crate::units;
use collector::read::ProcessStatus;

#[derive(Default)]
pub struct Leak;

fn release_function(kind: &str) -> String {
    match kind {
        "buffer" | "image" | "pipe" | "mem" => "clReleaseMemObject".into(),
        "queue" => "clReleaseCommandQueue".into(),
        "command_buffer" => "clReleaseCommandBufferKHR".into(),
        "semaphore" => "clReleaseSemaphoreKHR".into(),
        "accelerator" => "clReleaseAcceleratorINTEL".into(),
        "perf_counter" => "clReleasePerfCounterAMD".into(),
        "thread_trace" => "clReleaseThreadTraceAMD".into(),
        "allocation" => "clSVMFree, or its extension's like".into(),
        _ => format!("clRelease{}{}", kind[..1].to_uppercase(), &kind[1..]),
    }
}

fn count(
    out: &mut Sink,
    kind: &'static str,
    at: (&Site, u64),
    item: Item,
    references: u64,
) -> Ticket {
    let ticket = out.add_for_later(at.0, at.1, kind, || {
        let draft = Draft::new(Severity::Warning, String::new());
        let draft =
            draft.help(format!("call {} when it is no longer needed", release_function(kind)));
        match references {
            1 => draft,
            _ => draft.note(
                format!(
                    "{} had {references} references left: each retain needs a release too",
                    item.object
                ),
                None,
            ),
        }
    });
    out.get(ticket).items.push(item);
    ticket
}

impl Rule for Leak {
    fn finish(self: Box<Self>, ending: &Ending, out: &mut Sink) {
        if ending.process.recording.status != ProcessStatus::Exited {
            return;
        }
        let (ledger, pid, mut tickets) =
            (&ending.shared.ledger, out.pid, std::collections::BTreeMap::new());
        for entry in ledger.live() {
            let object = match &entry.name {
                Some(name) => format!("{} `{name}`", entry.object),
                None => entry.object.to_string(),
            };
            let (kind, item) = (entry.object.kind.name(), Item { pid, object, bytes: entry.bytes });
            tickets.insert(
                count(out, kind, (&entry.created, entry.call), item, entry.references),
                kind,
            );
        }
        for (address, it) in ledger.live_allocations() {
            let item = Item {
                pid,
                object: format!("the shared memory at {address:#x}"),
                bytes: Some(it.bytes),
            };
            tickets.insert(count(out, "allocation", (&it.created, it.call), item, 1), "allocation");
        }
        for (ticket, kind) in tickets {
            let finding = out.get(ticket);
            let bytes =
                finding.items.iter().filter_map(|item| item.bytes).reduce(u64::saturating_add);
            let size = |total: &str| {
                bytes.map_or(String::new(), |bytes| {
                    format!(", {}{total},", units::exact_bytes(bytes))
                })
            };
            finding.said.message = match &finding.items[..] {
                [only] => format!("{}{} was never released", only.object, size("")),
                all => format!(
                    "{}{} were never released",
                    units::counted(all.len() as u64, &kind.replace('_', " ")),
                    size(" in all")
                ),
            };
        }
    }
}
