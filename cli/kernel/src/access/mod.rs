//! Works out from a kernel's source whether it reads or writes the memory behind each parameter, and which
//! part of that memory.

mod control;
mod footprint;
mod pointers;
mod polynomial;
#[cfg(test)]
mod tests;
mod walk;

use crate::syntax::{FunctionId, Program, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use walk::Walk;

pub use footprint::{AccessedExtent, Coverage, Footprint, LaunchGeometry};

/// How a kernel accesses some memory. Later variants take precedence when accesses are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Unused,
    Reads,
    /// It uses the memory with atomic functions only.
    Atomic,
    #[default]
    Unknown,
    Writes,
}

impl Access {
    /// The combined access of a function that makes all of these accesses.
    fn of_all(all: impl Iterator<Item = Self> + Clone) -> Self {
        match all.clone().max().unwrap_or(Self::Unused) {
            Self::Atomic if all.into_iter().any(|it| it == Self::Reads) => Self::Writes,
            most => most,
        }
    }

    /// The access of code that makes one of these two.
    pub(crate) fn or(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (least, most) if least == most => most,
            (Self::Unused, most @ (Self::Reads | Self::Atomic)) => most,
            _ => Self::Unknown,
        }
    }

    /// If it is unknown, what the qualifiers of the parameter's type promise.
    pub(crate) fn or_promised(self, ty: &str) -> Self {
        if self == Self::Unknown { of_type(ty) } else { self }
    }
}

/// A kernel's parameter, as its source declares and uses it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    /// The type, with typedefs resolved. Empty if it is unknown.
    pub ty: String,
    pub access: Access,
    /// None if the source does not show which part of the memory is used.
    pub footprint: Option<Arc<Footprint>>,
    /// That of a value, or of the structs or vectors of three in an array.
    pub layout: Option<Arc<Layout>>,
    /// The scalar types as which its memory is accessed. None stands for any other type.
    pub used_as: BTreeSet<Option<Scalar>>,
}

/// How the kernel's compiler lays a type out.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub name: String,
    pub size: u64,
    /// It is what the parameter points to.
    pub is_element: bool,
    /// The scalar type and the number of components of a scalar or a vector.
    pub numbers: Option<(Scalar, u8)>,
    /// A struct's fields, with their offsets.
    pub fields: Vec<(Arc<str>, u64)>,
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let fields: Vec<_> =
            self.fields.iter().map(|(name, at)| format!("`{name}` at byte {at}")).collect();
        write!(out, "in the kernel, {} has {}", self.name, fields.join(", "))
    }
}

/// What a parameter's qualifiers promise.
pub fn of_type(ty: &str) -> Access {
    let pointee = ty.split('*').next().unwrap_or(ty);
    let has = |words: &[&str]| {
        pointee.split(' ').any(|word| words.contains(&word.trim_start_matches('_')))
    };
    match () {
        _ if has(&["write_only"]) => Access::Writes,
        _ if has(&["read_write", "pipe"]) => Access::Unknown,
        _ if !ty.contains('*') && !ty.contains("image") => Access::Unknown,
        _ if !ty.contains('*') || has(&["const", "constant"]) => Access::Reads,
        _ => Access::Unknown,
    }
}

/// What a function does with the memory behind a parameter.
#[derive(Clone, Default)]
pub(crate) struct Uses {
    pub access: Access,
    /// As [`Declared::used_as`].
    pub types: BTreeSet<Option<Scalar>>,
    /// A pointer to structs or vectors is cast to another type.
    pub is_cast: bool,
}

/// Analyses the functions of a program that get a kernel's pointers, each once.
pub(crate) struct Analysis<'a> {
    program: &'a Program,
    known: FxHashMap<FunctionId, Vec<Uses>>,
}

impl<'a> Analysis<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, known: FxHashMap::default() }
    }

    /// For each parameter.
    pub fn of_kernel(&mut self, kernel: FunctionId) -> Vec<(Uses, Option<Footprint>)> {
        let (program, mut pending, mut begun) = (self.program, vec![kernel], FxHashSet::default());
        loop {
            let function = pending[pending.len() - 1];
            let Walk { uses, subscripts, missing, .. } =
                Walk::through(program, function, &self.known);
            begun.insert(function);
            // A function that has been begun is missing only if it calls itself, and then stays unknown.
            let missing: BTreeSet<_> =
                missing.into_iter().filter(|it| !begun.contains(it)).collect();
            if !missing.is_empty() {
                pending.extend(missing);
            } else if pending.len() > 1 {
                self.known.insert(function, uses);
                while pending.len() > 1
                    && pending.pop_if(|it| self.known.contains_key(it)).is_some()
                {}
            } else {
                let ty = |index: usize| &program[program[kernel].parameters[index]].ty;
                let is_signed = |index| ty(index).as_numbers().is_none_or(|it| !it.0.is_unsigned());
                let footprints = subscripts.into_iter().enumerate().map(|(index, all)| {
                    ty(index).as_numbers().is_none().then(|| Footprint::new(all, is_signed))
                });
                return uses.into_iter().zip(footprints).collect();
            }
        }
    }
}
