//! Follows each pointer to the object that it came from.
//!
//! A pointer variable has a *companion* with its bounds, and so has a pointer in a private array or struct. Bounds
//! are passed to functions and returned from them. For any other pointer they are guessed from its address.

use super::pass::{STATE, Sanitizer};
use super::sites::key;
use super::survey::casts_pointer;
use crate::rewrite::expressions::{self, ASSIGNMENT, enclosed};
use crate::rewrite::statements;
use crate::syntax::ExpressionKind as Kind;
use crate::syntax::*;
use collector::sanitizer::Check;

/// Bounds that allow any access, and note that it was not checked.
const NOT_KNOWN: &str = "__ct_guess(__ct->control, 1, false)";

pub fn companion(id: VariableId) -> String {
    format!("__ct_bounds{}", id.0)
}

/// The one pointer that an integer is computed from by adding, subtracting and masking.
fn pointer_within(integer: &Expression) -> Option<&Expression> {
    use BinaryOperator::{Add, BitAnd, BitOr, Subtract};
    match &integer.kind {
        Kind::Cast(inner) if inner.ty.pointee().is_some() => Some(inner),
        Kind::Cast(inner) => pointer_within(inner),
        Kind::Binary(Add | Subtract | BitAnd | BitOr, left, right) if !casts_pointer(right) => {
            pointer_within(left)
        }
        _ => None,
    }
}

