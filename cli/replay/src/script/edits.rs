//! The pass that gives a script another source, other build options or another local size.

use super::{Op, Script, kernels};
use crate::program::recipe::{self, ProgramEdit};
use anyhow::{Result, ensure};
use collector::selector::Selector;
use model::Program;
use std::path::PathBuf;
use std::sync::Arc;
use terminal::units;

#[derive(Default)]
pub struct Edits {
    /// A file and its text.
    pub source: Option<(PathBuf, Vec<u8>)>,
    pub options: Option<Vec<u8>>,
    /// An empty size leaves the choice to the driver.
    pub local: Option<Vec<u64>>,
}

/// The kernels that `wanted` names, each with its program. Command buffers have kernels but no launches.
fn programs<'a>(
    script: &'a Script,
    wanted: Option<&'a Selector>,
) -> impl Iterator<Item = (&'a Arc<str>, &'a Program)> {
    let launched = script.launches().map(|launch| (&launch.name, launch.ordinal, &launch.kernel));
    let others = script.kernels.values().filter_map(|it| Some((it.name.as_ref()?, 0, it)));
    (launched.chain(others))
        .filter(move |(name, ordinal, _)| wanted.is_none_or(|it| it.matches(name, *ordinal)))
        .filter_map(|(name, _, kernel)| Some((name, kernel.program.as_deref()?)))
}

impl Edits {
    pub fn changes_program(&self) -> bool {
        self.source.is_some() || self.options.is_some()
    }

    /// The local size goes to the wanted launches, or to all. The source and the options go to the
    /// programs of those launches, and so to every kernel in them. Steps keep their positions.
    pub fn apply(&self, mut script: Script, wanted: Option<&Selector>) -> Result<Script> {
        let mut edits = script.edits.clone();
        for (kernel, program) in programs(&script, wanted).filter(|_| self.changes_program()) {
            edits.entry((program.object, program.builds)).or_insert_with(|| {
                let (source, options) = (self.source.clone(), self.options.clone());
                Arc::new(ProgramEdit { kernel: Some(kernel.clone()), source, options })
            });
        }
        script.edits = edits;
        let Some(local) = &self.local else { return Ok(script) };
        for step in &mut script.steps {
            if let Op::Checked(step) = &mut step.op
                && let Some(launch) = &mut step.launch
                && wanted.is_none_or(|it| it.matches(&launch.name, launch.ordinal))
            {
                ensure!(
                    local.is_empty() || local.len() == launch.sizes[1].len(),
                    "--local needs as many numbers as its global size, {}",
                    units::sizes(&launch.sizes[1])
                );
                launch.sizes[2].clone_from(local);
                step.calls = vec![kernels::enqueue(launch)];
            }
        }
        Ok(script)
    }

    /// Edits the scripts of a whole run. It refuses edits that fit no launch, and one source for
    /// programs that had different ones.
    pub fn apply_to_run(
        &self,
        scripts: Vec<Script>,
        wanted: Option<&Selector>,
    ) -> Result<Vec<Script>> {
        let all = || scripts.iter().flat_map(|script| programs(script, wanted));
        if let Some(wanted) = wanted {
            ensure!(all().next().is_some(), "the run has no launch {wanted}");
        }
        let mut sources = all().filter(|_| self.source.is_some()).map(|(kernel, program)| {
            (kernel, recipe::parts(program, Some(kernel))[0].code.digest())
        });
        if let Some((first, digest)) = sources.next()
            && let Some((other, _)) = sources.find(|it| it.1 != digest)
        {
            let [first, other] = [first, other].map(|it| collector::kernel_name::short(it));
            anyhow::bail!(
                "--source replaces one source, but launches of `{first}` and `{other}` have different ones; choose with --launch KERNEL[:N]"
            );
        }
        drop(sources);
        scripts.into_iter().map(|script| self.apply(script, wanted)).collect()
    }
}
