//! A pass that finds the binaries which any process of a trace took from its driver. One process may fill a
//! cache on disk that another reads, and processes are otherwise walked apart.

use super::merge::Merge;
use super::process_walker::{Annotated, ProcessWalker, Recorded};
use super::skim::{self, Skimming};
use crate::items::origins::{Origins, OtherProcesses};
use crate::values::objects::Objects;
use crate::{Process, Trace, TraceItem};
use anyhow::Result;
use collector::api::Type;
use collector::format::annotation::Annotation;
use collector::format::signature::Signature;
use collector::read::{Item, Skim};
use std::sync::Arc;

/// Whether a function has no part in making a program, or its context and devices.
fn is_irrelevant(function: &Signature) -> bool {
    !matches!(function.result, Some(Type::Program | Type::Context))
        && !function.params.iter().any(|it| matches!(it.ty, Type::Program | Type::Device))
}

fn of_process(process: &Arc<Process>, objects: Objects, skims: &Arc<[Skim]>) -> Result<Origins> {
    let skimming = Skimming { skims: skims.clone(), results: None };
    let mut merge = Merge::new(std::slice::from_ref(process), Some(skimming));
    // A trace without processes keeps this walk from starting another.
    let (mut walker, alone) = (ProcessWalker::new(process, objects, false), Trace::default());
    let ignore = &mut |_: TraceItem| Ok(());
    while let Some(cursor) = merge.advance() {
        match (cursor.item, &cursor.calls.annotation) {
            (Item::Call, _) => walker.take_call(Recorded::at(cursor), 0, &alone, ignore)?,
            (Item::Annotation(ticks), Annotation::QueryResult(_) | Annotation::Headers(_)) => {
                walker.take_annotation(Annotated::at(cursor, ticks), &alone, ignore)?
            }
            _ => {}
        }
    }
    Ok(walker.state.programs.origins)
}

impl OtherProcesses for Trace {
    /// None for a single process, and for a trace that is being followed. The first call makes the pass.
    fn origins(&self) -> Option<&Origins> {
        let pass = || {
            let skims = skim::choose(self, is_irrelevant);
            let all =
                self.by_table(Objects::new).map(|(it, objects)| of_process(it, objects, &skims));
            all.flatten().fold(Origins::default(), Origins::merge)
        };
        Some(self.origins.as_ref().filter(|_| self.processes.len() > 1)?.get_or_init(pass))
    }
}
