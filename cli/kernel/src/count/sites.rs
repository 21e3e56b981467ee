//! What the counting pass knows of a kernel before it runs: the places that it counts, and the work at each.

use crate::syntax::Place;
use std::collections::{BTreeMap, BTreeSet};

/// A line of the kernel's source or of a header, as the user wrote it.
#[derive(Clone, Debug)]
pub struct Line {
    /// Lines sort by this.
    pub place: Place,
    /// As `FILE:LINE`.
    pub location: String,
    pub text: String,
}

/// A place whose executions the device counts.
#[derive(Clone, Debug)]
pub struct Site {
    /// A position in [`Counted::lines`](super::Counted::lines).
    pub line: usize,
    pub kind: SiteKind,
}

impl Site {
    pub fn access(&self) -> Option<&Access> {
        if let SiteKind::Access(access) = &self.kind { Some(access) } else { None }
    }

    pub fn branch(&self) -> Option<&Branch> {
        if let SiteKind::Block(branch) = &self.kind { branch.as_ref() } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum SiteKind {
    /// Code that a work-item runs from its start to its end. The body of a function has no branch.
    Block(Option<Branch>),
    Access(Access),
}

/// What decides whether a work-item runs a block. The block's site has the branch's line.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The site of the block that the work-item comes from.
    pub from: usize,
    pub condition: String,
    pub is_loop: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Local,
    /// A `constant` variable. What a `constant` pointer leads to counts as global memory.
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    /// A load and a store, as in `a[i] += x`.
    Update,
    Atomic,
}

impl Direction {
    pub fn reads(self) -> bool {
        self != Self::Store
    }

    pub fn writes(self) -> bool {
        self != Self::Load
    }
}

#[derive(Clone, Debug)]
pub struct Access {
    pub space: Space,
    pub direction: Direction,
    /// The bytes that it uses, from the address that the device reports.
    pub offset: u32,
    pub size: u32,
    /// What a compiler may assume of its first byte's address.
    pub alignment: u32,
    /// As `bodies[i].mass`.
    pub text: String,
    /// The array or the pointer that it goes through, as `bodies`.
    pub array: Option<String>,
    /// It is a field of a struct, or a part of a vector, of this size.
    pub within: Option<u32>,
    /// The length of a row, if it is an element of an array of arrays.
    pub row_length: Option<u64>,
    /// The function, if it is an atomic one.
    pub function: Option<String>,
    /// A compiler can see that all of a warp have the same address.
    pub is_uniform: bool,
}

/// The type that an operation works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Number {
    Half,
    Float,
    Double,
    Integer,
}

impl Number {
    pub const ALL: [Self; 4] = [Self::Half, Self::Float, Self::Double, Self::Integer];

    pub fn name(self) -> &'static str {
        ["half", "float", "double", "integer"][self as usize]
    }
}

/// A use of an image.
#[derive(Clone, Debug)]
pub struct ImageAccess {
    pub name: String,
    pub writes: bool,
}

/// What one work-item does on one line, each time that it runs one block.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// By [`Number`]. Each component of a vector counts, and a multiplication with an addition is two.
    pub operations: [u64; 4],
    /// The same, but a multiplication with an addition is one.
    pub instructions: [u64; 4],
    /// Calls of functions that take many instructions, such as `sin`. A division is `/`.
    pub functions: BTreeMap<(String, Number), u64>,
    pub statements: u64,
    pub barriers: u64,
    pub images: Vec<ImageAccess>,
    /// Constants of type `double` that turn a computation with floats into one with doubles.
    pub widening_constants: BTreeSet<String>,
    /// The operations and calls that those constants make double.
    pub widened_operations: u64,
    /// The private arrays that it indexes with a variable: each one's bytes, and whether the index would still
    /// vary if loops were unrolled.
    pub private_arrays: BTreeMap<String, (u64, bool)>,
}
