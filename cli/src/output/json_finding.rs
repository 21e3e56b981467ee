//! The keys of `check --json`, and those of a location wherever one appears.

use crate::analysis::check::finding::{Finding, Report};
use crate::model::Site;
use serde::ser::SerializeMap;
use serde_json::{Value, json};

/// Adds where a call was made.
pub fn location<M: SerializeMap>(map: &mut M, site: &Site) -> Result<(), M::Error> {
    let location = site.location();
    map.serialize_entry("location", &location.frame().file_and_line())?;
    map.serialize_entry("caller", &location.frame().function)?;
    map.serialize_entry("module_offset", &location.frame().module_and_offset())?;
    map.serialize_entry("stack", &location.is_whole.then_some(&location.frames))
}

struct Place<'a>(&'a Site);

impl serde::Serialize for Place<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        location(&mut map, self.0)?;
        map.end()
    }
}

fn merged(mut keys: Value, more: Value) -> Value {
    if let (Some(keys), Value::Object(more)) = (keys.as_object_mut(), more) {
        keys.extend(more);
    }
    keys
}

pub fn finding(finding: &Finding) -> Value {
    let said = &finding.said;
    let notes = said.notes.iter().map(|note| {
        let location = note.site.as_ref().and_then(|site| site.location().frame().file_and_line());
        json!({"message": note.text, "location": location})
    });
    let head = json!({
        "rule": finding.rule.id,
        "severity": said.severity,
        "message": finding.message(),
        "count": finding.count,
    });
    let tail = json!({
        "possible": said.is_possible,
        "help": said.help,
        "notes": notes.collect::<Vec<_>>(),
        "saving_ns": finding.saving,
        "pid": finding.pid,
        "call": finding.call,
        "log": finding.log,
        "objects": finding.items,
    });
    merged(merged(head, json!(Place(&finding.site))), tail)
}

pub fn report(report: &Report) -> Value {
    let findings: Vec<_> = report.findings.iter().map(finding).collect();
    json!({"findings": findings, "probes": report.probes, "losses": report.losses})
}
