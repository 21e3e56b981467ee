//! `version-mismatch`: a function is newer than its platform. Loaders export every function, and jump to
//! whatever an older driver has at that position in its dispatch table.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use collector::format::signature::Signature;
use model::{Outcome, Platform, Version};

fn mismatch<'a>(step: &'a Step) -> Option<(Version, &'a Platform)> {
    let needed = Version::parse(&step.call.signature.origin)?;
    Some((needed, step.state.platform(step.call).filter(|platform| platform.version < needed)?))
}

/// Whether this rule reports a failed call, so that `failed-call` need not.
pub fn explains(step: &Step) -> bool {
    mismatch(step).is_some()
}

#[derive(Default)]
pub struct VersionMismatch;

impl Rule for VersionMismatch {
    fn wants(&self, function: &Signature) -> bool {
        Version::parse(&function.origin) > Some(Version(1, 0))
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, Some((needed, platform))) = (step.call, mismatch(step)) else { return };
        let (severity, outcome) = match call.outcome {
            Outcome::NeverReturned => (Severity::Error, "; the call never returned"),
            _ if call.failed() => (Severity::Error, "; the call failed"),
            _ => (Severity::Warning, ""),
        };
        out.add(&call.site(), call.id, (call.function(), outcome), || {
            let name = platform.name.as_ref().map_or(String::new(), |name| format!(" \"{name}\""));
            let message = format!("{} needs {needed}, but the platform{name} is {}{outcome}", call.function(), platform.version);
            Diagnostic::new(severity, message).help(format!(
                "look at CL_PLATFORM_VERSION first; compiling with -DCL_TARGET_OPENCL_VERSION={}{}0 shows all such calls",
                platform.version.0, platform.version.1
            ))
        });
    }
}
