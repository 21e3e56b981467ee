//! Puts the stops into a kernel, and hands the log from function to function.
//!
//! All that the pass adds is an expression, so that it fits wherever C has one. A work-item's `depth` is 0
//! unless it is the one that logs.

use super::log::{self, Word};
use super::outline::Anchor;
use super::products::Products;
use super::{ObjectId, Outline, Plan, Restraints, Role, Site};
use crate::rewrite::{Pass, expressions, statements};
use crate::syntax::*;
use std::collections::BTreeSet;

pub(super) const LOG: &str = "__ct_d_log";
pub(super) const DEPTH: &str = "__ct_d_depth";
pub(super) const ITEM: &str = "__ct_d_item";
/// The address of the byte whose writers are marked.
pub(super) const TARGET: &str = "__ct_d_target";

pub(super) struct Recorder<'p> {
    pub outline: &'p Outline,
    pub plan: &'p Plan,
    restraints: Restraints,
    pub sites: Vec<Site>,
    /// The function at hand.
    pub function: FunctionId,
    /// The declarations at its top.
    temporaries: Vec<String>,
    /// The definitions of the helpers for each type and address space that is logged.
    pub helpers: BTreeSet<String>,
    /// The sites of the results in the expression at hand that no other result has taken as its operands.
    pub operands: Vec<usize>,
    pub products: Products,
}

pub(super) fn word(word: Word) -> String {
    format!("{LOG}[__ct_d_{word:?}]")
}

/// Evaluates expressions only in the work-item that logs.
pub(super) fn if_logging(expressions: &str) -> String {
    format!("({DEPTH} ? ({expressions}, 0) : 0)")
}

impl<'p> Recorder<'p> {
    pub fn new(outline: &'p Outline, plan: &'p Plan, restraints: Restraints) -> Self {
        Self {
            outline,
            plan,
            restraints,
            sites: Vec::new(),
            function: outline.kernel,
            temporaries: Vec::new(),
            helpers: BTreeSet::new(),
            operands: Vec::new(),
            products: Products::default(),
        }
    }

    pub fn records(&self) -> bool {
        matches!(self.plan, Plan::Record { .. })
    }

    pub fn site(&mut self, site: Site) -> usize {
        self.sites.push(site);
        self.sites.len() - 1
    }

    pub fn put(&mut self, site: Site, detail: &str, bits: &str) -> String {
        format!("__ct_d_put({LOG}, {}, {detail}, {bits})", self.site(site))
    }

    /// Each use has its own, since operands are evaluated in any order.
    pub fn temporary(&mut self, ty: &Type) -> String {
        let name = format!("__ct_d_{}", self.temporaries.len());
        self.temporaries.push(self.program().declare(&ty.value(), &name) + ";\n");
        name
    }

    /// What runs at a stop. In a loop, the work-item ceases to log once the log is full.
    fn stop(&mut self, anchor: Anchor, is_loop: bool) -> Option<String> {
        let stop = self.outline.stop_at(anchor)?;
        let line = if self.restraints.checks_bounds {
            format!("\n#line 1 \"{}\"\n", stop.0)
        } else {
            String::new()
        };
        if !self.records() {
            return self
                .probe(stop)
                .or(self.restraints.checks_bounds.then(|| "0".into()))
                .map(|it| line + &it);
        }
        let put = self.put(Site::Stop(stop), "0", "0");
        Some(
            line + &if_logging(&if is_loop {
                format!("{DEPTH} = {put} ? {DEPTH} : 0")
            } else {
                put
            }),
        )
    }

    fn stop_statement(&mut self, anchor: Anchor) -> String {
        self.stop(anchor, false).map_or(String::new(), |it| it + ";\n")
    }

    fn after_stop(&mut self, expression: &Expression, is_loop: bool) -> String {
        let stop = self.stop(Anchor::expression(expression), is_loop);
        let text = self.expression(expression);
        stop.map_or(text.clone(), |stop| format!("({stop}, {text})"))
    }

    fn repetition(&mut self, statement: &Statement, repeated: &Loop) -> String {
        let start: String = repeated.start.iter().map(|it| self.statement(it)).collect();
        let mut condition = match &repeated.condition {
            Some(condition) => Some(self.after_stop(condition, true)),
            None => self.stop(Anchor::statement(statement), true).map(|it| format!("({it}, 1)")),
        };
        if let Some(limit) = self.restraints.loop_limit {
            // A loop with a barrier turns equally often in a whole work-group, so all of that leaves it together.
            let (turns, cut) =
                (format!("__ct_d_turns{}", self.temporaries.len()), self.site(Site::Cut));
            self.temporaries.push(format!("ulong {turns} = 0;\n"));
            let own = condition.as_deref().unwrap_or("1");
            condition = Some(format!(
                "({own}) && (++{turns} <= {limit}ul || __ct_d_cut({LOG}, {DEPTH}, {cut}))"
            ));
        }
        let step = repeated.step.as_ref().map(|it| self.after_stop(it, false));
        let text = statements::loop_with(
            repeated,
            condition,
            step,
            &statements::braced(self, &repeated.body),
        );
        // Unrolling a loop that logs only makes the build slow.
        let hints = repeated.hints.iter().filter(|_| self.records());
        let text = hints.fold(text, |text, hint| text.replacen(&**hint, "", 1));
        format!("{{\n{start}{text}}}\n")
    }

    fn declaration(
        &mut self,
        statement: &Statement,
        id: VariableId,
        initializer: Option<&Initializer>,
    ) -> String {
        let variable = &self.program()[id];
        let product = match initializer {
            Some(Initializer::Value(value)) if self.outline.is_recorded(id) => {
                self.split_product(value, &variable.ty)
            }
            _ => None,
        };
        self.products.variables.extend(product.as_ref().map(|_| id));
        statements::statement(self, statement)
            + &self.declared(id, initializer.map(|_| product.as_deref().unwrap_or(&variable.name)))
    }

