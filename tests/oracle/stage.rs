//! Runs a script, and cltrace's readers on its trace.

use crate::expansion::SITES;
use crate::schedule::Schedule;
use crate::script::Script;
use crate::support::{CLTRACE, Run, Sandbox, TRACE, compile_source, repository, text};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::process::Command;
use std::sync::LazyLock;

const SCRIPT: &str = "script.txt";

static INTERPRETER: LazyLock<String> = LazyLock::new(|| {
    let sites: String = (1..=SITES).map(|site| format!("case {site}: PERFORM; break;\n")).collect();
    let source = format!(
        "{}
        static cl_int perform_at_site(struct step *step, cl_kernel kernel, const cl_event *waits) {{
            cl_int status = CL_SUCCESS;
            switch (step->site) {{
        #line 1 \"site\"
        {sites}}} return status; }}",
        include_str!("interpreter.c")
    );
    let folder = format!("-I{}", text(repository("tests/oracle")));
    // An optimiser would merge the sites.
    compile_source("interpreter", &source, &["-O0", &folder, "-lOpenCL"])
});

/// The site that a `location` of cltrace's names.
pub fn site_of(location: &Value) -> Option<usize> {
    location.as_str()?.rsplit_once("site:")?.1.parse().ok()
}

pub fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub struct Stage {
    pub sandbox: Sandbox,
}

impl Stage {
    pub fn new(sandbox: Sandbox, script: &Script) -> Self {
        sandbox.write(SCRIPT, script.to_string());
        Self { sandbox }
    }

    /// PoCL gets one worker. Version 3.1 can abort in `pocl_release_dlhandle_cache`, untraced too, when
    /// two launches of a kernel with different offsets or widths run at once.
    pub fn on_pocl(script: &Script) -> Self {
        Self::new(Sandbox::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "1"), script)
    }

    /// Records a script on the mock, with every command timed, and returns what truly happened.
    pub fn on_mock(script: &Script) -> Result<(Self, Schedule)> {
        // With equal delays, the last of a command's causes is the one that held it up.
        let sandbox = Sandbox::on_mock().with_virtual_clock().with("MOCK_SCHEDULE", "commands.log");
        let it = Self::new(
            sandbox.with("MOCK_PRICES", "start=200,gap=200,query=0,early-query=0"),
            script,
        );
        let schedule = it.logged(script, it.traced(&["--device-timing", "all"]))?;
        Ok((it, schedule))
    }

    /// Runs the interpreter on the mock.
    pub fn logged(&self, script: &Script, mut run: Command) -> Result<Schedule> {
        let outcome = run.arg("steps.log").outcome();
        ensure!(outcome.status() == 0 || script.crashes(), "the run failed: {}", outcome.stderr());
        let [steps, commands] = ["steps.log", "commands.log"].map(|name| self.sandbox.read(name));
        Schedule::read(script, str::from_utf8(&steps)?, str::from_utf8(&commands)?)
    }

    pub fn untraced(&self) -> Command {
        self.sandbox.command(&[&INTERPRETER, SCRIPT])
    }

    pub fn traced(&self, flags: &[&str]) -> Command {
        let mut command = self.cltrace(&["run", "-o", TRACE]);
        command.args(flags).args(["--", &INTERPRETER, SCRIPT]);
        command
    }

    pub fn sanitized(&self) -> Command {
        self.cltrace(&["sanitize", "-o", TRACE, "--", &INTERPRETER, SCRIPT])
    }

    pub fn cltrace(&self, args: &[&str]) -> Command {
        let binary = std::env::var("ORACLE_CLTRACE").unwrap_or(CLTRACE.into());
        self.sandbox.command(&[&[binary.as_str()], args].concat())
    }

    /// A reader's exit status and JSON.
    pub fn read(&self, args: &[&str]) -> Result<(i32, Value)> {
        json_of(&mut self.cltrace(args))
    }
}

pub fn json_of(reader: &mut Command) -> Result<(i32, Value)> {
    let outcome = reader.args(["--json", TRACE]).outcome();
    let json = serde_json::from_slice(&outcome.0.stdout);
    Ok((outcome.status(), json.with_context(|| format!("a reader failed: {}", outcome.stderr()))?))
}
