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
    /// The part of the trace that would hold its exit is missing.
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
    /// Its function has output parameters, whether or not the application passed them.
    has_outputs: bool,
    slots: Vec<Slot>,
    data: Vec<u8>,
}

/// A [`Field`] whose bytes lie in `data`, from one offset to another. The limit on a record's
/// length keeps those within 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Slot {
    Null,
    Value(u64),
    Unwritten,
    Unreadable(u64),
    Block(u32, u32),
    List(u32, u32),
}

impl Call {
    /// What was recorded for the parameter at this position.
    #[inline(always)]
    pub fn field(&self, position: usize) -> Field<'_> {
        let bytes = |start: u32, end: u32| &self.data[start as usize..end as usize];
        match self.slots.get(position) {
            None | Some(Slot::Null) => Field::Null,
            Some(&Slot::Value(value)) => Field::Value(value),
            Some(Slot::Unwritten) => Field::Unwritten,
            Some(&Slot::Unreadable(address)) => Field::Unreadable(address),
            Some(&Slot::Block(start, end)) => Field::Block(bytes(start, end)),
            Some(&Slot::List(start, end)) => Field::List(Blocks(bytes(start, end))),
        }
    }

    /// Becomes a copy of `other`, in the memory that it has. Returns the bytes of its arguments.
    #[inline]
    pub fn copy_from(&mut self, other: &Self) -> usize {
        let Self { mut stack, mut slots, mut data, .. } = std::mem::take(self);
        stack.clone_from(&other.stack);
        slots.clone_from(&other.slots);
        data.clone_from(&other.data);
        data.shrink_to(4096);
        *self = Self { stack, slots, data, ..*other };
        self.data.len()
    }

    /// Starts afresh from an entry, up to its time. None if it is malformed.
    #[inline(always)]
    pub(crate) fn take_entry(&mut self, signature: &Signature, input: &mut &[u8]) -> Option<()> {
        (self.ending, self.status, self.result) = (Ending::Never, None, None);
        self.has_outputs = false;
        self.slots.resize(signature.params.len(), Slot::Null);
        self.data.clear();
        self.caller = wire::take_uint(input)?;
        for (slot, param) in self.slots.iter_mut().zip(&signature.params) {
            match param.layout {
                Layout::Value => *slot = Slot::Value(wire::take_uint(input)?),
                Layout::Item | Layout::Array => keep(slot, take_block(input)?, &mut self.data),
                Layout::List => keep(slot, take_list(input)?, &mut self.data),
                Layout::OutItem | Layout::OutArray | Layout::ErrorCode => {
                    let given = wire::take_uint(input)? != NULL;
                    *slot = if given { Slot::Unwritten } else { Slot::Null };
                    self.has_outputs = true;
                }
            }
        }
        Some(())
    }

    /// Adds an exit to its entry, up to its time. None if it is malformed.
    #[inline(always)]
    pub(crate) fn take_exit(&mut self, signature: &Signature, input: &mut &[u8]) -> Option<()> {
        if signature.has_status {
            self.status = Some(wire::unzigzag(wire::take_uint(input)?));
        }
        if signature.result.is_some() {
            self.result = Some(wire::take_uint(input)?);
        }
        if !self.has_outputs {
            return Some(());
        }
        for (slot, param) in self.slots.iter_mut().zip(&signature.params) {
            match param.layout {
                Layout::OutItem | Layout::OutArray => match take_block(input)? {
                    Field::Null => {}
                    written => keep(slot, written, &mut self.data),
                },
                Layout::ErrorCode if *slot == Slot::Unwritten => {
                    *slot = Slot::Value(u64::from(self.status? as u32));
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Takes an exit whose entry is not there.
    #[cold]
    pub(crate) fn take_lone_exit(
        &mut self,
        signature: &Signature,
        input: &mut &[u8],
    ) -> Option<()> {
        self.slots.clear();
        self.slots.resize(signature.params.len(), Slot::Null);
        self.has_outputs = true;
        self.take_exit(signature, input)
    }
}

#[inline(always)]
fn keep(slot: &mut Slot, field: Field, data: &mut Vec<u8>) {
    let start = data.len() as u32;
    match field {
        Field::Null => *slot = Slot::Null,
        Field::Unwritten => *slot = Slot::Unwritten,
        Field::Value(value) => *slot = Slot::Value(value),
        Field::Unreadable(address) => *slot = Slot::Unreadable(address),
        Field::Block(bytes) => {
            wire::append(data, bytes);
            *slot = Slot::Block(start, data.len() as u32);
        }
        Field::List(Blocks(bytes)) => {
            data.extend_from_slice(bytes);
            *slot = Slot::List(start, data.len() as u32);
        }
    }
}

#[inline(always)]
pub(super) fn take_block<'a>(input: &mut &'a [u8]) -> Option<Field<'a>> {
    Some(match wire::take_uint(input)? {
        NULL => Field::Null,
        UNREADABLE => Field::Unreadable(wire::take_uint(input)?),
        length => Field::Block(wire::take_bytes(input, length - PRESENT)?),
    })
}

#[inline(always)]
fn take_list<'a>(input: &mut &'a [u8]) -> Option<Field<'a>> {
    Some(match wire::take_uint(input)? {
        NULL => Field::Null,
        UNREADABLE => Field::Unreadable(wire::take_uint(input)?),
        count => {
            let whole = *input;
            for _ in PRESENT..count {
                take_block(input)?;
            }
            Field::List(Blocks(&whole[..whole.len() - input.len()]))
        }
    })
}
