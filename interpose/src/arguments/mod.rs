//! Copies a call's arguments into records, as the API table describes them.
//!
//! Each function gets its own straight-line code: its position in the table is a constant here.

mod accepted;
mod args;
mod blocks;

pub use args::{Args, Selector};

use crate::memory;
use collector::api::{Arg, Encoding, FUNCTIONS, Kind, Length, Returns, Role, Type};
use collector::format::record::{NULL, Tag};
use collector::format::wire;
use collector::record::{Record, StreamWriter};

/// An address this little above the stack pointer is taken to be on the stack. A wrong guess costs
/// only time.
const ON_THE_STACK: usize = 16 << 10;

/// Runs `$body` for each parameter of the function `F` whose encoding fits a pattern, with its position
/// as a constant and its kind. The compiler drops a branch early only if its condition is a constant
/// `bool`, and would otherwise build sixteen bodies for every function.
macro_rules! each_param {
    ($encoding:pat, |$position:ident, $kind:ident| $body:expr) => {
        each_param!(@ $encoding, $position $kind $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@ $encoding:pat, $position:ident $kind:ident $body:expr; $($index:literal)*) => {
        $(if const { matches!(kind_of(F, $index), Some(Kind { encoding: $encoding, .. })) } {
            const $position: usize = $index;
            let Some($kind) = (const { kind_of(F, $position) }) else { unreachable!() };
            $body
        })*
    };
}

const fn kind_of(function: usize, position: usize) -> Option<Kind> {
    let params = FUNCTIONS[function].params;
    if position < params.len() { Some(params[position].kind) } else { None }
}

/// The parameters of a function that sets a kernel's argument from a pointer to its value.
#[derive(Clone, Copy)]
struct SetArgument {
    kernel: usize,
    index: usize,
    size: Arg,
    value: usize,
}

impl SetArgument {
    const fn of(function: usize) -> Option<Self> {
        let function = &FUNCTIONS[function];
        let Some(value) = function.find(Type::KernelArg, Role::Value) else { return None };
        Some(Self {
            kernel: function.with_type(Type::Kernel).unwrap(),
            index: function.with_role(Role::Index).unwrap(),
            size: function.params[value].kind.encoding.count().unwrap(),
            value,
        })
    }
}

/// A call's arguments, with all that is known of them a constant.
#[derive(Clone, Copy)]
struct Words<'a> {
    words: &'a [usize],
    /// A bit for each parameter whose type has 32 bits.
    narrow: u32,
}

impl<'a> Words<'a> {
    #[inline(always)]
    fn of<const F: usize>(words: &'a [usize]) -> Self {
        let narrow = const {
            let (mut narrow, mut position) = (0, 0);
            while let Some(kind) = kind_of(F, position) {
                narrow |= ((kind.ty.size() == 4) as u32) << position;
                position += 1;
            }
            narrow
        };
        Self { words, narrow }
    }

    #[inline(always)]
    fn is_narrow(self, arg: Arg) -> bool {
        self.narrow >> arg.0 & 1 == 1
    }

    /// An argument without the undefined bits that its register may hold above it.
    #[inline(always)]
    fn value(self, arg: Arg) -> usize {
        let word = self.words[arg.0];
        if self.is_narrow(arg) { word as u32 as usize } else { word }
    }

    #[inline(always)]
    fn key(self, set: SetArgument) -> accepted::Key {
        accepted::Key::of(self.words[set.kernel], self.value(Arg(set.index)), self.value(set.size))
    }

    #[inline(always)]
    fn count(self, length: Length) -> usize {
        match length {
            Length::One => 1,
            Length::Fixed(count) => count,
            Length::Of(arg) => self.value(arg),
        }
    }
}

/// Outputs that the tracer passes where the application passed null, to learn a call's status
/// and how much of an array it filled.
pub struct ScratchOutputs {
    status: i32,
    filled: u64,
}

impl Default for ScratchOutputs {
    fn default() -> Self {
        Self { status: 0, filled: u64::MAX }
    }
}

impl ScratchOutputs {
    /// The arguments for the real function.
    #[inline(always)]
    pub fn lend<const F: usize, const N: usize>(&mut self, mut args: [usize; N]) -> [usize; N] {
        each_param!(
            Encoding::ErrorCode | Encoding::Filled { .. },
            |AT, kind| match kind.encoding {
                Encoding::ErrorCode if args[AT] == 0 => {
                    args[AT] = (&raw mut self.status).expose_provenance();
                }
                // With neither the array nor the count the driver reports an error, and still must.
                Encoding::Filled { filled, .. } if args[AT] != 0 && args[filled.0] == 0 => {
                    args[filled.0] = (&raw mut self.filled).expose_provenance();
                }
                _ => {}
            }
        );
        args
    }
}

