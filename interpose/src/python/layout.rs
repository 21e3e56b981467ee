//! Where each release of CPython keeps the fields that are read, on a 64-bit machine. The numbers
//! are the offsets that its headers give.

use super::interpreter::Interpreter;
use super::line_table::Coding;
use crate::memory;

/// Of every object: its type. Of bytes and strings: their length and their hash.
pub const TYPE: usize = 8;
pub const LENGTH: usize = 16;
pub const HASH: usize = 24;
pub const BYTES_DATA: usize = 32;
pub const STRING_STATE: usize = 32;
const TYPE_BASIC_SIZE: usize = 32;

/// How a frame tells its instruction.
#[derive(Clone, Copy)]
pub enum Instruction {
    /// An int at this offset, which counts in so many bytes.
    Index(usize, usize),
    /// A pointer at this offset, to the instructions that follow the code object's fixed part.
    Pointer(usize),
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// The pointers that lead from a thread state to its innermost frame.
    pub to_frame: &'static [usize],
    /// Of a frame.
    pub previous: usize,
    pub code: usize,
    pub instruction: Instruction,
    /// Of a code object.
    pub code_size: usize,
    pub first_line: usize,
    pub file: usize,
    pub name: usize,
    pub line_table: usize,
    pub coding: Coding,
    /// Where the characters of a string begin, if they are ASCII and if not.
    pub characters: [usize; 2],
}

const V9: Layout = Layout {
    to_frame: &[24],
    previous: 24,
    code: 32,
    instruction: Instruction::Index(104, 1),
    code_size: 176,
    first_line: 40,
    file: 104,
    name: 112,
    line_table: 120,
    coding: Coding::Starts,
    characters: [48, 72],
};
const V10: Layout = Layout { instruction: Instruction::Index(96, 2), coding: Coding::Ranges, ..V9 };
const V11: Layout = Layout {
    to_frame: &[56, 8],
    previous: 48,
    instruction: Instruction::Pointer(56),
    code_size: 184,
    first_line: 72,
    file: 112,
    name: 120,
    line_table: 136,
    coding: Coding::Locations,
    ..V9
};
const V12: Layout = Layout {
    to_frame: &[56, 0],
    previous: 8,
    code: 0,
    code_size: 192,
    first_line: 68,
    characters: [40, 56],
    ..V11
};
const V13: Layout = Layout { to_frame: &[72], code_size: 200, ..V12 };
const V14: Layout = Layout { code_size: 208, ..V13 };
const V15: Layout = V14;

static FROM_3_9: [Layout; 7] = [V9, V10, V11, V12, V13, V14, V15];

impl Layout {
    /// A build without the GIL, or one that traces references, has larger objects, and is
    /// recognised by their size.
    pub fn of(interpreter: &Interpreter) -> Option<&'static Self> {
        let layout = FROM_3_9.get(usize::from(interpreter.minor?).checked_sub(9)?)?;
        let size = memory::number(interpreter.code_type + TYPE_BASIC_SIZE, 8)?;
        (size == layout.code_size as u64).then_some(layout)
    }
}
