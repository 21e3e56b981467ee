//! Finds a call's arguments by what the API table says of them. Positions are worked out at compile
//! time, so a lookup is one load.

use crate::memory;
use collector::api::handles::{Handle, cl_event};
use collector::api::{
    Arg, COUNT, Encoding, FUNCTIONS, Function, Kind, Length, Returns, Role, Status, Type,
};

/// More than there are roles, or types. With too few, the build fails.
const KEYS: usize = 96;

const ABSENT: u8 = u8::MAX;

/// The position of a function's first parameter with each role, and with each type.
struct Positions {
    roles: [u8; KEYS],
    types: [u8; KEYS],
    error_code: u8,
}

static POSITIONS: [Positions; COUNT] = {
    const NONE: Positions =
        Positions { roles: [ABSENT; KEYS], types: [ABSENT; KEYS], error_code: ABSENT };
    let (mut all, mut function) = ([NONE; COUNT], 0);
    while function < COUNT {
        let mut position = FUNCTIONS[function].params.len();
        while position > 0 {
            position -= 1;
            let kind = FUNCTIONS[function].params[position].kind;
            all[function].roles[kind.role as usize] = position as u8;
            all[function].types[kind.ty as usize] = position as u8;
            if let Encoding::ErrorCode = kind.encoding {
                all[function].error_code = position as u8;
            }
        }
        function += 1;
    }
    all
};

fn present(position: u8) -> Option<usize> {
    (position != ABSENT).then_some(position.into())
}

/// What picks a parameter: its position, or the role or the type that it is the first to have.
pub trait Selector: Copy {
    fn position(self, function: usize) -> Option<usize>;
}

impl Selector for Arg {
    #[inline]
    fn position(self, _: usize) -> Option<usize> {
        Some(self.0)
    }
}

impl Selector for Role {
    #[inline]
    fn position(self, function: usize) -> Option<usize> {
        present(POSITIONS[function].roles[self as usize])
    }
}

impl Selector for Type {
    #[inline]
    fn position(self, function: usize) -> Option<usize> {
        present(POSITIONS[function].types[self as usize])
    }
}

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    id: usize,
    words: &'a [usize],
}

impl<'a> Args<'a> {
    /// # Safety
    /// The application has passed `words` to the function at position `id` in the table, apart from
    /// valid replacements of the tracer's, and that call is in progress.
    #[inline(always)]
    pub unsafe fn new(id: usize, words: &'a [usize]) -> Self {
        Self { id, words }
    }

    /// The function's position in the table.
    #[inline]
    pub fn id(self) -> usize {
        self.id
    }

