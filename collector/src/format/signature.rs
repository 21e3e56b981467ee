//! Function signatures as a trace carries them, so that decoding never depends on today's table.
//! What a function means does come from that table, through [`Signature::resolve`] alone.

use super::wire;
use crate::api::{
    self, Action, Arg, CommandKind, Encoding, Guarantee, Length, Region, Returns, Role, Type,
};
use serde::{Deserialize, Serialize};

/// How one function's records are laid out, and what their fields mean.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The function's name.
    pub name: String,
    /// The OpenCL version (`1.2`) or the extension that defines it.
    pub origin: String,
    /// Whether it reports an error code, as its result or through `errcode_ret`.
    pub has_status: bool,
    /// The type of the handle or address that it returns.
    pub result: Option<Type>,
    /// Its parameters, in order.
    pub params: Vec<Parameter>,
    /// Its position in today's table, for comparison with [`cl`](crate::cl).
    #[serde(skip)]
    pub id: Option<usize>,
    /// What it does.
    #[serde(skip)]
    pub action: Action,
    /// What its return tells the host about commands. One that can block has this only when it does.
    #[serde(skip)]
    pub guarantee: Option<Guarantee>,
    #[serde(skip)]
    positions: Positions,
}

/// For each role and each type, one more than the position of the parameter that it picks. Readers
/// ask for these dozens of times a call.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Positions {
    by_role: [u8; Role::COUNT],
    by_type: [u8; Type::COUNT],
}

impl Default for Positions {
    fn default() -> Self {
        Self { by_role: [0; _], by_type: [0; _] }
    }
}

impl Positions {
    fn of(params: &[Parameter]) -> Self {
        let mut found = Self::default();
        for (number, param) in (1..=u8::MAX).zip(params).rev() {
            found.by_role[param.role as usize] = number;
            if !param.ty.is_object() || param.layout == Layout::Value {
                found.by_type[param.ty as usize] = number;
            }
        }
        found
    }
}

/// One parameter of a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name in the specification.
    pub name: String,
    /// How it is stored.
    pub layout: Layout,
    /// The type of the value, or of each element that it points to.
    pub ty: Type,
    /// What the call does with it.
    pub role: Role,
    /// Which part of it, if it is an operand.
    #[serde(skip)]
    pub region: Region,
    /// The parameter that says how many elements it has, or has room for.
    #[serde(skip)]
    pub count: Option<Arg>,
}

/// How a parameter is stored. The order is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// A number, in the entry.
    Value,
    /// A block that holds one element, in the entry.
    Item,
    /// A block of elements, in the entry.
    Array,
    /// A list of blocks, in the entry.
    List,
    /// Whether it was given, in the entry; a block that holds one element, in the exit.
    OutItem,
    /// Whether it was given, in the entry; a block of elements, in the exit.
    OutArray,
    /// Whether it was given, in the entry. Its value is the call's status.
    ErrorCode,
}

impl From<Encoding> for Layout {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Value => Self::Value,
            Encoding::Input(Length::One) => Self::Item,
            Encoding::Input(_) | Encoding::Text | Encoding::Properties => Self::Array,
            Encoding::Texts { .. } | Encoding::Blocks { .. } => Self::List,
            Encoding::Output(Length::One) => Self::OutItem,
            Encoding::Output(_) | Encoding::Statuses(_) | Encoding::Filled { .. } => Self::OutArray,
            Encoding::ErrorCode => Self::ErrorCode,
        }
    }
}

impl Parameter {
    /// Whether the driver writes it.
    pub fn is_output(&self) -> bool {
        matches!(self.layout, Layout::OutItem | Layout::OutArray)
    }

    /// Whether the application passes one or more handles in it.
    pub fn names_objects(&self) -> bool {
        self.ty.is_object() && !self.is_output()
    }
}

/// A way to pick one of a function's parameters: by its role, its type or its position.
pub trait Selector: Copy {
    /// The position of the first that fits.
    fn position(self, function: &Signature) -> Option<usize>;
}

impl Selector for Role {
    #[inline]
    fn position(self, function: &Signature) -> Option<usize> {
        usize::from(function.positions.by_role[self as usize]).checked_sub(1)
    }
}

/// A type of object picks a single handle that is passed by value.
impl Selector for Type {
    #[inline]
    fn position(self, function: &Signature) -> Option<usize> {
        usize::from(function.positions.by_type[self as usize]).checked_sub(1)
    }
}

