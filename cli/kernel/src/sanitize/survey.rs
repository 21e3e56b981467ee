//! What must be known of all of a kernel's functions before any of them is rewritten.

use crate::syntax::ExpressionKind as Kind;
use crate::syntax::builtins::{self, Effect};
use crate::syntax::*;
use rustc_hash::FxHashSet;

/// What a call does, unless the program has the function's body.
pub fn effect(program: &Program, call: &Expression) -> Option<Effect> {
    match &call.kind {
        Kind::BuiltinCall(name, arguments) => Some(builtins::effect(name, arguments)),
        Kind::Call(id, arguments) if program[*id].is_external() => {
            Some(builtins::effect(&program[*id].name, arguments))
        }
        _ => None,
    }
}

/// Whether a pointer is cast anywhere in an expression, so that an integer may hold its address.
pub fn casts_pointer(expression: &Expression) -> bool {
    Node::Expression(expression)
        .expressions()
        .any(|it| matches!(&it.kind, Kind::Cast(inner) if inner.ty.pointee().is_some()))
}

#[derive(Default)]
pub struct Survey {
    /// Their addresses are taken, so they can change without being named.
    pub escaped: FxHashSet<VariableId>,
    /// They are assigned after their declarations.
    pub assigned: FxHashSet<VariableId>,
    /// Inline assembly writes them.
    pub assembly_outputs: FxHashSet<VariableId>,
    /// Structs whose layout nothing depends on, and which can so have fields for the bounds of their pointers.
    pub extended_records: FxHashSet<RecordId>,
    /// The first place where a pointer goes to code that cannot be checked, and what that is.
    pub opaque_use: Option<(Place, String)>,
    /// A pointer to constant data becomes one to data that is not.
    pub drops_const: bool,
    pub has_copies: bool,
    pub other_ordering: Option<&'static str>,
}

struct Surveyor<'p> {
    program: &'p Program,
    found: Survey,
    fixed_records: FxHashSet<RecordId>,
    /// Types that have been looked at.
    seen: FxHashSet<&'p Type>,
    has_untyped_pointers: bool,
    has_atomics: bool,
    has_fences: bool,
}

impl<'p> Surveyor<'p> {
    /// The layout of a type, and of all in it, must stay.
    fn fix(&mut self, ty: &Type) {
        if let TypeKind::Record(id) = ty.innermost().kind
            && self.fixed_records.insert(id)
        {
            self.program[id].fields.iter().for_each(|field| self.fix(&field.ty));
        }
    }

    fn note_type(&mut self, ty: &'p Type) {
        if ty.as_numbers().is_some() || !self.seen.insert(ty) {
            return;
        }
        if matches!(
            ty.space(),
            Some(AddressSpace::Global | AddressSpace::Local | AddressSpace::Constant)
        ) {
            self.fix(ty);
        }
        match &ty.kind {
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => {
                self.has_untyped_pointers |= inner.kind == TypeKind::Void
                    && matches!(inner.space(), Some(AddressSpace::Private | AddressSpace::Generic));
                self.note_type(inner)
            }
            TypeKind::Record(id) => {
                if self.program[*id].is_union {
                    self.fix(ty);
                }
                self.program[*id].fields.iter().for_each(|field| self.note_type(&field.ty))
            }
            _ => {}
        }
    }

    fn escape(&mut self, lvalue: &Expression) {
        self.found.escaped.extend(lvalue.root().ok());
        if let Kind::Member(base, _) = &lvalue.kind
            && lvalue.ty.is_pointer()
        {
            self.fix(&base.ty);
        }
    }

    fn opaque(&mut self, place: Place, what: String) {
        self.found.opaque_use.get_or_insert((place, what));
    }