impl Sanitizer<'_> {
    /// A pointer as an integer. Those of all address spaces can be compared if they are made generic first.
    pub fn address(&self, pointer: &str, pointee: &Type) -> String {
        let is_generic = self.program.dialect.has_generic_space
            && pointee.space() != Some(AddressSpace::Constant);
        format!(
            "(ulong)(size_t){}({pointer})",
            if is_generic { "(const volatile void *)" } else { "" }
        )
    }

    /// Whether a variable is a pointer or an array of them, and its companion is kept up to date.
    pub fn has_companion(&self, id: VariableId) -> bool {
        let variable = &self.program[id];
        self.checks_memory()
            && variable.ty.innermost().is_pointer()
            && variable.ty.space() == Some(AddressSpace::Private)
            && !self.survey.escaped.contains(&id)
    }

    /// The companion of a pointer in an array or a struct, from the pointer's address.
    pub fn companion_at(&self, lvalue: &Expression, address: &str) -> Option<String> {
        match (&lvalue.kind, lvalue.root()) {
            _ if !lvalue.ty.is_pointer() => None,
            (Kind::Member(base, index), _) => {
                let TypeKind::Record(id) = base.ty.kind else { return None };
                let (record, field) =
                    (self.program.record_name(id), self.program.field_name(id, *index as usize));
                let distance = format!(
                    "(__builtin_offsetof({record}, __ct_bounds_{field}) - __builtin_offsetof({record}, {field}))"
                );
                let place = format!(
                    "(*(__private __ct_bounds *)((__private char *){address} + {distance}))"
                );
                self.survey.extended_records.contains(&id).then_some(place)
            }
            (Kind::Variable(_), Ok(id)) => self.has_companion(id).then(|| companion(id)),
            (_, Ok(id)) => self.has_companion(id).then(|| {
                let first = format!(
                    "({}){}",
                    self.program.declare(&lvalue.ty.pointer(), ""),
                    self.program[id].name
                );
                format!("{}[{address} - {first}]", companion(id))
            }),
            _ => None,
        }
    }

    pub fn bounds_of_variable(&mut self, id: VariableId) -> String {
        let (variable, number) = (&self.program[id], self.sites.object(self.program, id));
        let is_private = variable.ty.space() == Some(AddressSpace::Private);
        let address = match self.program.dialect.has_generic_space && is_private {
            true => format!("__ct_generic_address(&{})", variable.name),
            false => self.address(&format!("&{}", variable.name), &variable.ty),
        };
        let bounds = format!("__ct_object({address}, sizeof({}), {number})", variable.name);
        match self.local_offsets.get(&id) {
            Some(offset) => format!("__ct_local({bounds}, __ct, {offset})"),
            None if self.shadowed.contains(&id) => {
                format!("__ct_private({bounds}, __ct_written{})", id.0)
            }
            None => bounds,
        }
    }

    /// Whether an integer that [`pointer_within`] accepts has an operand that is not constant.
    fn adds_variable(&self, integer: &Expression) -> bool {
        match &integer.kind {
            Kind::Binary(_, left, right) => {
                self.program.integer_value(right).is_none() || self.adds_variable(left)
            }
            Kind::Cast(inner) => inner.ty.pointee().is_none() && self.adds_variable(inner),
            _ => false,
        }
    }

    /// The bounds of the object that an lvalue is in, as [`Self::bounds`] gives them.
    pub fn bounds_around(&mut self, lvalue: &Expression) -> String {
        match lvalue.root() {
            Ok(id) => self.bounds_of_variable(id),
            Err(pointer) if pointer.ty.is_pointer() => self.bounds(pointer),
            // A literal, or a part of a function's result.
            Err(_) => NOT_KNOWN.into(),
        }
    }

    /// An expression for a pointer's bounds, which is right just after the pointer has been evaluated. It must be
    /// asked for before the pointer is printed.
    pub fn bounds(&mut self, pointer: &Expression) -> String {
        let own_companion = |it: &Expression| match it.kind {
            Kind::Variable(id) if self.has_companion(id) => Some(companion(id)),
            _ => None,
        };
        let origin = match &pointer.kind {
            _ if pointer.ty.is_array() => return self.bounds_around(pointer),
            Kind::AddressOf(lvalue) => return self.bounds_around(lvalue),
            Kind::Predefined(name) if &**name == "NULL" => return "__CT_NULL".into(),
            _ if self.program.integer_value(pointer) == Some(0) => return "__CT_NULL".into(),
            _ if !pointer.ty.is_pointer() => {
                self.first_guess.get_or_insert(pointer.place);
                return NOT_KNOWN.into();
            }
            Kind::Assign(_, target, _) | Kind::Step { target, .. } => {
                own_companion(target).ok_or(None)
            }
            Kind::Cast(inner)
                if inner.ty.pointee().is_some() || self.program.integer_value(inner) == Some(0) =>
            {
                Err(Some(&**inner))
            }
            Kind::Cast(inner) => match pointer_within(inner) {
                Some(origin) if self.adds_variable(inner) => {
                    self.first_guess.get_or_insert(pointer.place);
                    Ok(format!("__ct_doubted({})", self.bounds(origin)))
                }
                origin => Err(origin),
            },
            Kind::Binary(_, left, right) => {
                Err(Some(if left.ty.pointee().is_some() { &**left } else { right }))
            }
            Kind::Comma(_, last) => Err(Some(&**last)),
            Kind::BuiltinCall(_, arguments) => Err(arguments.first()),
            _ => own_companion(pointer).ok_or(None),
        };
        match origin {
            Ok(text) => text,
            Err(Some(inner)) => self.bounds(inner),
            Err(None) if self.wanted_bounds.contains_key(&key(pointer)) => {
                self.wanted_bounds[&key(pointer)].clone()
            }
            Err(None) => {
                let name = self.name();
                self.temporaries += &format!("__ct_bounds {name};\n");
                self.wanted_bounds.insert(key(pointer), name.clone());
                name
            }
        }
    }

    /// A pointer whose bounds are wanted. Whatever can set those takes them out of `wanted_bounds`.
    pub fn value_with_bounds(&mut self, pointer: &Expression) -> String {
        let (name, wanted) = (self.name(), self.wanted_bounds[&key(pointer)].clone());
        let declaration = self.program.declare_for(pointer, &name);
        if let Kind::Conditional(test, yes, no) = &pointer.kind {
            self.wanted_bounds.remove(&key(pointer));
            let test = expressions::operand(self, test, 3);
            let [yes, no] = [yes, no].map(|arm| {
                let bounds = self.bounds(arm);
                format!(
                    "({{ {declaration} = {}; {wanted} = {bounds}; {name}; }})",
                    expressions::operand(self, arm, ASSIGNMENT)
                )
            });
            return format!("({test} ? {yes} : {no})");
        }
        let text = self.checked_value(pointer);
        let (Some(_), Some(pointee)) =
            (self.wanted_bounds.remove(&key(pointer)), pointer.ty.pointee())
        else {
            return text;
        };
        self.first_guess.get_or_insert(pointer.place);
        let may_be_global =
            matches!(pointee.space(), Some(AddressSpace::Global | AddressSpace::Generic));
        let guess =
            format!("__ct_guess(__ct->control, {}, {may_be_global})", self.address(&name, pointee));
        format!(
            "({{ {declaration} = {}; {wanted} = {guess}; {name}; }})",
            enclosed(text, pointer, ASSIGNMENT)
        )
    }

    fn pointer_parameters(
        &self,
        function: FunctionId,
    ) -> impl Iterator<Item = (usize, VariableId)> + use<'_> {
        let all = self.program[function].parameters.iter().copied().enumerate();
        all.filter(|&(_, id)| self.checks_memory() && self.program[id].ty.is_pointer())
    }

    fn returns_bounds(&self, function: FunctionId) -> bool {
        self.checks_memory() && self.program[function].result.is_pointer()
    }

    pub fn parameters_of_helper(&self) -> Vec<String> {
        let bounds = self
            .pointer_parameters(self.function)
            .map(|(_, id)| format!("__ct_bounds {}", companion(id)));
        let result = self
            .returns_bounds(self.function)
            .then(|| "__private __ct_bounds *__ct_returned".into());
        ["__private __ct_state *__ct, ulong __ct_path".into()]
            .into_iter()
            .chain(bounds)
            .chain(result)
            .collect()
    }

    /// A call of a function of the program. Compilers evaluate arguments from the left, so bounds follow pointers.
    pub fn call(
        &mut self,
        call: &Expression,
        callee: FunctionId,
        arguments: &[Expression],
    ) -> String {
        let pointers: Vec<_> = self
            .pointer_parameters(callee)
            .filter_map(|(position, _)| arguments.get(position))
            .collect();
        let bounds: Vec<_> = pointers.into_iter().map(|it| self.bounds(it)).collect();
        let mut all = expressions::arguments(self, arguments);
        all.push(format!("{STATE} + {}ul", self.sites.offset_of(call)));
        all.extend(bounds);
        if self.returns_bounds(callee) {
            all.push(format!("&{}", self.bounds(call)));
            self.wanted_bounds.remove(&key(call));
        }
        format!("{}({})", self.program[callee].name, all.join(", "))
    }

    /// A `return`.
    pub fn leave(&mut self, value: Option<&Expression>) -> String {
        let (result, last) = (&self.program[self.function].result, self.before_return());
        let Some(value) = value else { return format!("{{ {last}return; }}\n") };
        if result.kind == TypeKind::Void {
            return format!("{{ {}; {last}return; }}\n", expressions::operand(self, value, 0));
        }
        let bounds = self
            .returns_bounds(self.function)
            .then(|| format!("*__ct_returned = {}; ", self.bounds(value)));
        let mut code = String::new();
        let name = self.hoist_as(result, value, &mut code);
        format!("{{ {code}{}{last}return {name}; }}\n", bounds.unwrap_or_default())
    }

    pub fn fields_for_bounds(&self, id: RecordId) -> String {
        let is_extended = self.checks_memory() && self.survey.extended_records.contains(&id);
        let pointers = self.program[id]
            .fields
            .iter()
            .enumerate()
            .filter(|(_, it)| is_extended && it.ty.is_pointer());
        pointers
            .map(|(index, _)| {
                format!("__ct_bounds __ct_bounds_{};\n", self.program.field_name(id, index))
            })
            .collect()
    }

    pub fn initializer_with_bounds(&mut self, initializer: &Initializer, ty: &Type) -> String {
        let mut companions = String::new();
        if let (Initializer::List(entries), TypeKind::Record(id)) = (initializer, &ty.kind)
            && self.checks_memory()
            && self.survey.extended_records.contains(id)
        {
            for (index, inner) in entries {
                if let (Initializer::Value(value), true) =
                    (inner, self.program[*id].fields[*index as usize].ty.is_pointer())
                {
                    companions += &format!(
                        ", .__ct_bounds_{} = {}",
                        self.program.field_name(*id, *index as usize),
                        self.bounds(value)
                    );
                }
            }
        }
        let mut text = expressions::initializer(self, initializer, ty);
        if !companions.is_empty() {
            text.insert_str(text.len() - 1, &companions);
        }
        text
    }

    /// Adds a statement for the companion of each pointer in an initializer. `first` counts the pointers before it.
    fn set_companions(
        &mut self,
        name: &str,
        initializer: &Initializer,
        ty: &Type,
        first: u64,
        code: &mut String,
    ) {
        match (initializer, &ty.kind) {
            (Initializer::Value(value), _) => {
                *code += &format!("{name}[{first}] = {};\n", self.bounds(value))
            }
            (Initializer::List(entries), TypeKind::Array(element, _)) => {
                let each =
                    self.program.size_of(element).unwrap_or(0) / self.program.dialect.pointer_bytes;
                entries.iter().for_each(|(index, inner)| {
                    self.set_companions(name, inner, element, first + index * each, code)
                })
            }
            _ => {}
        }
    }

    /// With the variable's companion and its shadow.
    pub fn declaration(&mut self, id: VariableId, initializer: Option<&Initializer>) -> String {
        let (variable, name, mut after) = (&self.program[id], companion(id), String::new());
        let size = self.program.size_of(&variable.ty).unwrap_or(0);
        match (self.has_companion(id), initializer) {
            (false, _) => {}
            (true, _) if variable.ty.is_array() => {
                after = format!(
                    "__ct_bounds {name}[{}] = {{{{0}}}};\n",
                    size / self.program.dialect.pointer_bytes
                );
                initializer
                    .into_iter()
                    .for_each(|it| self.set_companions(&name, it, &variable.ty, 0, &mut after));
            }
            (true, Some(Initializer::Value(value))) => {
                after = format!("__ct_bounds {name} = {};\n", self.bounds(value))
            }
            (true, _) => after = format!("__ct_bounds {name} = __CT_NULL;\n"),
        }
        match variable.ty.space() {
            Some(AddressSpace::Local) if self.has_shadows() && size > 0 => {
                self.local_offsets.insert(id, self.local_bytes);
                self.local_bytes += size.next_multiple_of(8);
            }
            Some(AddressSpace::Private)
                if self.checks.has(Check::Uninitialised)
                    && size > 0
                    && initializer.is_none()
                    && !self.survey.assembly_outputs.contains(&id) =>
            {
                self.shadowed.insert(id);
                after +=
                    &format!("uchar __ct_written{}[sizeof({})] = {{0}};\n", id.0, variable.name);
            }
            _ => {}
        }
        statements::declaration(self, id, initializer) + &after
    }
}
