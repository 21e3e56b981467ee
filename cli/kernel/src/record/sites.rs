//! What the entries of a log mean. Each names the site in the rewritten kernel that made it.

use super::log::Entry;
use super::{ObjectId, StopId};
use crate::syntax::{FunctionId, Place, Type, TypeKind, VariableId};
use std::ops::Range;

#[derive(Clone, Debug)]
pub enum Site {
    Enter(FunctionId),
    Stop(StopId),
    /// A variable begins to live, without a value.
    Declare(VariableId),
    /// Where the next value is stored, or is read from.
    Address(Access),
    Pixel,
    /// A function that cannot be followed has got this pointer.
    Clobber,
    /// A condition is met. The values of some variables follow.
    Met,
    /// A loop has reached its limit, so nothing after this is what the kernel does.
    Cut,
    Value(ValueSite),
}

#[derive(Clone, Debug)]
pub struct Access {
    pub function: FunctionId,
    /// Those that are used, counted from the address.
    pub bytes: Range<u64>,
    pub is_write: bool,
    /// The address may be in a variable outside functions, which is no object.
    pub may_be_foreign: bool,
}

#[derive(Clone, Debug)]
pub struct ValueSite {
    pub role: Role,
    pub ty: Type,
    pub size: usize,
    pub function: FunctionId,
    pub place: Place,
    /// For a result: its expression, and the sites of the results that this is computed from.
    pub text: String,
    pub operands: Vec<usize>,
}

/// `lanes` are the components of the vector that a swizzle selects. Without a swizzle there are none.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Variable {
        id: VariableId,
        offset: u64,
        lanes: Vec<u8>,
    },
    /// It is stored at the latest address.
    Stored {
        lanes: Vec<u8>,
    },
    /// It was read from the latest address, which other work-items may write.
    Loaded {
        lanes: Vec<u8>,
    },
    Returned,
    /// The value of an expression. A shared one depends on other work-items too.
    Result {
        is_shared: bool,
    },
    /// The answer to the query with this index.
    Answer(usize),
}

/// Without an object, the offset is the address itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pointer {
    pub object: Option<ObjectId>,
    pub offset: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    /// As the type lays them out. Those of a pointer are its offset.
    pub bytes: Vec<u8>,
    /// What a pointer leads to.
    pub object: Option<ObjectId>,
}

pub enum Event<'a> {
    /// With the depth of calls, which is 1 in the kernel.
    Enter(FunctionId, usize),
    Stop(StopId),
    Declare(VariableId),
    Access(&'a Access, Pointer),
    Clobber(Pointer),
    /// With the number of the visit.
    Met(u64),
    Cut,
    /// With the index of its site, and the latest address.
    Value(usize, &'a ValueSite, Value, Pointer),
}

/// Joins entries into events. A value may begin on one page of a log and end on the next.
#[derive(Clone, Default)]
pub struct Decoder {
    address: Pointer,
    bytes: Vec<u8>,
}

impl ValueSite {
    /// The bytes in each of its entries, and their number.
    fn entries(&self) -> (usize, usize) {
        match self.ty.as_numbers().filter(|it| it.0.size() <= 8) {
            Some((scalar, lanes)) => (scalar.size() as usize, lanes.into()),
            None => (8, self.size.div_ceil(8)),
        }
    }
}

impl Decoder {
    /// None until an event is complete, and for an entry that no site has made.
    pub fn take<'a>(&mut self, sites: &'a [Site], entry: Entry) -> Option<Event<'a>> {
        let object = Some(ObjectId(entry.detail)).filter(|it| it.0 != 0);
        let pointer = Pointer { object, offset: entry.bits as i64 };
        Some(match sites.get(entry.site())? {
            Site::Enter(function) => Event::Enter(*function, entry.detail as usize),
            Site::Stop(stop) => Event::Stop(*stop),
            Site::Declare(variable) => Event::Declare(*variable),
            Site::Clobber => Event::Clobber(pointer),
            Site::Met => Event::Met(entry.bits),
            Site::Cut => Event::Cut,
            Site::Address(access) => {
                self.address = pointer;
                Event::Access(access, pointer)
            }
            Site::Pixel => {
                self.address = pointer;
                return None;
            }
            Site::Value(site) => {
                let (width, count) = site.entries();
                self.bytes.extend_from_slice(&entry.bits.to_le_bytes()[..width]);
                if self.bytes.len() < width * count {
                    return None;
                }
                let mut bytes = std::mem::take(&mut self.bytes);
                bytes.resize(site.size, 0);
                let object = object.filter(|_| matches!(site.ty.kind, TypeKind::Pointer(_)));
                Event::Value(entry.site(), site, Value { bytes, object }, self.address)
            }
        })
    }
}
