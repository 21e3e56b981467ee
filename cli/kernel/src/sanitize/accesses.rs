//! Rewrites reads, assignments, increments and decrements of memory.

use super::pass::{STATE, Sanitizer};
use super::pointers::companion;
use super::runtime::{IS_ATOMIC, MAY_BE_PARTIAL, READS, WRITES};
use super::sites::{self, Operation, key};
use crate::rewrite::expressions::{self, ASSIGNMENT, POSTFIX, enclosed};
use crate::rewrite::{Lvalue, Pass};
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::builtins::Mode;
use crate::syntax::*;
use collector::sanitizer::Check;

/// An access whose address is in a variable.
pub struct Access {
    pub site: usize,
    pub bounds: String,
    /// As an integer.
    pub address: String,
    /// The first byte and the end of each run of bytes that it uses.
    pub runs: Vec<(String, String)>,
    pub alignment: u64,
    pub mode: Mode,
    /// Copying it whole is no fault while any of it has been written.
    pub may_be_partial: bool,
    /// The runtime's functions for the shadows that the memory may have.
    pub trackers: Vec<&'static str>,
}

impl Access {
    /// The condition under which it is made.
    pub fn test(&self) -> String {
        let Self { site, bounds, address, alignment, .. } = self;
        let (from, to) = (&self.runs[0].0, &self.runs[self.runs.len() - 1].1);
        format!(
            "__ct_access({STATE}, {site}, {bounds}, {address}, {from}, {to}, {alignment}, {})",
            self.mode.writes()
        )
    }

    /// The statements that update the shadows. `hash` is that of the value that it writes.
    pub fn tracking(&self, hash: &str) -> String {
        let Self { site, bounds, address, mode, may_be_partial, .. } = self;
        let flags = [
            (mode.reads(), READS),
            (mode.writes(), WRITES),
            (mode.is_atomic(), IS_ATOMIC),
            (*may_be_partial, MAY_BE_PARTIAL),
        ];
        let how: u64 = flags.iter().filter(|it| it.0).map(|it| it.1).sum();
        let calls = self
            .trackers
            .iter()
            .flat_map(|tracker| self.runs.iter().map(move |run| (tracker, run)));
        calls.map(|(tracker, (from, to))| format!("{tracker}({STATE}, {site}, {bounds}, {address} + {from}, {to} - {from}, {how}, {hash}); ")).collect()
    }
}

/// The access to an lvalue.
struct Located {
    /// Evaluates its address.
    code: String,
    /// The lvalue, through that address.
    place: String,
    access: Access,
    /// Where the bounds are kept, if it is a pointer that has a companion.
    companion: Option<String>,
}

pub fn zero(program: &Program, ty: &Type) -> String {
    let name = program.declare(&ty.value(), "");
    if matches!(ty.kind, TypeKind::Record(_)) {
        format!("({name}){{}}")
    } else {
        format!("({name})(0)")
    }
}

fn has_side_effects(expression: &Expression) -> bool {
    let changes = |it: &Expression| match &it.kind {
        Kind::BuiltinCall(_, arguments) => arguments.iter().any(|it| it.ty.pointee().is_some()),
        kind => matches!(
            kind,
            Kind::Assign(..) | Kind::Step { .. } | Kind::Call(..) | Kind::Statements(_)
        ),
    };
    Node::Expression(expression).expressions().any(changes)
}

fn has_side_effects_below(assignment: &Expression) -> bool {
    matches!(&assignment.kind, Kind::Assign(_, target, value) if has_side_effects(target) || has_side_effects(value))
}

