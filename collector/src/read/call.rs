//! One call as it was recorded: decodes its entry and its exit by the function's signature.

use crate::format::record::{NULL, PRESENT, UNREADABLE};
use crate::format::signature::{Layout, Signature};
use crate::format::{Ticks, wire};

/// How a call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// It returned at this time.
    Returned(Ticks),
    /// It had not returned when the recording ended.
    #[default]
    Never,
    /// The part of the trace that would say is missing.
    Lost,
}

/// What was recorded for one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field<'a> {
    /// A null pointer.
    Null,
    /// A number, a handle or an address.
    Value(u64),
    /// An output that was given but not written.
    Unwritten,
    /// A pointer to memory that could not be read for the stated length.
    Unreadable(u64),
    /// The memory that it pointed to.
    Block(&'a [u8]),
    /// An array of pointers, and what each pointed to.
    List(Blocks<'a>),
}

/// The blocks of a [`Field::List`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocks<'a>(&'a [u8]);

impl<'a> Iterator for Blocks<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        take_block(&mut self.0)
    }
}

/// A call. Readers decode one after another into the same value, to spare allocations.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The function's position in the process's table.
    pub function: usize,
    /// The address that it returned to.
    pub caller: u64,
    /// When it began.
    pub start: Ticks,
    /// How it ended.
    pub ending: Ending,
    /// Its error code, if it has one and returned.
    pub status: Option<i32>,
    /// The handle or address that it returned, if it has one and returned.
    pub result: Option<u64>,
    /// No call follows it in its stream, if it never returned.
    pub is_last: bool,
    /// The return addresses beyond `caller`, if they were recorded.
    pub stack: Vec<u64>,
    /// A hash of the bytes that it moved, if one was recorded.
    pub digest: Option<u64>,
    slots: Vec<Slot>,
    data: Vec<u8>,
}

/// A [`Field`] whose bytes lie in `data`.
#[derive(Clone, Copy, Debug)]
enum Slot {
    Plain(Field<'static>),
    Block(usize, usize),
    List(usize, usize),
}

impl Call {
    /// What was recorded for the parameter at this position.
    pub fn field(&self, position: usize) -> Field<'_> {
        match self.slots.get(position) {
            None => Field::Null,
            Some(&Slot::Plain(field)) => field,
            Some(&Slot::Block(start, end)) => Field::Block(&self.data[start..end]),
            Some(&Slot::List(start, end)) => Field::List(Blocks(&self.data[start..end])),
        }
    }

    /// Starts afresh from an entry, up to its time. None if it is malformed.
    pub(crate) fn take_entry(&mut self, signature: &Signature, input: &mut &[u8]) -> Option<()> {
        (self.ending, self.status, self.result) = (Ending::Never, None, None);
        self.slots.clear();
        self.data.clear();
        self.caller = wire::take_uint(input)?;
        for param in &signature.params {
            let slot = match param.layout {
                Layout::Value => Slot::Plain(Field::Value(wire::take_uint(input)?)),
                Layout::Item | Layout::Array => self.keep(take_block(input)?),
                Layout::List => self.keep(take_list(input)?),
                Layout::OutItem | Layout::OutArray | Layout::ErrorCode => {
                    let given = wire::take_uint(input)? != NULL;
                    Slot::Plain(if given { Field::Unwritten } else { Field::Null })
                }
            };
            self.slots.push(slot);
        }
        Some(())
    }

    /// Adds an exit, up to its time. None if it is malformed.
    pub(crate) fn take_exit(&mut self, signature: &Signature, input: &mut &[u8]) -> Option<()> {
        if signature.has_status {
            self.status = Some(wire::unzigzag(wire::take_uint(input)?));
        }
        if signature.result.is_some() {
            self.result = Some(wire::take_uint(input)?);
        }
        for (position, param) in signature.params.iter().enumerate() {
            let written = match param.layout {
                Layout::OutItem | Layout::OutArray => take_block(input)?,
                Layout::ErrorCode if self.field(position) == Field::Unwritten => {
                    Field::Value(u64::from(self.status? as u32))
                }
                _ => continue,
            };
            if written != Field::Null && position < self.slots.len() {
                self.slots[position] = self.keep(written);
            }
        }
        Some(())
    }

    #[inline]
    fn keep(&mut self, field: Field) -> Slot {
        let start = self.data.len();
        match field {
            Field::Null => Slot::Plain(Field::Null),
            Field::Unwritten => Slot::Plain(Field::Unwritten),
            Field::Value(value) => Slot::Plain(Field::Value(value)),
            Field::Unreadable(address) => Slot::Plain(Field::Unreadable(address)),
            Field::Block(bytes) => {
                self.data.extend_from_slice(bytes);
                Slot::Block(start, self.data.len())
            }
            Field::List(Blocks(bytes)) => {
                self.data.extend_from_slice(bytes);
                Slot::List(start, self.data.len())
            }
        }
    }
}

#[inline]
fn take_block<'a>(input: &mut &'a [u8]) -> Option<Field<'a>> {
    Some(match wire::take_uint(input)? {
        NULL => Field::Null,
        UNREADABLE => Field::Unreadable(wire::take_uint(input)?),
        length => Field::Block(wire::take_bytes(input, length - PRESENT)?),
    })
}

fn take_list<'a>(input: &mut &'a [u8]) -> Option<Field<'a>> {
    Some(match wire::take_uint(input)? {
        NULL => Field::Null,
        UNREADABLE => Field::Unreadable(wire::take_uint(input)?),
        count => {
            let whole = *input;
            (0..count - PRESENT).try_for_each(|_| take_block(input).map(drop))?;
            Field::List(Blocks(&whole[..whole.len() - input.len()]))
        }
    })
}
