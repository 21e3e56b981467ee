//! The places where a work-item can stop, and the variables that are visible at each.

use super::objects::Objects;
use crate::syntax::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Within a function, the stops have the order in which straight code reaches them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StopId(pub u32);

/// The moment just before a statement or a condition runs, or the start or the end of a function.
pub struct Stop {
    pub place: Place,
    /// The last line of its expression.
    pub(super) last_line: u32,
    pub function: FunctionId,
    /// It is the third part of a `for`, which stepping passes over.
    pub is_minor: bool,
    /// The innermost visible variable, as an index into [`Outline::declared`].
    scope: Option<usize>,
}

/// What a stop stands before. A node is known by its address, since the tree never changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    KernelStart,
    End(FunctionId),
    Statement(usize),
    Expression(usize),
}

impl Anchor {
    pub fn statement(statement: &Statement) -> Self {
        Self::Statement(std::ptr::from_ref(statement).addr())
    }

    pub fn expression(expression: &Expression) -> Self {
        Self::Expression(std::ptr::from_ref(expression).addr())
    }
}

#[derive(Default)]
struct Stops {
    all: Vec<Stop>,
    anchors: FxHashMap<Anchor, StopId>,
    /// Each variable, with the one that is next outwards from it.
    declared: Vec<(VariableId, Option<usize>)>,
    /// The parameters, and the variables that have an initializer.
    initialised: FxHashSet<VariableId>,
}

/// A kernel, with all that it reaches.
pub struct Outline {
    pub(super) program: Program,
    pub kernel: FunctionId,
    /// Those that have bodies, each after its callees.
    pub functions: Vec<FunctionId>,
    stops: Stops,
    pub(super) objects: Objects,
}

struct Walk<'a> {
    stops: &'a mut Stops,
    function: FunctionId,
    scope: Option<usize>,
}

impl Walk<'_> {
    fn stop(&mut self, anchor: Anchor, place: Place, node: Option<Node>) -> &mut Stop {
        let places = node.into_iter().flat_map(Node::expressions).map(|it| it.place);
        let lines = places.filter(|it| it.file == place.file).map(|it| it.line);
        let (last_line, all) = (lines.fold(place.line, u32::max), &mut self.stops.all);
        let id = all.len();
        self.stops.anchors.insert(anchor, StopId(id as u32));
        all.push(Stop {
            place,
            last_line,
            function: self.function,
            is_minor: false,
            scope: self.scope,
        });
        &mut all[id]
    }

    fn declare(&mut self, variable: VariableId, is_initialised: bool) {
        self.stops.declared.push((variable, self.scope));
        self.stops.initialised.extend(is_initialised.then_some(variable));
        self.scope = Some(self.stops.declared.len() - 1);
    }

    fn block(&mut self, all: &[Statement]) {
        let outer = self.scope;
        all.iter().for_each(|it| self.statement(it));
        self.scope = outer;
    }

    fn body(&mut self, body: &Statement) {
        self.block(std::slice::from_ref(body));
    }

    /// Finds the statements within expressions.
    fn operands(&mut self, node: Node) {
        match node {
            Node::Expression(Expression { kind: ExpressionKind::Statements(all), .. }) => {
                self.block(all)
            }
            _ => node.for_each_child(&mut |child| self.operands(child)),
        }
    }

    fn test(&mut self, expression: &Expression, place: Place, is_minor: bool) {
        let node = Node::Expression(expression);
        self.stop(Anchor::expression(expression), place, Some(node)).is_minor = is_minor;
        self.operands(node);
    }

    fn repetition(&mut self, statement: &Statement, repeated: &Loop) {
        let outer = self.scope;
        repeated.start.iter().for_each(|it| self.statement(it));
        match (&repeated.condition, repeated.tests_last) {
            (None, _) => _ = self.stop(Anchor::statement(statement), statement.place, None),
            (Some(condition), false) => self.test(condition, statement.place, false),
            (Some(_), true) => {}
        }
        self.body(&repeated.body);
        if let Some(step) = &repeated.step {
            self.test(step, statement.place, true);
        }
        if let Some(condition) = repeated.condition.as_ref().filter(|_| repeated.tests_last) {
            self.test(condition, condition.place, false);
        }
        self.scope = outer;
    }

    fn statement(&mut self, statement: &Statement) {
        use StatementKind::*;
        match &statement.kind {
            Block(all) => self.block(all),
            If(test, yes, no) => {
                self.test(test, statement.place, false);
                [yes].into_iter().chain(no).for_each(|it| self.body(it));
            }
            Switch(value, body) => {
                self.test(value, statement.place, false);
                self.body(body);
            }
            Loop(repeated) => self.repetition(statement, repeated),
            Case(_) | Label(_) | Pragma(_) => {}
            Declaration(variable, None) => self.declare(*variable, false),
            Declaration(..) | Expression(_) | Goto(_) | Break | Continue | Return(_)
            | Assembly(_) => {
                let node = Node::Statement(statement);
                self.stop(Anchor::statement(statement), statement.place, Some(node));
                self.operands(node);
                if let Declaration(variable, _) = statement.kind {
                    self.declare(variable, true);
                }
            }
        }
    }
}

impl Outline {
    pub fn new(program: Program, kernel: &str) -> Result<Self, Unreadable> {
        let kernel = program.kernel(kernel)?;
        let (mut functions, mut stops) = (program.reached(&[kernel])?, Stops::default());
        functions.retain(|&it| !program[it].is_external());
        with_large_stack(|| {
            for &id in &functions {
                let (function, mut walk) =
                    (&program[id], Walk { stops: &mut stops, function: id, scope: None });
                function.parameters.iter().for_each(|&it| walk.declare(it, true));
                if id == kernel {
                    walk.stop(Anchor::KernelStart, function.place, None);
                }
                function.statements().iter().for_each(|it| walk.statement(it));
                walk.stop(Anchor::End(id), function.end, None);
            }
        });
        let objects = Objects::of(&program, kernel, &functions);
        Ok(Self { program, kernel, functions, stops, objects })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn stops(&self) -> impl Iterator<Item = (StopId, &Stop)> {
        (0..).map(StopId).zip(&self.stops.all)
    }

    pub(super) fn stop_at(&self, anchor: Anchor) -> Option<StopId> {
        self.stops.anchors.get(&anchor).copied()
    }

    /// The stop before the kernel's first statement.
    pub fn start(&self) -> StopId {
        self.stops.anchors[&Anchor::KernelStart]
    }

    /// The variables of its function that have a name there, the innermost last.
    pub fn visible(&self, stop: StopId) -> Vec<VariableId> {
        let (declared, mut names) = (&self.stops.declared, FxHashSet::default());
        let outwards =
            std::iter::successors(self[stop].scope, |&at| declared[at].1).map(|at| declared[at].0);
        let is_named = |&id: &VariableId| {
            !self.program[id].name.is_empty() && names.insert(&self.program[id].name)
        };
        let mut all: Vec<_> = outwards.filter(is_named).collect();
        all.reverse();
        all
    }

    pub(super) fn is_initialised(&self, variable: VariableId) -> bool {
        self.stops.initialised.contains(&variable)
    }

    /// Whether a record has all of a variable's changes. Other work-items may change one that is not private.
    pub fn is_recorded(&self, variable: VariableId) -> bool {
        let ty = &self.program[variable].ty;
        ty.space() == Some(AddressSpace::Private) && self.program.size_of(ty).is_some()
    }
}

impl std::ops::Index<StopId> for Outline {
    type Output = Stop;

    fn index(&self, id: StopId) -> &Stop {
        &self.stops.all[id.0 as usize]
    }
}
