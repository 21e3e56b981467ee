//! `build-failed`: a program did not compile or link.

use crate::check::finding::{Diagnostic, FindingId, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use collector::api::constants::*;
use collector::api::{Action, Role, Status, Subject, Type};
use collector::format::signature::Signature;
use model::{Call, Object, Program, Site, names};
use std::collections::VecDeque;

const FAILURES: [Status; 3] =
    [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
const BAD_OPTIONS: [Status; 3] =
    [CL_INVALID_BUILD_OPTIONS, CL_INVALID_COMPILER_OPTIONS, CL_INVALID_LINKER_OPTIONS];

fn failed_with(call: &Call, errors: [Status; 3]) -> bool {
    call.status().is_some_and(|code| errors.contains(&Status::from_code(code)))
}

/// Whether this rule reports a failed call, so that `failed-call` need not.
pub fn explains(call: &Call) -> bool {
    (failed_with(call, FAILURES) || failed_with(call, BAD_OPTIONS)) && call.signature.builds()
}

#[derive(Default)]
pub struct BuildFailed {
    /// For each finding whose log may still come: its program, the number of the build, and the call's id.
    awaiting_log: Vec<(Object, u32, u64, FindingId)>,
    /// The findings about invalid options, each with the digest of the program's code.
    bad_options: Vec<(u64, FindingId)>,
    /// Builds that continue in the background, each with the site and the id of its call.
    in_background: VecDeque<(Object, Site, u64)>,
}

impl BuildFailed {
    fn report(
        &mut self,
        step: &Step,
        program: Option<Object>,
        at: (&Site, u64),
        how: String,
        out: &mut Sink,
    ) {
        let known = program.and_then(|program| step.state.programs.program(program));
        let is_build = step.call.signature.builds();
        let options = if is_build {
            step.call.bytes(Role::Options)
        } else {
            known.and_then(|it| it.options.as_deref())
        };
        let variant = (known.map(|known| known.code.digest()), options);
        let finding_id = out.add_for_later(at.0, at.1, variant, || {
            let subject = program.map_or("the program".into(), |program| program.to_string());
            let options = match options.filter(|options| !options.trim_ascii().is_empty()) {
                Some(options) => format!("the options \"{}\"", String::from_utf8_lossy(options)),
                None => "no options".into(),
            };
            Diagnostic::new(Severity::Error, format!("{subject} did not build with {options} ({how})"))
                .help("mend what the log names; `cltrace extract` writes the source as the compiler got it")
        });
        if let Some(program) = program.filter(|_| out.get(finding_id).count == 1) {
            self.awaiting_log.push((
                program,
                known.map_or(0, |it| it.builds) + u32::from(is_build),
                at.1,
                finding_id,
            ));
            let is_for_options = failed_with(step.call, BAD_OPTIONS);
            self.bad_options
                .extend(known.filter(|_| is_for_options).map(|it| (it.code.digest(), finding_id)));
            known.filter(|_| !is_build).inspect(|known| self.program(known, out));
        }
    }
}

impl Rule for BuildFailed {
    fn wants(&self, function: &Signature) -> bool {
        function.builds() || function.action == Action::Query(Subject::Build)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        const REMEMBERED: usize = 1024;
        let call = step.call;
        let program = call.object(Type::Program).or_else(|| call.created());
        if explains(call) {
            let how = format!("{}: {}", call.function(), names::status(call.status().unwrap_or(0)));
            return self.report(step, program, (&call.site(), call.id), how, out);
        }
        if call.signature.builds() {
            // Trying a vendor's option and then building without it is a probe, and only gets a warning.
            let built = program.filter(|_| !call.failed() && !self.bad_options.is_empty());
            let digest = built.and_then(|it| Some(step.state.programs.program(it)?.code.digest()));
            for (_, finding_id) in
                self.bad_options.extract_if(.., |(known, _)| Some(*known) == digest)
            {
                out.get(finding_id).diagnostic.severity = Severity::Warning;
            }
            self.in_background.retain(|(known, ..)| Some(*known) != program);
            self.in_background.extend(
                program
                    .filter(|_| call.word(Type::Callback) != Some(0) && !call.failed())
                    .map(|it| (it, call.site(), call.id)),
            );
            self.in_background.drain(..self.in_background.len().saturating_sub(REMEMBERED));
            return;
        }
        // The failure of a build with a callback shows only when the application queries its status.
        let is_error = call.asks(CL_PROGRAM_BUILD_STATUS)
            && call.bytes(Type::Info) == Some(&CL_BUILD_ERROR.to_le_bytes());
        if is_error
            && let Some(position) =
                self.in_background.iter().position(|(known, ..)| Some(*known) == program)
            && let Some((_, site, id)) = self.in_background.remove(position)
        {
            self.report(step, program, (&site, id), "in the background".into(), out);
        }
    }

    fn program(&mut self, program: &Program, out: &mut Sink) {
        let is_it = |&&(object, build, ..): &&(Object, u32, u64, FindingId)| {
            (object, build) == (program.object, program.builds)
        };
        for &(.., finding_id) in self.awaiting_log.iter().rev().take(16).filter(is_it) {
            let mut logs: Vec<_> = program
                .logs
                .values()
                .map(|log| String::from_utf8_lossy(log.trim_ascii()))
                .collect();
            logs.dedup();
            let finding = out.get(finding_id);
            finding.log = Some(logs.join("\n")).filter(|log| !log.trim().is_empty());
        }
    }

    fn finish(self: Box<Self>, _: &FinalState, out: &mut Sink) {
        for (.., call, finding_id) in self.awaiting_log {
            let finding = out.get(finding_id);
            // The finding was merged with another process's, which supplies the message.
            if finding.call != call {
                continue;
            }
            let lines = || finding.log.iter().flat_map(|log| log.lines());
            match lines()
                .find(|line| line.to_lowercase().contains("error"))
                .or_else(|| lines().next())
            {
                Some(line) => finding.diagnostic.message += &format!(": {}", line.trim()),
                None => {
                    finding.diagnostic.help = Some(
                        "the trace has no log: the driver gave none, or device timing was off"
                            .into(),
                    )
                }
            }
        }
    }
}
