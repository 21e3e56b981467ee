//! Writes the notes on a trace that are not losses: what was left out on purpose, and how well the clocks
//! of several hosts agree.

use crate::Trace;
use collector::format::metadata::Omission;
use std::collections::{BTreeMap, BTreeSet};
use terminal::units;

/// One boot of one machine.
#[derive(serde::Serialize)]
pub struct Host {
    pub host: String,
    /// The maximum error of its wall clock. Null if no time service gave an estimate.
    pub clock_error_ns: Option<u64>,
}

impl Trace {
    pub fn hosts(&self) -> Vec<Host> {
        let mut hosts = BTreeMap::new();
        for recording in self.processes.iter().map(|process| &process.recording) {
            let name = String::from_utf8_lossy(&recording.process.host);
            let host = hosts
                .entry(&recording.process.boot)
                .or_insert(Host { host: name.into(), clock_error_ns: None });
            host.clock_error_ns = host.clock_error_ns.max(recording.wall_clock_error);
        }
        hosts.into_values().collect()
    }

    /// None for one host, whose processes share a clock.
    fn clock_caveat(&self) -> Option<String> {
        let hosts = Some(self.hosts()).filter(|hosts| hosts.len() > 1)?;
        let mut errors: Vec<_> = hosts.iter().filter_map(|host| host.clock_error_ns).collect();
        errors.sort_unstable();
        let how_well = match errors[..] {
            [.., second, worst] if errors.len() == hosts.len() => {
                format!("agree to within {}", units::duration(second.saturating_add(worst)))
            }
            _ => format!(
                "may differ by any amount: no time service vouched for {} of them",
                hosts.len() - errors.len()
            ),
        };
        Some(format!(
            "{} hosts or boots are joined by their wall clocks, which {how_well}",
            hosts.len()
        ))
    }

    fn unknown_function_caveat(&self) -> Option<String> {
        let all = self.processes.iter().flat_map(|process| &process.recording.unknown_functions);
        let names: BTreeSet<_> = all.map(|it| it.name.escape_debug().to_string()).collect();
        (!names.is_empty()).then(|| {
            let names = Vec::from_iter(names).join(", ");
            format!("cltrace does not know the parameters of {names}: those calls have no arguments, status or device times")
        })
    }

    fn overrides_caveat(&self) -> Option<String> {
        let all = self.processes.iter().flat_map(|process| &process.recording.overrides);
        let count = all.fold(0u64, |sum, (_, uses)| sum.saturating_add(uses.applied));
        (count > 0).then(|| {
            let launches = units::counted(count, "launch");
            format!("{launches} ran with overrides: the times are theirs, but the sizes, sources and occupancy are the application's")
        })
    }

    fn python_caveat(&self) -> Option<String> {
        let minor = self.processes.iter().find_map(|process| process.recording.unknown_python)?;
        let version = minor.map_or(String::new(), |minor| format!(" 3.{minor}"));
        Some(format!(
            "this build of Python{version} gives no lines: cltrace knows CPython 3.9 to 3.15, with the GIL"
        ))
    }

    /// Only the readers that add up times show this one.
    pub fn sanitizer_caveat(&self) -> Option<String> {
        self.processes.iter().find_map(|process| process.recording.sanitized)?;
        Some("the kernels ran with checks and one at a time, so the times are not those of a plain run".into())
    }

    pub fn caveats(&self) -> Vec<String> {
        let omissions = self.processes.iter().flat_map(|process| &process.recording.omissions).map(|omission| match omission {
            Omission::Functions(list) => format!("only {list} and the calls that make or release objects were recorded"),
            Omission::Paused(_) | Omission::Resumed(_) => "recording was paused for a time, apart from the calls that make or release objects".into(),
            Omission::Overwritten(bytes) => format!("only the last {} of records were kept, and the calls that made older objects; device memory may be far off", units::bytes(*bytes)),
        });
        let omissions = omissions.collect::<BTreeSet<_>>().into_iter();
        omissions
            .chain(self.unknown_function_caveat())
            .chain(self.overrides_caveat())
            .chain(self.python_caveat())
            .chain(self.clock_caveat())
            .collect()
    }
}
