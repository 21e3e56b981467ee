//! Tells whether a rewritten kernel has computed what the unchanged one does.
//!
//! Logging keeps a compiler from some optimisations across statements, and changes the order in which
//! work-items run.

use super::Debuggee;
use super::runs::Log;
use crate::numbers::compare::{Comparison, Tolerance};
use crate::session::Run;
use anyhow::Result;
use collector::format::capture::Side;
use std::io::{Read, Seek};
use terminal::units;

impl Debuggee {
    fn run_unchanged(&mut self) -> Result<Vec<Vec<u8>>> {
        let kernel = self.session.original()?;
        self.session.run(kernel, &Run::default())?;
        self.session.outputs()
    }

    /// What the unchanged kernel leaves in each region.
    pub fn plain_outputs(&mut self) -> Result<&[Vec<u8>]> {
        anyhow::ensure!(
            self.restraints == Default::default(),
            "the unchanged kernel does not get to its end"
        );
        let outputs = self.plain_outputs.take().map_or_else(|| self.run_unchanged(), Ok)?;
        Ok(self.plain_outputs.insert(outputs))
    }

    /// The first region in which two runs have left other numbers.
    fn first_difference(&self, one: &[Vec<u8>], other: &[Vec<u8>]) -> Option<Comparison> {
        let each =
            self.slice().regions.iter().zip(self.slice().elements(&[])).zip(one.iter().zip(other));
        let differing = each.filter(|(_, (one, other))| one != other);
        let mut compared = differing.map(|((region, element), (one, other))| {
            Comparison::of(region.title.clone(), element, [one, other], Tolerance::EXACT)
        });
        compared.find(|it| it.differing > 0)
    }

    /// Notes if the latest run, whose log this is, has not left what the unchanged kernel leaves.
    pub(super) fn check_outputs(&mut self, log: &Log) -> Result<()> {
        for overrun in self.session.overruns()? {
            self.note(format!("the kernel {overrun}"));
        }
        if log.was_cut || self.restraints.checks_bounds {
            return Ok(());
        }
        let (outputs, slice) = (self.session.outputs()?, self.slice());
        let mut captured = slice.regions.iter().zip(&outputs);
        let is_known = slice.lack(Side::After).is_none() && slice.script.edits.is_empty();
        if is_known
            && captured.all(|(region, bytes)| region.contents[Side::After as usize].matches(bytes))
        {
            return Ok(());
        }
        let plain = match self.plain_outputs.take().map_or_else(|| self.run_unchanged(), Ok) {
            Ok(plain) => plain,
            Err(error) => {
                self.note(format!(
                    "this run cannot be compared with the unchanged kernel's: {error:#}"
                ));
                return Ok(());
            }
        };
        if let Some(found) = self.first_difference(&plain, &outputs) {
            let varies = self
                .run_unchanged()
                .is_ok_and(|again| self.first_difference(&plain, &again).is_some());
            let cause = match varies {
                true => "those also differ from run to run, so the kernel is nondeterministic",
                false => {
                    "a compiler may fuse operations across statements, or the work-items may race"
                }
            };
            let (differing, count) = (units::count(found.differing), units::count(found.count));
            let amount = found
                .is_type_known
                .then(|| format!(", by at most {:.3e}", found.largest_difference));
            self.note(format!(
                "this run's outputs are not the unchanged kernel's: in {}, {differing} of {count} of {} differ{}; {cause}",
                found.memory,
                found.r#type,
                amount.unwrap_or_default()
            ));
        }
        self.plain_outputs = Some(plain);
        Ok(())
    }

    /// What all work-items printed in the first run.
    pub fn printed(&self) -> Result<Vec<u8>> {
        let (mut file, mut text) = (&*self.printed, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut text)?;
        Ok(text)
    }
}