impl Selector for Arg {
    #[inline]
    fn position(self, function: &Signature) -> Option<usize> {
        (self.0 < function.params.len()).then_some(self.0)
    }
}

impl Signature {
    /// The signature of the function at this position in today's table.
    pub fn of(id: usize) -> Self {
        let function = &api::FUNCTIONS[id];
        let params: Vec<Parameter> = (function.params.iter())
            .map(|&api::Param { name, kind }| Parameter {
                name: name.into(),
                layout: kind.encoding.into(),
                ty: kind.ty,
                role: kind.role,
                region: kind.region,
                count: kind.encoding.count(),
            })
            .collect();
        let (major, minor) = function.origin.exported.unwrap_or_default();
        Self {
            name: function.name.into(),
            origin: function.origin.extension.map_or(format!("{major}.{minor}"), Into::into),
            has_status: function.returns == Returns::Status
                || params.iter().any(|param| param.layout == Layout::ErrorCode),
            result: if let Returns::Value(ty) = function.returns { Some(ty) } else { None },
            positions: Positions::of(&params),
            params,
            id: Some(id),
            action: function.action,
            guarantee: function.guarantee(),
        }
    }

    /// Gives a signature from a trace the meaning that today's table has for the function of that
    /// name and those layouts. One that the table lacks keeps the types and roles that it came with.
    pub fn resolve(&mut self) {
        self.positions = Positions::of(&self.params);
        let layouts = || self.params.iter().map(|param| param.layout);
        let is_it = |function: &api::Function| {
            function.name == self.name
                && function.params.iter().map(|it| Layout::from(it.kind.encoding)).eq(layouts())
        };
        if let Some(today) = api::FUNCTIONS.iter().position(is_it).map(Self::of) {
            for (param, today) in self.params.iter_mut().zip(today.params) {
                *param = Parameter { name: std::mem::take(&mut param.name), ..today };
            }
            (self.id, self.action, self.positions) = (today.id, today.action, today.positions);
            self.guarantee = today.guarantee;
        } else if self.has(Type::Queue) && self.params.iter().any(|it| it.role == Role::Waits) {
            self.action = Action::Enqueue(CommandKind::Other, None);
        }
    }

    /// The first parameter that fits.
    #[inline]
    pub fn param(&self, selector: impl Selector) -> Option<&Parameter> {
        self.params.get(selector.position(self)?)
    }

    /// Whether it has such a parameter.
    #[inline]
    pub fn has(&self, selector: impl Selector) -> bool {
        selector.position(self).is_some()
    }

    /// The parameters that are memory which its command works on.
    pub fn operands(&self) -> impl Iterator<Item = (Arg, &Parameter)> {
        let all = self.params.iter().enumerate().map(|(position, param)| (Arg(position), param));
        all.filter(|(_, param)| param.role.is_operand())
    }

    /// The command that it enqueues.
    #[inline]
    pub fn command(&self) -> Option<CommandKind> {
        if let Action::Enqueue(kind, _) = self.action { Some(kind) } else { None }
    }

    /// Whether it can block until commands have ended.
    pub fn can_wait(&self) -> bool {
        matches!(self.action, Action::Finish | Action::WaitForEvents) || self.has(Role::Blocking)
    }

    /// Whether it runs the compiler.
    pub fn builds(&self) -> bool {
        matches!(self.action, Action::Build(_))
    }

    /// Whether it makes an object or an allocation.
    pub fn creates(&self) -> bool {
        self.result.is_some_and(|ty| ty.is_object() || ty == Type::Allocation)
            || (self.has(Role::Creates) && self.command().is_none())
    }

    /// False for a function that the recorder's table lacked. Its calls have times and sites, but
    /// no arguments.
    pub fn is_known(&self) -> bool {
        self.origin != UNKNOWN
    }
}

/// How many spare positions a table ends with. A process gives them to the functions that it calls
/// and the API table lacks, and names each in a metadata record.
pub const UNKNOWN_FUNCTIONS: usize = 128;

/// The origin of such a function.
const UNKNOWN: &str = "unknown";

/// The signatures of this release's table.
pub fn current() -> Vec<Signature> {
    let (name, origin) = ("(unknown function)".into(), UNKNOWN.into());
    let spares =
        std::iter::repeat_n(Signature { name, origin, ..Default::default() }, UNKNOWN_FUNCTIONS);
    (0..api::COUNT).map(Signature::of).chain(spares).collect()
}

/// The number by which frames name a table.
pub fn checksum(table: &[Signature]) -> u32 {
    crc32fast::hash(&wire::encode(&table))
}
