//! The pass: its state, and which of the other modules rewrites each kind of node.

use super::branches::Branches;
use super::room::Room;
use super::runtime::{self, Configuration};
use super::sites::{self, Operation, Site, Sites, key};
use super::survey::Survey;
use crate::rewrite::{Pass, expressions, statements};
use crate::syntax::builtins::Mode;
use crate::syntax::*;
use collector::sanitizer::{Check, Checks};
use rustc_hash::{FxHashMap, FxHashSet};

/// The first arguments of the runtime's functions.
pub const STATE: &str = "__ct, __ct_path";

pub struct Sanitizer<'p> {
    pub program: &'p Program,
    /// Callees before their callers.
    pub functions: &'p [FunctionId],
    pub kernel: FunctionId,
    pub checks: Checks,
    pub limits: Vec<String>,
    pub survey: Survey,
    pub room: Room<'p>,
    pub branches: Branches,
    pub sites: Sites,
    /// The function at hand.
    pub function: FunctionId,
    /// Declarations for its prologue.
    pub temporaries: String,
    /// The pointers whose bounds are known only when they are evaluated, and the variables that are to get those.
    pub wanted_bounds: FxHashMap<usize, String>,
    /// The subscripts on the way to an element that is accessed, and how it is.
    pub accessed_elements: FxHashMap<usize, Mode>,
    /// Expressions whose values are in variables already.
    pub evaluated: FxHashMap<usize, String>,
    /// The private variables that have shadows.
    pub shadowed: FxHashSet<VariableId>,
    /// The offset of each local variable in a slot of shadows.
    pub local_offsets: FxHashMap<VariableId, u64>,
    pub local_bytes: u64,
    /// The first pointer whose object has to be found by its address.
    pub first_guess: Option<Place>,
    names: usize,
}

impl<'p> Sanitizer<'p> {
    pub fn new(program: &'p Program, functions: &'p [FunctionId], mut checks: Checks) -> Self {
        let (kernel, mut limits) = (functions[functions.len() - 1], Vec::new());
        let survey = Survey::of(program, functions, kernel);
        // The other checks of memory would be wrong, or unsafe, outside an object.
        if [Check::Misaligned, Check::ReadOnly, Check::Uninitialised, Check::DataRace]
            .into_iter()
            .any(|it| checks.has(it))
        {
            checks = checks.with(Check::OutOfBounds);
        }
        if checks.has(Check::DataRace) && !program.dialect.has_long_atomics {
            checks = checks.without(Check::DataRace);
            limits.push("races are not checked, because the device has no 64-bit atomics".into());
        }
        if checks.has(Check::DataRace) && survey.has_copies {
            limits.push("asynchronous copies are not checked for races".into());
        }
        if let Some((place, what)) =
            survey.opaque_use.as_ref().filter(|_| checks.has(Check::OutOfBounds))
        {
            limits.push(format!(
                "the accesses of {what} are not checked ({})",
                program.location(*place)
            ));
        }
        let branches =
            checks.has(Check::Divergence).then(|| Branches::of(program, functions, &survey));
        let branches = branches
            .unwrap_or_else(|| Ok(Branches::without_votes(program, functions)))
            .unwrap_or_else(|why| {
                checks = checks.without(Check::Divergence);
                limits.push(format!("barriers are not checked, because {why}"));
                Branches::without_votes(program, functions)
            });
        let mut sites = Sites::new(program, functions, kernel);
        sites.other_ordering = survey.other_ordering;
        Self {
            program,
            functions,
            kernel,
            checks,
            limits,
            room: Room::of(program, functions, &survey),
            survey,
            branches,
            sites,
            function: kernel,
            temporaries: String::new(),
            wanted_bounds: FxHashMap::default(),
            accessed_elements: FxHashMap::default(),
            evaluated: FxHashMap::default(),
            shadowed: FxHashSet::default(),
            local_offsets: FxHashMap::default(),
            local_bytes: 0,
            first_guess: None,
            names: 0,
        }
    }

    /// A pass to begin again with, if a write that this one cannot follow would make later reads look uninitialised.
    pub fn without_unsound_checks(&self) -> Option<Self> {
        let place = self.first_guess.or(self.survey.opaque_use.as_ref().map(|it| it.0));
        let place = place.filter(|_| self.checks.has(Check::Uninitialised))?;
        let mut pass =
            Self::new(self.program, self.functions, self.checks.without(Check::Uninitialised));
        pass.limits = self.limits.clone();
        let location = self.program.location(place);
        pass.limits.push(format!(
            "uninitialised reads are not checked, because a pointer cannot be followed ({location})"
        ));
        Some(pass)
    }