    /// What follows a declaration. `value` is the text of the variable's value, if it has one.
    fn declared(&mut self, id: VariableId, value: Option<&str>) -> String {
        let object = self.outline.object_of(id).filter(|_| self.locates_pointers());
        let variable = &self.program()[id];
        let mut text = object.map_or(String::new(), |it| {
            self.register(it, &format!("&{}", variable.name), &variable.ty)
        });
        if self.records() && self.outline.is_recorded(id) && !variable.name.is_empty() {
            let role = Role::Variable { id, offset: 0, lanes: Vec::new() };
            let note = match value {
                Some(value) => self.value(role, value, &variable.ty, variable.place),
                None => Some(self.put(Site::Declare(id), "0", "0")),
            };
            text.extend(note.map(|it| if_logging(&it) + ";\n"));
        }
        text
    }
}

impl<'p> Pass<'p> for Recorder<'p> {
    fn program(&self) -> &'p Program {
        &self.outline.program
    }

    fn expression(&mut self, expression: &Expression) -> String {
        match self.plan {
            Plan::Record { has_results: true, .. } => self.with_result(expression),
            Plan::Record { reads_on, .. } => {
                let read =
                    (*reads_on == Some(expression.place)).then(|| self.read(expression)).flatten();
                read.unwrap_or_else(|| self.with_stores(expression))
            }
            _ => expressions::value(self, expression),
        }
    }

    fn condition(&mut self, condition: &Expression, _: &Statement) -> String {
        self.after_stop(condition, false)
    }

    fn statement(&mut self, statement: &Statement) -> String {
        if let StatementKind::Loop(repeated) = &statement.kind {
            return self.repetition(statement, repeated);
        }
        let stop = self.stop_statement(Anchor::statement(statement));
        stop + &match &statement.kind {
            StatementKind::Declaration(id, value) => {
                self.declaration(statement, *id, value.as_ref())
            }
            StatementKind::Return(Some(value)) if self.records() => {
                format!("return {};\n", self.returned(value))
            }
            StatementKind::Assembly(assembly) if self.records() => {
                let changed: Vec<_> =
                    assembly.outputs.iter().filter_map(|it| it.1.root().ok()).collect();
                let notes: String = changed
                    .into_iter()
                    .filter_map(|it| Some(if_logging(&self.variable(it)?) + ";\n"))
                    .collect();
                statements::statement(self, statement) + &notes
            }
            _ => statements::statement(self, statement),
        }
    }

    fn enter(&mut self, function: FunctionId) {
        self.function = function;
    }

    fn extra_parameters(&mut self, function: FunctionId) -> Vec<String> {
        let mut all = vec![format!("__global ulong *{LOG}")];
        if function != self.outline.kernel {
            all.extend([
                format!("uint {DEPTH}"),
                format!("ulong {ITEM}"),
                format!("ulong {TARGET}"),
            ]);
        }
        all
    }

    fn extra_arguments(&mut self, _: &Expression) -> Vec<String> {
        vec![LOG.into(), format!("{DEPTH} + ({DEPTH} != 0)"), ITEM.into(), TARGET.into()]
    }

    fn prologue(&mut self, function: FunctionId) -> String {
        let (program, is_kernel) = (self.program(), function == self.outline.kernel);
        let (mut head, mut text) = (String::new(), String::new());
        if is_kernel {
            let item = word(Word::Item);
            head = format!(
                "ulong {ITEM} = __ct_d_index(), {TARGET} = ~0ul;\nuint {DEPTH} = {ITEM} == {item};\n"
            );
        }
        if self.records() {
            text += &(if_logging(&self.put(Site::Enter(function), DEPTH, "0")) + ";\n");
        }
        let parameters = &program[function].parameters;
        for (index, variable) in parameters.iter().map(|&it| &program[it]).enumerate() {
            let is_needed = is_kernel && self.locates_pointers() && !variable.name.is_empty();
            if let Some(memory) = variable.ty.pointee().filter(|_| is_needed) {
                text += &self.register(ObjectId::of_argument(index), &variable.name, memory);
            }
        }
        text.extend(parameters.iter().map(|&it| self.declared(it, Some(&program[it].name))));
        if is_kernel {
            text += &self.stop_statement(Anchor::KernelStart);
            // Without the rest of the kernel, no other work-item changes the inputs before they are printed.
            text.extend(
                matches!(self.plan, Plan::Print(at, _) if *at == self.outline.start())
                    .then_some("return;\n"),
            );
        }
        head + &std::mem::take(&mut self.temporaries).concat() + &text
    }

    fn epilogue(&mut self, function: FunctionId) -> String {
        self.stop_statement(Anchor::End(function))
    }

    fn prelude(&mut self) -> String {
        let words = Word::ALL.map(|it| (format!("{it:?}"), it as u64));
        let others = [
            ("TABLE", Word::ALL.len() as u64),
            ("OBJECTS", self.outline.objects().len() as u64),
            ("ARGUMENTS", self.program()[self.outline.kernel].parameters.len() as u64),
            ("UNSTEADY", log::UNSTEADY.into()),
            ("HASH_FACTOR", log::HASH_FACTOR),
        ];
        let all = words.into_iter().chain(others.map(|(name, value)| (name.into(), value)));
        let constants: String =
            all.map(|(name, value)| format!("#define __ct_d_{name} {value}ul\n")).collect();
        constants
            + include_str!("runtime.cl")
            + &self.helpers.iter().map(String::as_str).collect::<String>()
    }

    fn also_needs(&self) -> (Vec<FunctionId>, Vec<VariableId>) {
        self.plan.needs(self.program())
    }
}
