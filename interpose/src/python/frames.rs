//! Reads the calling thread's Python frames. Each pointer and each object's type is checked first.

use super::interpreter::Interpreter;
use super::layout::{self, Instruction, Layout};
use super::line_table::Position;
use super::memo::Inputs;
use crate::memory::{self, PAGE};
use twox_hash::XxHash3_64;

/// The innermost frames are looked at.
const MAX_FRAMES: usize = 256;

/// From 3.14 on, the low bits of a frame's pointer to its code are flags.
const FLAGS: usize = 7;

/// The files of the frames that the interpreter makes for itself: 3.12's where C calls Python, and
/// from 3.13 on the one that checks a constructor's result.
const SHIMS: [&[u8]; 2] = [b"<shim>", b"__init__"];

/// What a string or a bytes object has in the place of its hash until Python has needed that.
const NO_HASH: usize = usize::MAX;

/// The characters of a string of Python's, each of `width` bytes.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    bytes: &'a [u8],
    width: usize,
}

/// It is valid until the call returns.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub file: Text<'a>,
    reader: Reader<'a>,
    address: usize,
    code: usize,
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub interpreter: &'a Interpreter,
    pub layout: &'a Layout,
    /// If present, it collects all the memory that a result depends on.
    pub inputs: Option<&'a Inputs>,
}

/// Reads a word without adding it to the inputs.
fn peek(object: usize, offset: usize) -> Option<usize> {
    memory::written(object.checked_add(offset)?, 8).map(|it| it as usize)
}

impl Text<'_> {
    pub fn hash(self) -> u64 {
        XxHash3_64::oneshot(self.bytes).wrapping_add(self.width as u64)
    }

    pub fn decode(self) -> String {
        let point = |bytes: &[u8]| bytes.iter().rfold(0, |all, &it| all << 8 | u32::from(it));
        let points = self.bytes.chunks(self.width).map(point);
        points.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}

impl<'a> Reader<'a> {
    fn word(self, object: usize, offset: usize) -> Option<usize> {
        let value = peek(object, offset)?;
        self.inputs.inspect(|it| it.add_word(object + offset, value));
        Some(value)
    }

    fn int(self, object: usize, offset: usize) -> Option<i32> {
        self.word(object, offset & !7).map(|word| (word >> (offset % 8 * 8)) as i32)
    }

    /// Only an unusual type is among the inputs. The usual one is confirmed by the object's contents.
    fn has_type(self, object: usize, ty: usize) -> bool {
        peek(object, layout::TYPE) == Some(ty) || self.word(object, layout::TYPE) == Some(ty)
    }

    /// The object in a field, if it has this type, with its length.
    fn field(self, object: usize, offset: usize, ty: usize) -> Option<(usize, usize)> {
        let field = self.word(object, offset).filter(|&it| self.has_type(it, ty))?;
        Some((field, peek(field, layout::LENGTH)?))
    }

    /// The contents of a string or a bytes object. Its hash stands for them among the inputs, if it has
    /// one. Otherwise they count themselves, after the fields in `shape`, which say where they are.
    fn contents(
        self,
        object: usize,
        shape: &[usize],
        at: usize,
        length: usize,
    ) -> Option<&'a [u8]> {
        let address = object + at;
        let mut pages = address / PAGE..=address.checked_add(length)? / PAGE;
        pages.all(|page| memory::is_readable_by_driver(page * PAGE, 1)).then_some(())?;
        // SAFETY: the pages are readable, and a frame keeps its code's immutable strings alive.
        let bytes = unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length)
        };
        if let Some(inputs) = self.inputs {
            match peek(object, layout::HASH)? {
                NO_HASH => {
                    shape.iter().try_for_each(|&field| self.word(object, field).map(drop))?;
                    inputs.add_bytes(bytes);
                }
                hash => inputs.add_word(object + layout::HASH, hash),
            }
        }
        Some(bytes)
    }

    fn text(self, object: usize, offset: usize) -> Option<Text<'a>> {
        let (string, length) = self.field(object, offset, self.interpreter.string_type)?;
        let state = peek(string, layout::STRING_STATE)?;
        let (width, is_compact, is_ascii) = (state >> 2 & 7, state & 32 != 0, state & 64 != 0);
        (is_compact && [1, 2, 4].contains(&width)).then_some(())?;
        let start = self.layout.characters[usize::from(!is_ascii)];
        let shape = [layout::LENGTH, layout::STRING_STATE];
        Some(Text {
            bytes: self.contents(string, &shape, start, length.checked_mul(width)?)?,
            width,
        })
    }

    /// None for the interpreter's own frames.
    fn frame(self, address: usize) -> Option<Frame<'a>> {
        let code = self.word(address, self.layout.code)? & !FLAGS;
        self.has_type(code, self.interpreter.code_type).then_some(())?;
        let file = self.text(code, self.layout.file).filter(|it| !SHIMS.contains(&it.bytes))?;
        Some(Frame { file, reader: self, address, code })
    }

    /// From the inside out.
    pub fn frames(self, thread_state: Option<usize>) -> impl Iterator<Item = Frame<'a>> {
        let follow = move |object, offset: &usize| self.word(object, *offset).filter(|&it| it != 0);
        let first = thread_state.and_then(|it| self.layout.to_frame.iter().try_fold(it, follow));
        let all = std::iter::successors(first, move |&frame| follow(frame, &self.layout.previous));
        all.take(MAX_FRAMES).filter_map(move |address| self.frame(address))
    }
}

impl Frame<'_> {
    pub fn function(&self) -> Option<Text<'_>> {
        self.reader.text(self.code, self.reader.layout.name)
    }

    pub fn position(&self) -> Option<Position<'_>> {
        let Self { reader: reader @ Reader { interpreter, layout, .. }, address, code, .. } = *self;
        let offset = match layout.instruction {
            Instruction::Index(at, unit) => usize::try_from(reader.int(address, at)?).ok()? * unit,
            Instruction::Pointer(at) => {
                reader.word(address, at)?.checked_sub(code + layout.code_size)?
            }
        };
        let (table, length) = reader.field(code, layout.line_table, interpreter.bytes_type)?;
        let table = reader.contents(table, &[layout::LENGTH], layout::BYTES_DATA, length)?;
        let first_line = reader.int(code, layout.first_line)?;
        Some(Position { coding: layout.coding, table, first_line, offset })
    }
}
