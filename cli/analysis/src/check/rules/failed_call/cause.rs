//! What the finders of causes share.

use crate::check::rule::Step;
use model::Object;

/// Why a call failed, and what to do.
pub struct Cause(pub String, pub &'static str);

/// As "buffer#1, 4096 bytes, created at app.c:12".
pub fn describe(step: &Step, object: Object) -> String {
    let Some(entry) = step.state.ledger.get(object) else { return object.to_string() };
    let size = step
        .state
        .memory
        .get(object)
        .and_then(|it| it.size)
        .map_or(String::new(), |bytes| format!(", {bytes} bytes"));
    format!("{object}{size}, created at {}", entry.created)
}
