//! Requests that are no step of a script: single calls, builds and queries.

use super::protocol::{Reply, Request, Subject};
use super::runner::{CONFUSED, Runner};
use crate::program::recipe::Recipe;
use crate::script::{Data, Invocation, Script};
use anyhow::{Context, Result, bail};
use model::Object;

impl Runner {
    /// A failure of the following requests is attributed to the step at this position.
    pub(crate) fn enter_step(&mut self, position: usize) -> Result<()> {
        self.send(&Request::Step(position as u64))
    }

    /// Sends a call, and does not wait for it.
    pub(crate) fn post(&mut self, call: Invocation) -> Result<()> {
        self.send(&Request::Call(call))
    }

    /// Waits for all commands. Returns the nanoseconds of the latest launch, if the driver tells them.
    pub(crate) fn finish(&mut self) -> Result<Option<u64>> {
        self.send(&Request::Report(Vec::new()))?;
        Ok(self.report()?.1)
    }

    /// Makes a call that reads into room on the host, and returns the bytes.
    pub(crate) fn fetch(&mut self, read: Invocation) -> Result<Vec<u8>> {
        self.post(read)?;
        self.send(&Request::Report(vec![None]))?;
        self.report()?.0.pop().flatten().context(CONFUSED)
    }

    /// Returns why the device refuses the build, if it does.
    pub(crate) fn build(
        &mut self,
        program: Option<Object>,
        recipe: &Recipe,
    ) -> Result<Option<String>> {
        match self.ask(&Request::TryBuild(program, recipe.clone()))? {
            Reply::Refusal(refusal) => Ok(refusal),
            _ => bail!(CONFUSED),
        }
    }

    /// Returns why the driver refuses one of the calls, if it does.
    pub(crate) fn try_calls(&mut self, calls: Vec<Invocation>) -> Result<Option<String>> {
        match self.ask(&Request::TryCalls(calls))? {
            Reply::Refusal(refusal) => Ok(refusal),
            _ => bail!(CONFUSED),
        }
    }

    /// The bytes of each memory, unless they are the expected ones.
    pub(crate) fn read_unless<'a>(
        &mut self,
        script: &Script,
        memories: impl Iterator<Item = (Object, &'a Data)>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut expected = Vec::new();
        for (name, data) in memories {
            self.read(script, name)?;
            expected.push(Some(data.clone()));
        }
        self.ask_for_report(script, expected, &[])?;
        Ok(self.report()?.0)
    }

    fn answer(&mut self, request: &Request) -> Result<Option<Vec<u8>>> {
        match self.ask(request)? {
            Reply::Answer(answer) => Ok(answer.map(|it| it.into_vec())),
            _ => bail!(CONFUSED),
        }
    }

    /// None if the driver refuses the query.
    pub(crate) fn info(&mut self, subject: Subject, question: u32) -> Result<Option<Vec<u8>>> {
        self.answer(&Request::Info(subject, question))
    }

    pub(crate) fn binary(&mut self, program: Object) -> Result<Option<Vec<u8>>> {
        self.answer(&Request::Binary(program))
    }
}
