//! `leak`: objects that the application still held when it exited. A process that was killed is not
//! checked, since it had no chance to release anything.

use crate::check::finding::{Diagnostic, FindingId, LeakedObject, Severity, Sink};
use crate::check::rule::{FinalState, Rule};
use collector::api::{FUNCTIONS, Placement, Role, Type};
use collector::cl;
use collector::read::ProcessStatus;
use compact_str::{ToCompactString, format_compact};
use model::Site;
use terminal::units;

#[derive(Default)]
pub struct Leak;

/// The function that releases an object of this type, or frees an allocation.
fn release_function(ty: Type, placement: Option<Placement>) -> &'static str {
    let ty = if ty.is_memory() { Type::Mem } else { ty };
    let of_object = || FUNCTIONS.iter().position(|it| it.find(ty, Role::Releases).is_some());
    let function = match placement {
        Some(Placement::Svm) => Some(cl!(clSVMFree)),
        Some(_) => Some(cl!(clMemBlockingFreeINTEL)),
        None => of_object(),
    };
    function.map_or("its release function", |function| FUNCTIONS[function].name)
}

fn size(bytes: Option<u64>, total: &str) -> String {
    bytes.map_or(String::new(), |bytes| format!(", {}{total},", units::exact_bytes(bytes)))
}

fn count(
    out: &mut Sink,
    (ty, placement): (Type, Option<Placement>),
    at: (&Site, u64),
    item: LeakedObject,
    references: u64,
) -> FindingId {
    let finding_id = out.add_for_later(at.0, at.1, ty, || {
        let message = format!("{}{} was never released", item.object, size(item.bytes, ""));
        let retained = format!(
            "{} had {references} references left: each retain needs a release too",
            item.object
        );
        Diagnostic::new(Severity::Warning, message)
            .help(format!("call {} when it is no longer needed", release_function(ty, placement)))
            .note_if(references != 1, retained)
    });
    out.add_item(finding_id, item);
    finding_id
}

impl Rule for Leak {
    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        if ending.process.recording.status != ProcessStatus::Exited {
            return;
        }
        let (state, pid, mut finding_ids) =
            (ending.state, out.pid, std::collections::BTreeMap::new());
        for entry in state.ledger.live() {
            let object =
                match state.programs.kernel(entry.object).and_then(|it| it.kernel.name.as_ref()) {
                    Some(name) => {
                        format_compact!("{} `{}`", entry.object, model::readable(name))
                    }
                    None => entry.object.to_compact_string(),
                };
            let (ty, bytes) =
                (entry.object.kind, state.memory.get(entry.object).and_then(|it| it.size));
            let (at, item) = ((&entry.created, entry.call), LeakedObject { pid, object, bytes });
            finding_ids.insert(count(out, (ty, None), at, item, entry.references), ty.name());
        }
        for it in state.memory.allocations() {
            let object = format_compact!("the shared memory at {:#x}", it.start);
            let (ty, item) =
                (Type::Allocation, LeakedObject { pid, object, bytes: Some(it.bytes) });
            finding_ids.insert(
                count(out, (ty, Some(it.placement)), (&it.created, it.call), item, 1),
                ty.name(),
            );
        }
        for (finding_id, kind) in finding_ids {
            let finding = out.get(finding_id);
            if finding.count > 1 {
                let objects = units::counted(finding.count, &kind.replace('_', " "));
                let size = size(finding.item_bytes, " in all");
                finding.diagnostic.message = format!("{objects}{size} were never released");
            }
        }
    }
}