impl Sanitizer<'_> {
    /// The hash of a variable's value, for the check for races.
    pub fn hash(&self, name: &str, ty: &Type) -> String {
        match ty.as_numbers().filter(|_| self.checks.has(Check::DataRace)) {
            Some((scalar, components)) => format!(
                "__ct_hash((__private const uchar *)&{name}, {})",
                scalar.size() * u64::from(components)
            ),
            None => "0".into(),
        }
    }

    pub fn trackers(&self, space: Option<AddressSpace>) -> Vec<&'static str> {
        use AddressSpace::{Constant, Generic, Private};
        let (unwritten, races) =
            (self.checks.has(Check::Uninitialised), self.checks.has(Check::DataRace));
        let private = unwritten && matches!(space, Some(Private | Generic));
        let other = space != Some(Private) && (unwritten || (races && space != Some(Constant)));
        [private.then_some("__ct_track_private"), other.then_some("__ct_track_beyond_private")]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Asks for checks of the subscripts that the bounds of the whole object do not cover: those of arrays within
    /// arrays and structs.
    fn want_subscripts(&mut self, mut part: &Expression, mode: Mode) {
        while let Kind::Index(base, _) | Kind::Member(base, _) = &part.kind {
            if base.ty.is_pointer() {
                return;
            }
            if base.ty.is_array() && !matches!(base.kind, Kind::Variable(_)) {
                self.accessed_elements.insert(key(part), mode);
            }
            part = base;
        }
    }

    pub fn checked_subscript(&mut self, element: &Expression) -> Option<String> {
        let mode = self.accessed_elements.remove(&key(element))?;
        let Kind::Index(array, index) = &element.kind else { return None };
        // A struct that ends with an array of one is the old way to give it any length.
        let TypeKind::Array(_, Some(length @ 2..)) = array.ty.kind else { return None };
        if self.program.integer_value(index).is_some_and(|it| (0..length.into()).contains(&it)) {
            return None;
        }
        let site = self.site(
            element,
            Operation::Element { mode, name: sites::quote(self.program, array), dimensions: 1 },
        );
        let array = enclosed(self.target(array), array, POSTFIX);
        Some(format!(
            "{array}[__ct_subscript({STATE}, {site}, {}, {length})]",
            expressions::operand(self, index, ASSIGNMENT)
        ))
    }

    /// Evaluates and checks the subscript of a vector, once.
    fn hoist_components(&mut self, lvalue: &Lvalue, mode: Mode, code: &mut String) {
        let (Kind::Index(vector, index), true) = (&lvalue.whole.kind, lvalue.is_subscripted) else {
            return;
        };
        let operation =
            Operation::Element { mode, name: sites::quote(self.program, vector), dimensions: 1 };
        let (site, name) = (self.site(lvalue.whole, operation), self.name());
        let (index_text, count) = (
            expressions::operand(self, index, ASSIGNMENT),
            vector.ty.as_numbers().map_or(1, |it| it.1),
        );
        *code += &format!("int {name} = __ct_component({STATE}, {site}, {index_text}, {count}); ");
        self.evaluated.insert(key(&**index), name);
    }

    /// None if it needs no check.
    fn locate(&mut self, whole: &Expression, mode: Mode) -> Option<Located> {
        let lvalue = Lvalue::of(self.program, whole).filter(|it| {
            self.checks_memory() && !matches!(it.object.ty.kind, TypeKind::Atomic(_))
        })?;
        let (object, pointer) = (lvalue.object, self.name());
        let has_no_shadow =
            |id| !self.shadowed.contains(&id) && !self.local_offsets.contains_key(&id);
        let trackers = if lvalue.root().is_ok_and(has_no_shadow) {
            Vec::new()
        } else {
            self.trackers(object.ty.space())
        };
        let companion = self.companion_at(object, &pointer);
        let needs_address = companion.is_some() && !matches!(object.kind, Kind::Variable(_));
        if trackers.is_empty()
            && !needs_address
            && !lvalue.is_subscripted
            && self.room.holds(object)
        {
            return None;
        }
        let is_aligned = lvalue.root().is_ok() || !self.checks.has(Check::Misaligned);
        let alignment = self.program.alignment_of(&object.ty).filter(|_| !is_aligned).unwrap_or(1);
        let components = object.ty.as_numbers().map_or(1, |it| it.1);
        let site = self.site(whole, Operation::Access { mode, alignment, components });
        let bounds = self.bounds_around(object);
        self.want_subscripts(object, mode);
        let mut code = format!(
            "{} = {}; ",
            self.program.declare(&object.ty.pointer(), &pointer),
            lvalue.address(self)
        );
        self.hoist_components(&lvalue, mode, &mut code);
        let is_record = matches!(object.ty.kind, TypeKind::Record(_));
        let runs = lvalue.bytes.iter().map(|run| {
            (
                run.start.to_string(),
                if is_record { format!("sizeof(*{pointer})") } else { run.end.to_string() },
            )
        });
        let is_private =
            matches!(object.ty.space(), Some(AddressSpace::Private | AddressSpace::Generic));
        let access = Access {
            site,
            bounds,
            address: self.address(&pointer, &object.ty),
            runs: runs.collect(),
            alignment,
            mode,
            may_be_partial: is_record
                || lvalue.is_subscripted
                || (is_private && whole.ty.is_vector()),
            trackers,
        };
        Some(Located {
            code,
            place: format!("(*{pointer}){}", lvalue.selection(self)),
            access,
            companion,
        })
    }

    /// Passes the bounds of a pointer in memory to the expression that uses it, if that wants them.
    fn pass_bounds(&mut self, user: &Expression, located: &Located) -> (String, String) {
        let wanted = located
            .companion
            .as_ref()
            .and_then(|it| Some((it, self.wanted_bounds.remove(&key(user))?)));
        wanted.map_or_else(Default::default, |(companion, name)| {
            (format!("{name} = __CT_NULL; "), format!("{name} = {companion}; "))
        })
    }

    /// The value of an operation on the lvalue, or zero if the access is skipped.
    fn guarded(&mut self, user: &Expression, located: Located, operation: String) -> String {
        let (before, after) = self.pass_bounds(user, &located);
        let (name, Located { code, access, .. }) = (self.name(), located);
        let (test, tracking, zero) =
            (access.test(), access.tracking("0"), zero(self.program, &user.ty));
        let declaration = self.program.declare_for(user, &name);
        let value = if tracking.is_empty() && after.is_empty() {
            operation
        } else {
            format!("({{ {tracking}{after}{operation}; }})")
        };
        // The declaration undoes the promotion of small integers by the conditional operator.
        format!("({{ {code}{before}{declaration} = {test} ? {value} : {zero}; {name}; }})")
    }

    pub fn read(&mut self, lvalue: &Expression) -> Option<String> {
        let located = self.locate(lvalue, Mode::Read)?;
        let place = located.place.clone();
        Some(self.guarded(lvalue, located, place))
    }

    pub fn step(&mut self, step: &Expression, target: &Expression) -> Option<String> {
        let Kind::Step { is_increment, is_prefix, .. } = step.kind else { return None };
        let (located, symbol) =
            (self.locate(target, Mode::Update)?, if is_increment { "++" } else { "--" });
        let operation = if is_prefix {
            format!("{symbol}{}", located.place)
        } else {
            format!("{}{symbol}", located.place)
        };
        Some(self.guarded(step, located, operation))
    }

    /// `name op value`, with any checks of its arithmetic. Side effects of the value go to `code`, because
    /// compilers evaluate the value of a compound assignment before they read its target.
    fn updated(
        &mut self,
        assignment: &Expression,
        operator: BinaryOperator,
        name: &str,
        value: &Expression,
        code: &mut String,
    ) -> String {
        let named = |name: String, like: &Expression| {
            like.derived(Kind::Predefined(name.into()), like.ty.value())
        };
        let hoisted = has_side_effects_below(assignment).then(|| match &value.kind {
            // A product stays in the expression of its sum, where the compiler may fuse them.
            Kind::Binary(BinaryOperator::Multiply, left, right) if value.ty.is_floating() => {
                let [left, right] = [left, right].map(|it| named(self.hoist(it, code), it).into());
                value.derived(Kind::Binary(BinaryOperator::Multiply, left, right), value.ty.clone())
            }
            _ => named(self.hoist(value, code), value),
        });
        let (old, value) = (named(name.into(), assignment), hoisted.as_ref().unwrap_or(value));
        self.operation(assignment, operator, &old, value).unwrap_or_else(|| {
            format!(
                "{name} {} {}",
                operator.symbol(),
                expressions::operand(self, value, operator.precedence() + 1)
            )
        })
    }

    pub fn assignment(
        &mut self,
        assignment: &Expression,
        operator: Option<BinaryOperator>,
        target: &Expression,
        value: &Expression,
    ) -> Option<String> {
        let Some(located) =
            self.locate(target, if operator.is_some() { Mode::Update } else { Mode::Write })
        else {
            return self.unchecked_assignment(assignment, operator, target, value);
        };
        let (before, after) = self.pass_bounds(assignment, &located);
        let (Located { code, place, access, companion }, mut first) = (located, String::new());
        let Some(operator) = operator else {
            let store =
                companion.map(|it| format!("{it} = {}; ", self.bounds(value))).unwrap_or_default();
            let name = self.hoist_as(&assignment.ty, value, &mut first);
            let (test, tracking) =
                (access.test(), access.tracking(&self.hash(&name, &assignment.ty)));
            // This is the order of clang.
            let both = if matches!(assignment.ty.kind, TypeKind::Record(_)) {
                code + &first
            } else {
                first + &code
            };
            return Some(format!(
                "({{ {both}{before}if ({test}) {{ {tracking}{place} = {name}; {store}{after}}} {name}; }})"
            ));
        };
        let (name, allowed) = (self.name(), self.name());
        let new = self.updated(assignment, operator, &name, value, &mut first);
        let (test, tracking, declaration) =
            (access.test(), access.tracking("0"), self.program.declare(&assignment.ty, &name));
        Some(format!(
            "({{ {first}{code}{before}{declaration} = {}; bool {allowed} = {test}; if ({allowed}) {name} = {place}; {name} = {new}; \
             if ({allowed}) {{ {tracking}{place} = {name}; {after}}} {name}; }})",
            zero(self.program, &assignment.ty)
        ))
    }

    /// An assignment to a variable may still have bounds to pass on, or arithmetic to check.
    fn unchecked_assignment(
        &mut self,
        assignment: &Expression,
        operator: Option<BinaryOperator>,
        target: &Expression,
        value: &Expression,
    ) -> Option<String> {
        match (operator, &target.kind) {
            (None, Kind::Variable(id)) if self.has_companion(*id) => {
                let (name, bounds) = (&self.program[*id].name, self.bounds(value));
                Some(format!(
                    "({name} = {}, {} = {bounds}, {name})",
                    expressions::operand(self, value, ASSIGNMENT),
                    companion(*id)
                ))
            }
            (Some(operator), _) if self.checks_operation(operator, &target.ty, value) => {
                let lvalue = Lvalue::of(self.program, target).filter(|it| !it.is_subscripted)?;
                let (pointer, name, mut first) = (self.name(), self.name(), String::new());
                let new = self.updated(assignment, operator, &name, value, &mut first);
                let address = format!(
                    "{} = {}",
                    self.program.declare(&lvalue.object.ty.pointer(), &pointer),
                    lvalue.address(self)
                );
                let place = format!("(*{pointer}){}", lvalue.selection(self));
                Some(format!(
                    "({{ {first}{address}; {} = {place}; {place} = {new}; }})",
                    self.program.declare(&assignment.ty, &name)
                ))
            }
            _ => None,
        }
    }
}
