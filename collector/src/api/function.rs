//! One entry of the table: a function's parameters, how each is recorded, and what it means.

use super::meaning::{Action, Arg, CommandKind, Guarantee, Region, Role, Subject};
use super::types::Type;

/// One OpenCL function.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Its name in the specification.
    pub name: &'static str,
    /// The OpenCL version or extension that defines it.
    pub origin: Origin,
    /// Its parameters, in order.
    pub params: &'static [Param],
    /// What it returns.
    pub returns: Returns,
    /// What it does.
    pub action: Action,
}

impl Function {
    /// The position of its first parameter with this type and role.
    pub const fn find(&self, ty: Type, role: Role) -> Option<usize> {
        self.search(Some(ty), Some(role))
    }

    /// The position of its first parameter with this role.
    pub const fn with_role(&self, role: Role) -> Option<usize> {
        self.search(None, Some(role))
    }

    /// The position of its first parameter with this type.
    pub const fn with_type(&self, ty: Type) -> Option<usize> {
        self.search(Some(ty), None)
    }

    const fn search(&self, ty: Option<Type>, role: Option<Role>) -> Option<usize> {
        let mut position = 0;
        while position < self.params.len() {
            let kind = self.params[position].kind;
            if !matches!(ty, Some(ty) if !ty.is(kind.ty))
                && !matches!(role, Some(role) if !role.is(kind.role))
            {
                return Some(position);
            }
            position += 1;
        }
        None
    }

    /// The command that it enqueues.
    pub const fn command(&self) -> Option<CommandKind> {
        if let Action::Enqueue(kind, _) = self.action { Some(kind) } else { None }
    }

    /// What its return tells the host about commands.
    pub fn guarantee(&self) -> Option<Guarantee> {
        match self.action {
            Action::Finish | Action::WaitForEvents => Some(Guarantee::Completion),
            Action::Query(Subject::Event | Subject::Profiling) => Some(Guarantee::Status),
            Action::SetEventCallback => Some(Guarantee::Callback),
            _ => self.params.iter().find_map(|param| param.kind.guarantee),
        }
    }
}

/// One parameter of a function.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its name in the specification.
    pub name: &'static str,
    /// What it means.
    pub kind: Kind,
}

/// All that the table says of a parameter.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// The type of the value, or of each element that it points to.
    pub ty: Type,
    /// What is copied.
    pub encoding: Encoding,
    /// What the call does with it.
    pub role: Role,
    /// Which part of it, if it is an operand.
    pub region: Region,
    /// What the call guarantees if it blocks because of this parameter.
    pub guarantee: Option<Guarantee>,
}

impl Kind {
    pub(super) const fn of(ty: Type) -> Self {
        Self {
            ty,
            encoding: Encoding::Value,
            role: Role::None,
            region: Region::Whole,
            guarantee: None,
        }
    }
}

/// How many elements a pointer leads to.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// Exactly one, shown without brackets.
    One,
    /// A number that the specification fixes.
    Fixed(usize),
    /// As many as another parameter says.
    Of(Arg),
}

/// What the recorder copies for a parameter.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// The argument itself.
    Value,
    /// The elements it points to, before the call.
    Input(Length),
    /// A string that ends with NUL.
    Text,
    /// A property list, up to its final zero.
    Properties,
    /// An array of strings. One with no length, or with length zero, ends with NUL.
    Texts {
        /// The number of strings.
        count: Arg,
        /// The array of their lengths.
        lengths: Option<Arg>,
    },
    /// An array of pointers to blocks of memory.
    Blocks {
        /// The number of blocks.
        count: Arg,
        /// The array of their lengths. Without it each block is one element.
        lengths: Option<Arg>,
    },
    /// The elements it points to, after a call that succeeded.
    Output(Length),
    /// The elements it points to, after the call, whether it succeeded or not.
    Statuses(Arg),
    /// The part of an output array that a successful call filled.
    Filled {
        /// The number of elements that fit.
        capacity: Arg,
        /// The output through which the driver says how many there are.
        filled: Arg,
    },
    /// The `errcode_ret` through which the call reports its status.
    ErrorCode,
}

impl Encoding {
    /// The parameter that says how many elements there are, or how many fit.
    pub const fn count(self) -> Option<Arg> {
        match self {
            Self::Input(Length::Of(count))
            | Self::Output(Length::Of(count))
            | Self::Texts { count, .. }
            | Self::Blocks { count, .. }
            | Self::Statuses(count)
            | Self::Filled { capacity: count, .. } => Some(count),
            _ => None,
        }
    }
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// Nothing.
    Nothing,
    /// An error code.
    Status,
    /// A handle or an address of this type.
    Value(Type),
}

/// Where a function comes from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The extension that defines it, or the vendor where it belongs to none; none for a core function.
    pub extension: Option<&'static str>,
    /// The OpenCL version under which loaders export it, if they do.
    pub exported: Option<(u8, u8)>,
    /// The revisions of the extension that have this signature, where revisions differ.
    pub revisions: Option<Revisions>,
}

/// A range of extension revisions, as `cl_version` values. The end is not included.
#[derive(Clone, Copy, Debug)]
pub struct Revisions(pub u32, pub u32);

impl Revisions {
    /// Whether `revision` lies in the range.
    pub fn contains(self, revision: u32) -> bool {
        (self.0..self.1).contains(&revision)
    }
}

/// Packs a version as `CL_MAKE_VERSION` does.
pub const fn version(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

/// Spells a `cl_version` as `major.minor.patch`.
pub fn version_text(version: u32) -> String {
    let (major, minor, patch) = (version >> 22, version >> 12 & 0x3ff, version & 0xfff);
    format!("{major}.{minor}.{patch}")
}