    fn expression(&mut self, expression: &'p Expression) {
        if !matches!(&expression.kind, Kind::Predefined(_)) {
            self.note_type(&expression.ty);
        }
        match &expression.kind {
            Kind::AddressOf(lvalue) => self.escape(lvalue),
            Kind::Assign(_, target, _) | Kind::Step { target, .. } => {
                self.found.assigned.extend(target.root().ok())
            }
            Kind::Query(_, ty) => self.fix(ty),
            Kind::Cast(inner) => {
                let (from, to) = (inner.ty.pointee(), expression.ty.pointee());
                if from.map(|it| &it.kind) != to.map(|it| &it.kind) {
                    from.into_iter().chain(to).for_each(|it| self.fix(it));
                }
                self.found.drops_const |= from.is_some_and(|it| it.qualifiers.is_const)
                    && to.is_none_or(|it| !it.qualifiers.is_const);
            }
            Kind::Index(base, _) | Kind::Dereference(base) if base.ty.is_unknown() => {
                self.opaque(expression.place, "a pointer whose type only the driver knows".into())
            }
            _ => {}
        }
        let name = match &expression.kind {
            Kind::BuiltinCall(name, _) => name,
            Kind::Call(id, _) => &self.program[*id].name,
            _ => return,
        };
        match effect(self.program, expression) {
            Some(Effect::Unknown) => self.opaque(expression.place, format!("{name}()")),
            Some(Effect::Fence) => self.has_fences = true,
            Some(Effect::SubGroup | Effect::WorkGroup) if &**name != "wait_group_events" => {
                self.found.other_ordering = Some("functions of work-groups or sub-groups")
            }
            Some(Effect::Memory(uses)) => {
                self.found.has_copies |= name.starts_with("async_");
                self.has_atomics |= uses[0].mode.is_atomic();
                // The atomics of OpenCL C 2.0 order memory themselves.
                let is_ordering =
                    |it: &Expression| it.ty.pointee().is_some_and(|it| it.as_numbers().is_none());
                self.has_fences |= uses[0].mode.is_atomic()
                    && Node::Expression(expression).expressions().any(is_ordering);
            }
            _ => {}
        }
    }

    fn node(&mut self, node: Node<'p>) {
        // An array that is not subscripted decays to a pointer.
        let subscripted = match node {
            Node::Expression(Expression { kind: Kind::Index(base, _), .. }) => Some(&**base),
            _ => None,
        };
        node.for_each_child(&mut |child| match child {
            Node::Expression(array)
                if array.ty.is_array()
                    && !subscripted.is_some_and(|it| std::ptr::eq(it, array)) =>
            {
                self.escape(array)
            }
            _ => {}
        });
        match node {
            Node::Expression(expression) => self.expression(expression),
            Node::Statement(Statement { kind: StatementKind::Declaration(id, _), .. }) => {
                self.note_type(&self.program[*id].ty)
            }
            Node::Statement(Statement { kind: StatementKind::Assembly(assembly), place }) => {
                let is_synchronizing =
                    ["bar", "fence", "waitcnt"].iter().any(|it| assembly.template.contains(it));
                self.found.other_ordering =
                    self.found.other_ordering.or(is_synchronizing.then_some("inline assembly"));
                for (_, output) in &assembly.outputs {
                    self.found.assembly_outputs.extend(output.root().ok());
                    self.escape(output);
                }
                let mut operands = assembly.inputs.iter().map(|it| &it.1);
                if operands.any(|it| it.ty.pointee().is_some() || casts_pointer(it))
                    || assembly.outputs.iter().any(|it| it.1.root().is_err())
                {
                    self.opaque(*place, "inline assembly".into());
                }
            }
            Node::Statement(_) => {}
        }
    }
}

impl Survey {
    pub fn of(program: &Program, functions: &[FunctionId], kernel: FunctionId) -> Self {
        let mut surveyor = Surveyor {
            program,
            found: Self::default(),
            fixed_records: FxHashSet::default(),
            seen: FxHashSet::default(),
            has_untyped_pointers: false,
            has_atomics: false,
            has_fences: false,
        };
        program[kernel].parameters.iter().for_each(|&id| surveyor.fix(&program[id].ty));
        for &id in functions {
            program[id].parameters.iter().for_each(|&id| surveyor.note_type(&program[id].ty));
            program[id].nodes().for_each(|node| surveyor.node(node));
        }
        let Surveyor { mut found, fixed_records, seen, .. } = surveyor;
        if surveyor.has_atomics && surveyor.has_fences {
            found.other_ordering = Some("atomics and fences");
        }
        if !surveyor.has_untyped_pointers && found.opaque_use.is_none() {
            let records = seen
                .iter()
                .filter_map(|ty| if let TypeKind::Record(id) = ty.kind { Some(id) } else { None });
            let has_pointer =
                |id: &RecordId| program[*id].fields.iter().any(|it| it.ty.is_pointer());
            found.extended_records =
                records.filter(|id| has_pointer(id) && !fixed_records.contains(id)).collect();
        }
        found
    }
}
