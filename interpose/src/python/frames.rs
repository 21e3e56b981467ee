//! Reads the calling thread's Python frames. Each pointer and each object's type is checked first.

use super::interpreter::Interpreter;
use super::layout::{self, Instruction, Layout};
use crate::arguments::memory::{self, PAGE};
use std::borrow::Cow;

/// The innermost frames are looked at.
const MAX_FRAMES: usize = 256;

/// From 3.14 on, the low bits of a frame's pointer to its code are flags.
const FLAGS: usize = 7;

/// It is valid until the call returns.
pub struct Frame<'a> {
    pub file: Cow<'a, str>,
    reader: Reader<'a>,
    address: usize,
    code: usize,
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    interpreter: &'a Interpreter,
    layout: &'a Layout,
}

fn word(object: usize, offset: usize) -> Option<usize> {
    memory::written(object.checked_add(offset)?, 8).map(|it| it as usize)
}

fn int(object: usize, offset: usize) -> Option<i32> {
    memory::written(object.checked_add(offset)?, 4).map(|it| it as i32)
}

impl<'a> Reader<'a> {
    fn bytes(self, address: usize, length: usize) -> Option<&'a [u8]> {
        let mut pages = address / PAGE..=address.checked_add(length)? / PAGE;
        // SAFETY: the pages are readable, and a frame keeps its code's immutable strings alive.
        pages.all(|page| memory::is_readable_by_driver(page * PAGE, 1)).then(|| unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length)
        })
    }

    /// The object in a field, if it has this type, with its length.
    fn field(self, object: usize, offset: usize, ty: usize) -> Option<(usize, usize)> {
        let field = word(object, offset).filter(|&it| word(it, layout::TYPE) == Some(ty))?;
        Some((field, word(field, layout::LENGTH)?))
    }

    fn text(self, object: usize, offset: usize) -> Option<Cow<'a, str>> {
        let (string, length) = self.field(object, offset, self.interpreter.string_type)?;
        let state = int(string, layout::STRING_STATE)? as usize;
        let (width, is_compact, is_ascii) = (state >> 2 & 7, state & 32 != 0, state & 64 != 0);
        (is_compact && [1, 2, 4].contains(&width)).then_some(())?;
        let start = string + self.layout.characters[usize::from(!is_ascii)];
        let bytes = self.bytes(start, length.checked_mul(width)?)?;
        if is_ascii {
            return str::from_utf8(bytes).ok().map(Cow::Borrowed);
        }
        let points = bytes
            .chunks(width)
            .map(|it| it.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte)));
        Some(points.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
    }

    /// None for the frames that the interpreter puts where C calls Python.
    fn frame(self, address: usize) -> Option<Frame<'a>> {
        let code = word(address, self.layout.code)? & !FLAGS;
        (word(code, layout::TYPE)? == self.interpreter.code_type).then_some(())?;
        let file = self.text(code, self.layout.file).filter(|it| it != "<shim>")?;
        Some(Frame { file, reader: self, address, code })
    }
}

impl Frame<'_> {
    pub fn function(&self) -> Option<Cow<'_, str>> {
        self.reader.text(self.code, self.reader.layout.name)
    }

    pub fn line(&self) -> Option<u32> {
        let Self { reader: reader @ Reader { interpreter, layout }, address, code, .. } = *self;
        let offset = match layout.instruction {
            Instruction::Index(at, unit) => usize::try_from(int(address, at)?).ok()? * unit,
            Instruction::Pointer(at) => word(address, at)?.checked_sub(code + layout.code_size)?,
        };
        let (table, length) = reader.field(code, layout.line_table, interpreter.bytes_type)?;
        let distance =
            layout.coding.distance(reader.bytes(table + layout::BYTES_DATA, length)?, offset)?;
        (i64::from(int(code, layout.first_line)?) + distance).try_into().ok()
    }
}

/// From the inside out.
pub fn of_this_thread<'a>(
    interpreter: &'a Interpreter,
    layout: &'a Layout,
) -> impl Iterator<Item = Frame<'a>> {
    let follow = |object: usize, offset: &usize| word(object, *offset).filter(|&it| it != 0);
    let first =
        interpreter.thread_state().and_then(|it| layout.to_frame.iter().try_fold(it, follow));
    let all = std::iter::successors(first, move |&frame| follow(frame, &layout.previous));
    all.take(MAX_FRAMES).filter_map(move |address| Reader { interpreter, layout }.frame(address))
}
