//! `rebuild`: the same code is built again, with the same options, for the same devices.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use crate::schedule::remedy::Remedy;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use model::{Object, Site};
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The most distinct builds that are remembered.
const MAX_BUILDS: usize = 1 << 16;

#[derive(Default)]
pub struct Rebuild {
    /// By a hash of a build's inputs: the site and the context of the first such build.
    built: FxHashMap<u64, (Site, Object)>,
}

impl Rebuild {
    fn examine(&mut self, step: &Step, out: &mut Sink) -> Option<()> {
        let (call, object) = (step.call, step.call.object(Type::Program)?);
        let program = step.state.programs.program(object).filter(|_| !call.failed())?;
        let code = &program.code;
        let (context, handle) = step.state.ledger.get(object)?.context?;
        let mut devices: Vec<_> = call.words(Role::Devices).collect();
        if devices.is_empty() {
            devices = step.state.hardware.devices_of(handle).into();
        }
        // Building from a binary is the fix that this rule recommends, so it is not reported.
        (code.binaries.is_empty() && call.count(Role::Headers).unwrap_or(0) == 0).then_some(())?;
        let mut key = DefaultHasher::new();
        (
            call.function(),
            code.digest(),
            call.bytes(Role::Options).unwrap_or_default().trim_ascii(),
        )
            .hash(&mut key);
        (&program.constants, &devices, devices.is_empty().then_some(context)).hash(&mut key);
        let Some((first, first_context)) = self.built.get(&key.finish()) else {
            let has_room = self.built.len() < MAX_BUILDS;
            self.built.extend(has_room.then(|| (key.finish(), (call.site(), context))));
            return None;
        };
        let includes = code
            .source
            .as_ref()
            .is_some_and(|source| memchr::memmem::find(source, b"include").is_some());
        let say = || {
            let message = format!("{object} is built from the same code and options as at {first}");
            let help = match *first_context == context {
                true => "build it once, and keep the program",
                false => {
                    "keep one context, or keep CL_PROGRAM_BINARIES for clCreateProgramWithBinary"
                }
            };
            Diagnostic::new(Severity::Advice, message)
                .remedy(Remedy::DropCalls)
                .possible_if(includes)
                .help(help)
                .note_if(includes, "the headers that it includes may have changed")
        };
        out.add(&call.site(), call.id, includes, say).saves(call.duration());
        Some(())
    }
}

impl Rule for Rebuild {
    fn wants(&self, function: &Signature) -> bool {
        function.builds() && function.has(Type::Program)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        self.examine(step, out);
    }
}