    pub fn checks_memory(&self) -> bool {
        self.checks.has(Check::OutOfBounds)
    }

    pub fn has_shadows(&self) -> bool {
        runtime::has_shadows(self.checks)
    }

    /// A name that nothing else has.
    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("__ct_{}", self.names)
    }

    /// Numbers a place where a fault may be reported.
    pub fn site(&mut self, expression: &Expression, operation: Operation) -> usize {
        self.sites.sites.push(Site {
            function: self.function,
            place: expression.place,
            in_macro: self.program.macro_of(expression).map(|it| it.0.clone()),
            text: sites::quote(self.program, expression),
            operation,
        });
        self.sites.sites.len() - 1
    }

    /// Adds a declaration of a variable with an expression's value to `code`, and returns its name.
    pub fn hoist(&mut self, expression: &Expression, code: &mut String) -> String {
        let (name, value) =
            (self.name(), expressions::operand(self, expression, expressions::ASSIGNMENT));
        *code += &format!("{} = {value}; ", self.program.declare_for(expression, &name));
        name
    }

    /// As [`Self::hoist`], with a conversion to a type.
    pub fn hoist_as(&mut self, ty: &Type, expression: &Expression, code: &mut String) -> String {
        let (name, value) =
            (self.name(), expressions::operand(self, expression, expressions::ASSIGNMENT));
        *code += &format!("{} = {value}; ", self.program.declare(ty, &name));
        name
    }

    /// An expression, apart from the bounds that may be wanted of it.
    pub fn checked_value(&mut self, expression: &Expression) -> String {
        let text = match &expression.kind {
            ExpressionKind::Assign(operator, target, value) => {
                self.assignment(expression, *operator, target, value)
            }
            ExpressionKind::Step { target, .. } => self.step(expression, target),
            ExpressionKind::Call(id, arguments) if !self.program[*id].is_external() => {
                Some(self.call(expression, *id, arguments))
            }
            ExpressionKind::BuiltinCall(..) | ExpressionKind::Call(..) => {
                self.builtin(expression).or_else(|| self.arithmetic(expression))
            }
            _ if expression.is_lvalue() => self.read(expression),
            _ => self.arithmetic(expression),
        };
        text.unwrap_or_else(|| match expression.is_lvalue() {
            true => self.target(expression),
            false => expressions::value(self, expression),
        })
    }
}

impl<'p> Pass<'p> for Sanitizer<'p> {
    fn program(&self) -> &'p Program {
        self.program
    }

    fn expression(&mut self, expression: &Expression) -> String {
        if let Some(name) = self.evaluated.remove(&key(expression)) {
            return name;
        }
        match self.wanted_bounds.contains_key(&key(expression)) {
            true => self.value_with_bounds(expression),
            false => self.checked_value(expression),
        }
    }

    fn target(&mut self, lvalue: &Expression) -> String {
        self.checked_subscript(lvalue).unwrap_or_else(|| expressions::target(self, lvalue))
    }

    fn condition(&mut self, condition: &Expression, of: &Statement) -> String {
        self.voted(condition, of)
    }

    fn statement(&mut self, statement: &Statement) -> String {
        let text = match &statement.kind {
            StatementKind::Declaration(id, initializer) => {
                return self.declaration(*id, initializer.as_ref());
            }
            StatementKind::Return(value) => return self.leave(value.as_ref()),
            StatementKind::Loop(repeated) => self.repetition(statement, repeated),
            _ => statements::statement(self, statement),
        };
        self.joined(statement, text)
    }

    fn initializer(&mut self, initializer: &Initializer, ty: &Type) -> String {
        self.initializer_with_bounds(initializer, ty)
    }

    fn enter(&mut self, function: FunctionId) {
        self.function = function;
    }

    fn extra_parameters(&mut self, function: FunctionId) -> Vec<String> {
        if function == self.kernel { self.hidden_parameters() } else { self.parameters_of_helper() }
    }

    fn prologue(&mut self, function: FunctionId) -> String {
        let entry = if function == self.kernel { self.entry() } else { String::new() };
        entry + &std::mem::take(&mut self.temporaries) + &self.remember_split()
    }

    fn epilogue(&mut self, _: FunctionId) -> String {
        self.before_return()
    }

    fn extra_fields(&mut self, record: RecordId) -> String {
        self.fields_for_bounds(record)
    }

    fn prelude(&mut self) -> String {
        runtime::source(&Configuration {
            checks: self.checks,
            parameters: self.program[self.kernel].parameters.len(),
            has_votes: self.branches.has_votes(),
            follows_pointers: self.first_guess.is_some(),
            has_static: self.program.dialect.version >= 120,
        })
    }
}
