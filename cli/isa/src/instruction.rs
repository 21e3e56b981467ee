//! Instructions of any processor, sorted into the same kinds.

use crate::sources::Location;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What an instruction does. Memory has OpenCL's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Integer,
    /// Of single or half precision.
    Float,
    Double,
    Matrix,
    Conversion,
    Move,
    /// It runs once for a whole warp or wavefront.
    Scalar,
    Global,
    Local,
    /// It reads or writes the stack: a spilled register, or a private array that is not in registers.
    Private,
    /// It reads constant memory or the kernel's arguments.
    Constant,
    Image,
    /// A CPU's load or store, which has no address space.
    Memory,
    Atomic,
    Barrier,
    Branch,
    /// Waits, fences and padding.
    Other,
}

impl Kind {
    /// Its key in JSON, and its name in text.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Integer => ("integer", "integer"),
            Self::Float => ("float", "float"),
            Self::Double => ("double", "double"),
            Self::Matrix => ("matrix", "matrix"),
            Self::Conversion => ("conversion", "conversion"),
            Self::Move => ("move", "move"),
            Self::Scalar => ("scalar", "scalar"),
            Self::Global => ("global_memory", "global memory"),
            Self::Local => ("local_memory", "local memory"),
            Self::Private => ("private_memory", "private memory"),
            Self::Constant => ("constant_memory", "constant memory"),
            Self::Image => ("image", "image"),
            Self::Memory => ("memory", "memory"),
            Self::Atomic => ("atomic", "atomic"),
            Self::Barrier => ("barrier", "barrier"),
            Self::Branch => ("branch", "branch"),
            Self::Other => ("other", "other"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    /// The names by which branches and calls lead here.
    pub labels: Vec<String>,
    pub text: String,
    pub kind: Kind,
    pub location: Option<Location>,
}

/// How many instructions there are of each kind, the most frequent first.
pub fn mix<'a>(instructions: impl IntoIterator<Item = &'a Instruction>) -> Vec<(Kind, u64)> {
    let mut counts = BTreeMap::new();
    instructions.into_iter().for_each(|it| *counts.entry(it.kind).or_insert(0) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

pub fn starts_with_any(word: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.starts_with(prefix))
}

pub fn contains_any(word: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| word.contains(part))
}

/// The names and numbers in an instruction.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !"_$.".contains(it)).filter(|it| !it.is_empty())
}

/// Collects the functions of an assembly file, while a parser reads it line by line.
#[derive(Default)]
pub struct Functions {
    all: Vec<(String, Vec<Instruction>)>,
    labels: Vec<String>,
    /// That of the instructions which follow.
    pub location: Option<Location>,
}

impl Functions {
    pub fn begin(&mut self, name: &str) {
        self.all.push((name.into(), Vec::new()));
        (self.labels, self.location) = (Vec::new(), None);
    }

    pub fn label(&mut self, name: &str) {
        self.labels.push(name.into());
    }

    pub fn push(&mut self, text: &str, kind: Kind) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (labels, location) = (std::mem::take(&mut self.labels), self.location.clone());
        if let Some((_, instructions)) = self.all.last_mut() {
            instructions.push(Instruction { labels, text, kind, location });
        }
    }

    /// Whether the next instruction has this label.
    pub fn is_at(&self, label: &str) -> bool {
        self.labels.iter().any(|it| it == label)
    }

    pub fn last_mut(&mut self) -> Option<&mut Instruction> {
        self.all.last_mut()?.1.last_mut()
    }

    /// The instructions of a function, and then of all that it calls. Only labels in use are kept.
    pub fn reached_from(self, name: &str) -> Option<Vec<Instruction>> {
        let mut unreached: FxHashMap<_, _> = self.all.into_iter().collect();
        let (mut reached, mut position) = (unreached.remove(name)?, 0);
        while let Some(instruction) = reached.get(position) {
            let operands = words(&instruction.text).skip(1);
            let callees: Vec<_> = operands.filter_map(|it| unreached.remove_entry(it)).collect();
            for (name, mut body) in callees {
                body.iter_mut().take(1).for_each(|first| first.labels.insert(0, name.clone()));
                reached.extend(body);
            }
            position += 1;
        }
        let operands =
            reached.iter().filter(|it| it.kind == Kind::Branch || it.text.contains(['@', '<']));
        let used: rustc_hash::FxHashSet<String> =
            operands.flat_map(|it| words(&it.text)).map(String::from).collect();
        reached.iter_mut().for_each(|it| it.labels.retain(|label| used.contains(label)));
        Some(reached)
    }
}