    #[inline]
    pub fn words(self) -> &'a [usize] {
        self.words
    }

    #[inline]
    pub fn function(self) -> &'static Function {
        &FUNCTIONS[self.id]
    }

    #[inline]
    pub fn kind(self, param: impl Selector) -> Option<&'static Kind> {
        Some(&self.function().params[param.position(self.id)?].kind)
    }

    /// An argument, without the undefined bits that a register may hold above a 32-bit value.
    #[inline]
    pub fn get(self, param: impl Selector) -> Option<usize> {
        let (kind, word) = (self.kind(param)?, self.words[param.position(self.id)?]);
        let is_narrow = matches!(kind.encoding, Encoding::Value) && kind.ty.size() == 4;
        Some(if is_narrow { word as u32 as usize } else { word })
    }

    /// The same, unless it is null.
    #[inline]
    pub fn non_null(self, param: impl Selector) -> Option<usize> {
        self.get(param).filter(|&word| word != 0)
    }

    /// The same, unless the parameter is an array or an output.
    #[inline]
    pub fn by_value(self, param: impl Selector) -> Option<usize> {
        matches!(self.kind(param)?.encoding, Encoding::Value).then(|| self.get(param))?
    }

    /// The first argument that is a handle of this type.
    #[inline]
    pub fn handle<H: Handle>(self) -> Option<H> {
        self.handle_at(H::TYPE)
    }

    /// None unless the parameter is a handle of this type. Also none if the call releases it.
    #[inline]
    pub fn handle_at<H: Handle>(self, param: impl Selector) -> Option<H> {
        self.kind(param).filter(|it| it.ty == H::TYPE && it.role != Role::Releases)?;
        // SAFETY: the application is passing it as this type, and holds its reference meanwhile.
        self.by_value(param).map(|raw| unsafe { H::wrap(raw) })
    }

    /// Writes to one of the call's outputs, unless that is null. None if it is too small or wild.
    pub fn write_output(self, param: impl Selector, bytes: &[u8]) -> Option<()> {
        let (kind, address) = (self.kind(param)?, self.get(param)?);
        let elements = match kind.encoding {
            Encoding::Output(Length::One) | Encoding::ErrorCode => 1,
            Encoding::Filled { capacity, .. } => self.get(capacity)?,
            _ => return None,
        };
        if address != 0 {
            let fits = bytes.len() <= elements.saturating_mul(kind.ty.size());
            (fits && memory::is_readable_by_driver(address, bytes.len())).then_some(())?;
            // SAFETY: the application passed this memory to be written, and it has the room.
            unsafe { (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
        }
        Some(())
    }

    /// Answers a query in the driver's place, and returns the call's result. None where a pointer is
    /// wild, so that the driver gets to fault on it.
    pub fn answer(self, value: &[u8]) -> Option<usize> {
        let Encoding::Filled { capacity, filled } = self.kind(Type::Info)?.encoding else {
            return None;
        };
        if self.get(Type::Info)? != 0 && self.get(capacity)? < value.len() {
            return Some(Status::CL_INVALID_VALUE.code() as usize);
        }
        self.write_output(Type::Info, value)?;
        self.write_output(filled, &value.len().to_ne_bytes())?;
        Some(Status::CL_SUCCESS.code() as usize)
    }

    /// A query's `param_name`.
    #[inline]
    pub fn question(self) -> Option<u32> {
        Some(self.get(Role::Question)? as u32)
    }

    /// How many elements an array has, or has room for.
    #[inline]
    pub fn count(self, array: impl Selector) -> Option<usize> {
        self.get(self.kind(array)?.encoding.count()?)
    }

    /// A copy of an array of words, or of the part that a successful call has filled. A null
    /// pointer gives an empty one.
    pub fn array(self, array: impl Selector) -> Option<Vec<usize>> {
        let (address, mut count) = (self.get(array)?, self.count(array)?);
        if address == 0 {
            return Some(Vec::new());
        }
        if let Encoding::Filled { filled, .. } = self.kind(array)?.encoding {
            let filled = memory::number(self.get(filled)?, self.kind(filled)?.ty.size())?;
            count = count.min(filled as usize);
        }
        memory::words(address, count)
    }

    /// The objects that a successful call has made: its result, or those in its array.
    pub fn created(self, result: usize) -> Option<Vec<usize>> {
        match self.function().returns {
            Returns::Value(_) => Some(vec![result]),
            _ => self.array(Role::Creates),
        }
    }

    /// The events that a command waits for. None if the call enqueues none, or its list is invalid.
    pub fn wait_list(self) -> Option<Vec<cl_event>> {
        self.function().command()?;
        let is_valid = (self.count(Role::Waits)? == 0) == (self.get(Role::Waits)? == 0);
        // SAFETY: the application is passing these as events.
        let event = |raw| unsafe { cl_event::from_raw(raw) };
        Some(is_valid.then(|| self.array(Role::Waits))??.into_iter().map(event).collect())
    }

    /// For the arguments that the real function got, whose `errcode_ret` is never null. The result
    /// alone does not tell: some drivers return a handle with an error.
    #[inline(always)]
    pub fn succeeded(self, result: usize) -> bool {
        match (self.function().returns, present(POSITIONS[self.id].error_code)) {
            (Returns::Status, _) => result as i32 == 0,
            (_, Some(status)) => memory::written(self.words[status], 4) == Some(0),
            (Returns::Value(_), None) => result != 0,
            (Returns::Nothing, None) => true,
        }
    }
}
