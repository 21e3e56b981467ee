//! The words in which the table is written. They are spelt like types, so that it reads like the
//! specification.
#![allow(non_upper_case_globals, non_snake_case)]

use super::function::{Encoding, Kind, Length, Returns};
use super::meaning::{Action, Guarantee, Region, Role};
use super::types::Type;

pub use super::meaning::Action::{
    Allocate, Build, CreateProfilingQueue, CreateUserEvent, Finish, Flush, ListDevices,
    ListPlatforms, Query, ReadTimer, RecordCommand, SetArgument, SetConstant, SetEventCallback,
    SetExecutionInfo, SetQueueProperty, SetUserEventStatus, UnloadPlatform, WaitForEvents,
};
pub use super::meaning::CommandKind::{
    Barrier, Execute, Fill, Launch, Map, Marker, Migrate, Transfer, Unmap,
};
pub use super::meaning::Region::Whole;
pub use super::meaning::{Arg, BuildStep, CommandKind, Placement, Subject};
pub use plain::*;

/// The results below take the names of three of these.
mod plain {
    use super::{Kind, Type};
    crate::api::types::by_value!();
}

const fn encoded(kind: Kind, encoding: Encoding) -> Kind {
    Kind { encoding, ..kind }
}

const fn acting(kind: Kind, role: Role) -> Kind {
    Kind { role, ..kind }
}

const fn guaranteeing(kind: Kind, guarantee: Guarantee) -> Kind {
    Kind { guarantee: Some(guarantee), ..kind }
}

pub const Text: Kind = encoded(Char, Encoding::Text);
pub const Properties: Kind = encoded(Property, Encoding::Properties);
pub const Triple: Kind = Fixed(Size, 3);
pub const NewEvent: Kind = New(Out(Event));
pub const ErrorCode: Kind = encoded(ErrorValue, Encoding::ErrorCode);

pub const Blocking: Kind = guaranteeing(acting(Bool, Role::Blocking), Guarantee::Completion);
pub const BlockingWrite: Kind = guaranteeing(Blocking, Guarantee::HostMemoryFree);
pub const MappedAddress: Kind = acting(Pointer, Role::MappedAddress);
pub const HostMemory: Kind = acting(Pointer, Role::HostMemory);
pub const NewSize: Kind = acting(Size, Role::Size);
pub const Width: Kind = acting(Size, Role::Width);
pub const Height: Kind = acting(Size, Role::Height);
pub const Depth: Kind = acting(Size, Role::Depth);
pub const RowPitch: Kind = acting(Size, Role::RowPitch);
pub const SlicePitch: Kind = acting(Size, Role::SlicePitch);
pub const PacketSize: Kind = acting(Uint, Role::PacketSize);
pub const PacketCount: Kind = acting(Uint, Role::PacketCount);
pub const Options: Kind = acting(Text, Role::Options);
pub const Name: Kind = acting(Text, Role::Name);
pub const Index: Kind = acting(Uint, Role::Index);

pub const fn One(element: Kind) -> Kind {
    encoded(element, Encoding::Input(Length::One))
}

pub const fn Fixed(element: Kind, count: usize) -> Kind {
    encoded(element, Encoding::Input(Length::Fixed(count)))
}

pub const fn Array(element: Kind, count: Arg) -> Kind {
    encoded(element, Encoding::Input(Length::Of(count)))
}

pub const fn Bytes(size: Arg) -> Kind {
    Array(Byte, size)
}

pub const fn WaitList(count: Arg) -> Kind {
    acting(Array(Event, count), Role::Waits)
}

pub const fn Texts(count: Arg) -> Kind {
    encoded(Char, Encoding::Texts { count, lengths: None })
}

pub const fn Sources(count: Arg, lengths: Arg) -> Kind {
    acting(encoded(Char, Encoding::Texts { count, lengths: Some(lengths) }), Role::Source)
}

pub const fn Binaries(count: Arg, lengths: Arg) -> Kind {
    acting(encoded(Byte, Encoding::Blocks { count, lengths: Some(lengths) }), Role::Binaries)
}

pub const fn Structs(element: Kind, count: Arg) -> Kind {
    encoded(element, Encoding::Blocks { count, lengths: None })
}

pub const fn Out(element: Kind) -> Kind {
    encoded(element, Encoding::Output(Length::One))
}

pub const fn OutArray(element: Kind, count: Arg) -> Kind {
    encoded(element, Encoding::Output(Length::Of(count)))
}

pub const fn Statuses(count: Arg) -> Kind {
    encoded(ErrorValue, Encoding::Statuses(count))
}

pub const fn Filled(element: Kind, capacity: Arg, filled: Arg) -> Kind {
    encoded(element, Encoding::Filled { capacity, filled })
}

pub const fn New(kind: Kind) -> Kind {
    acting(kind, Role::Creates)
}

/// The call first waits for the commands that use it.
pub const fn ReleasesAfterUse(kind: Kind) -> Kind {
    guaranteeing(Releases(kind), Guarantee::UsersEnded)
}

/// A function for each role that any kind may have, and for each that an operand has.
macro_rules! roles {
    ($($plain:ident)*; $($operand:ident)*) => {
        $(pub const fn $plain(kind: Kind) -> Kind {
            acting(kind, Role::$plain)
        })*
        $(pub const fn $operand(kind: Kind, region: Region) -> Kind {
            Kind { region, ..acting(kind, Role::$operand) }
        })*
    };
}

roles! {
    Retains Releases Frees Parent AwaitsSemaphores SignalsSemaphores Unmaps Pattern Il Devices
    Headers HeaderNames LinkInputs Value GlobalOffset GlobalSize LocalSize GroupCount Question;
    Reads Writes Maps Migrates
}

pub const fn Range(offset: Arg, size: Arg) -> Region {
    Region::Range { offset: Some(offset), size }
}

/// A region of `size` bytes from the start.
pub const fn First(size: Arg) -> Region {
    Region::Range { offset: None, size }
}

pub const fn Rect(origin: Arg, region: Arg, row_pitch: Arg, slice_pitch: Arg) -> Region {
    Region::Rect { origin, region, pitches: [row_pitch, slice_pitch] }
}

pub const fn Pixels(origin: Arg, region: Arg) -> Region {
    Region::Pixels { origin, region }
}

pub const fn Rows(image: Arg, region: Arg, row_pitch: Arg, slice_pitch: Arg) -> Region {
    Region::Rows { image, region, offset: None, pitches: Some([row_pitch, slice_pitch]) }
}

/// Rows with no padding, from an offset on.
pub const fn Packed(image: Arg, region: Arg, offset: Arg) -> Region {
    Region::Rows { image, region, offset: Some(offset), pitches: None }
}

pub const fn Sizes(sizes: Arg) -> Region {
    Region::Sizes(sizes)
}

pub const Nothing: Returns = Returns::Nothing;
pub const Status: Returns = Returns::Status;
pub const Allocation: Returns = Returns::Value(Type::Allocation);
pub const Mapping: Returns = Returns::Value(Type::Mapping);
pub const EntryPoint: Returns = Returns::Value(Type::EntryPoint);

pub const fn Created(kind: Kind) -> Returns {
    Returns::Value(kind.ty)
}

pub const fn Enqueue(kind: CommandKind, command_type: &'static str) -> Action {
    Action::Enqueue(kind, Some(command_type))
}

/// A command that neither cltrace nor the specification has a type for.
pub const EnqueueOther: Action = Action::Enqueue(CommandKind::Other, None);