/// Records that a call begins.
#[inline(always)]
pub fn entry<const F: usize, const N: usize>(
    stream: &mut StreamWriter,
    caller: usize,
    args: &[usize; N],
) {
    let mut record = stream.begin(Tag::Entry(F));
    record.address(caller);
    let all = Words::of::<F>(args);
    each_param!(_, |AT, kind| if const { is_handle(F, AT) } {
        record.address(args[AT])
    } else if const { is_value(F, AT) } {
        record.uint(all.value(Arg(AT)) as u64)
    } else if const { matches!(SetArgument::of(F), Some(set) if set.value == AT) } {
        let Some(set) = (const { SetArgument::of(F) }) else { unreachable!() };
        blocks::argument(&mut record, args[AT], all.value(set.size), || all.key(set));
    } else {
        input(&mut record, all, AT, kind)
    });
    if let Some(kernel) = const { FUNCTIONS[F].find(Type::Kernel, Role::Releases) } {
        accepted::forget(args[kernel]);
    }
    let now = record.now();
    record.commit(now);
}

const fn is_value(function: usize, position: usize) -> bool {
    matches!(kind_of(function, position), Some(Kind { encoding: Encoding::Value, .. }))
}

const fn is_handle(function: usize, position: usize) -> bool {
    is_value(function, position) && FUNCTIONS[function].params[position].kind.ty.is_object()
}

#[inline(always)]
fn input(record: &mut Record, args: Words, position: usize, kind: Kind) {
    let address = args.words[position];
    let list = |count, lengths: Option<Arg>| blocks::List {
        address,
        count: args.value(count),
        lengths: lengths.map_or(0, |lengths| args.words[lengths.0]),
    };
    match kind.encoding {
        Encoding::Value => unreachable!("`entry` records values itself"),
        Encoding::Input(length) => {
            blocks::array(record, address, args.count(length), kind.ty.size());
        }
        Encoding::Text => blocks::text(record, address),
        Encoding::Properties => blocks::properties(record, address),
        Encoding::Texts { count, lengths } => blocks::texts(record, list(count, lengths)),
        Encoding::Blocks { count, lengths } => {
            let each = if lengths.is_some() { 0 } else { kind.ty.size() };
            blocks::blocks(record, list(count, lengths), each);
        }
        Encoding::Output(_)
        | Encoding::Statuses(_)
        | Encoding::Filled { .. }
        | Encoding::ErrorCode => {
            record.uint(u64::from(address != 0));
        }
    }
}

/// Records that a call returned. `given` are the application's arguments, and `passed` are those
/// of [`ScratchOutputs::lend`].
#[inline(always)]
pub fn exit<const F: usize, const N: usize>(
    stream: &mut StreamWriter,
    given: &[usize; N],
    passed: &[usize; N],
    result: usize,
) {
    let now = stream.now();
    let mut record = stream.begin(Tag::Exit(F));
    let returns = const { FUNCTIONS[F].returns };
    let mut status = matches!(returns, Returns::Status).then_some(result as i32);
    each_param!(Encoding::ErrorCode, |AT, _kind| {
        status = Some(memory::written(passed[AT], 4).unwrap_or(0) as i32);
    });
    match status {
        None => {}
        // Success has an arm of its own, so that its encoding is a constant.
        Some(0) => record.uint(wire::zigzag(0)),
        Some(error) => record.uint(wire::zigzag(error)),
    }
    if let Returns::Value(_) = returns {
        record.uint(result as u64);
    }
    let succeeded = status.unwrap_or(0) == 0;
    let args = Words::of::<F>(passed);
    each_param!(
        Encoding::Output(_) | Encoding::Statuses(_) | Encoding::Filled { .. },
        |AT, kind| output(&mut record, given[AT], args, kind, succeeded)
    );
    if let Some(set) = const { SetArgument::of(F) }
        && succeeded
        && given[set.value] != 0
        && given[set.value].wrapping_sub(collector::cpu::stack_pointer()) > ON_THE_STACK
        && !memory::heap::probably_holds(given[set.value])
    {
        args.key(set).accept();
    }
    record.commit(now);
}

#[inline(always)]
fn output(record: &mut Record, address: usize, args: Words, kind: Kind, succeeded: bool) {
    let count = match kind.encoding {
        Encoding::Output(_) | Encoding::Filled { .. } if !succeeded || address == 0 => {
            return record.uint(NULL);
        }
        Encoding::Output(length) => args.count(length),
        // A driver that refuses the call need not have touched them.
        Encoding::Statuses(count) => {
            return blocks::array(record, address, args.value(count), kind.ty.size());
        }
        Encoding::Filled { capacity, filled } => {
            let filled =
                memory::written(args.words[filled.0], if args.is_narrow(filled) { 4 } else { 8 });
            args.value(capacity).min(filled.unwrap_or(0) as usize)
        }
        _ => return,
    };
    blocks::output(record, address, count, kind.ty.size());
}
