//! Builds the output of `check --json`.

use crate::{json, sanitized, schema};
use analysis::check::finding::{CheckReport, Finding};
use serde_json::{Value, json};

fn merged(mut keys: Value, more: Value) -> Value {
    if let (Some(keys), Value::Object(more)) = (keys.as_object_mut(), more) {
        keys.extend(more);
    }
    keys
}

pub fn finding(finding: &Finding) -> Value {
    let diagnostic = &finding.diagnostic;
    let notes = diagnostic.notes.iter().map(|note| {
        let location = note.site.as_ref().and_then(|site| site.location().frame().file_and_line());
        json!({"message": note.text, "location": location})
    });
    let head = json!({
        "rule": finding.rule.id,
        "severity": diagnostic.severity,
        "message": finding.message(),
        "count": finding.count,
    });
    let tail = json!({
        "possible": diagnostic.is_possible,
        "help": diagnostic.help,
        "notes": notes.collect::<Vec<_>>(),
        "saving_ns": finding.saving,
        "saving_range_ns": finding.saving_range,
        "pid": finding.pid,
        "call": finding.call,
        "log": finding.log,
        "objects": finding.items,
    });
    let tail =
        merged(tail, diagnostic.in_kernel.as_deref().map_or(Value::Null, sanitized::fault_json));
    merged(
        merged(head, json::to_tree(|out| out.object(|out| schema::location(&finding.site, out)))),
        tail,
    )
}

pub fn report(report: &CheckReport) -> Value {
    let findings: Vec<_> = report.findings.iter().map(finding).collect();
    json!({
        "findings": findings,
        "probes": report.probes,
        "losses": report.losses,
        "unexamined": report.unexamined,
        "sanitized": report.sanitized.as_ref().map(sanitized::json),
        "suppressed": report.suppressed,
        "unused_suppressions": report.unused_suppressions,
    })
}
