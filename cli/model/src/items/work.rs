//! Classifies commands as compute, transfers in each direction, and others.

use crate::Call;
use collector::api::{Action, CommandKind, Role};
use collector::format::signature::Signature;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Work {
    Compute,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    HostToHost,
    Fill,
    Map,
    Unmap,
    Migrate,
    /// A marker, a barrier or the like, which keeps no device busy.
    Ordering,
    Other,
}

impl Work {
    /// Classifies the command of an enqueue call. `is_on_device` says whether an address is in device memory.
    pub(crate) fn of(call: &Call, kind: CommandKind, is_on_device: impl Fn(u64) -> bool) -> Self {
        match kind {
            CommandKind::Launch | CommandKind::Execute => Self::Compute,
            CommandKind::Transfer => Self::of_transfer(call, is_on_device),
            CommandKind::Fill => Self::Fill,
            CommandKind::Map => Self::Map,
            CommandKind::Unmap => Self::Unmap,
            CommandKind::Migrate => Self::Migrate,
            CommandKind::Marker | CommandKind::Barrier | CommandKind::Semaphore => Self::Ordering,
            CommandKind::Other => Self::Other,
        }
    }

    /// The direction of a transfer. Between two pointers, their allocations decide it. Between an object
    /// and a pointer, the pointer is on the host.
    fn of_transfer(call: &Call, is_on_device: impl Fn(u64) -> bool) -> Self {
        let address = |role| {
            call.signature.param(role).filter(|param| param.ty.is_pointer())?;
            call.word(role)
        };
        let on_device = match [Role::Reads, Role::Writes].map(address) {
            [Some(from), Some(to)] => [from, to].map(is_on_device),
            sides => sides.map(|address| address.is_none()),
        };
        match on_device {
            [false, false] => Self::HostToHost,
            [false, true] => Self::HostToDevice,
            [true, false] => Self::DeviceToHost,
            [true, true] => Self::DeviceToDevice,
        }
    }

    /// Whether a transfer is sure to move its bytes. A map may not.
    pub fn copies(self) -> bool {
        !matches!(self, Self::Map | Self::Unmap | Self::Migrate)
    }

    /// The direction of a transfer.
    pub fn direction(self) -> Option<&'static str> {
        Some(match self {
            Self::HostToDevice => "host to device",
            Self::DeviceToHost => "device to host",
            Self::DeviceToDevice => "device to device",
            Self::HostToHost => "host to host",
            Self::Fill => "fill",
            Self::Map => "map",
            Self::Unmap => "unmap",
            Self::Migrate => "migrate",
            Self::Compute | Self::Ordering | Self::Other => return None,
        })
    }
}

/// The `cl_command_type` of a function's commands, or else its own name.
pub(crate) fn command_name(function: &Signature) -> &str {
    if let Action::Enqueue(_, Some(ty)) = function.action { ty } else { &function.name }
}

/// The command type in plain words, such as "read buffer".
pub(crate) fn command_label(function: &Signature) -> String {
    let name = command_name(function);
    match name.strip_prefix("CL_COMMAND_") {
        Some("MEMCPY_INTEL") => "USM copy".into(),
        Some("MEMFILL_INTEL") => "USM fill".into(),
        Some("MIGRATEMEM_INTEL") => "USM migration".into(),
        Some("MEMADVISE_INTEL") => "USM advice".into(),
        Some(ty) => ty.to_lowercase().replace('_', " "),
        None => name.into(),
    }
}
