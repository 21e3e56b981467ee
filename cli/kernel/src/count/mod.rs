//! The counting pass: it makes a kernel report which blocks each work-item runs, and at which addresses it
//! accesses memory. [`protocol`] says how. What a block computes is counted here, from the source.

mod accesses;
mod blocks;
mod calls;
mod operations;
pub mod protocol;
mod sites;

pub use sites::*;

use crate::rewrite::{self, Pass, Unchanged, expressions};
use crate::syntax::{
    AddressSpace, Expression, ExpressionKind, FunctionId, Place, Program, Statement, Unreadable,
    VariableId,
};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// The most characters of an expression that a message quotes.
const MAX_QUOTED: usize = 60;

/// A kernel that counts, and all that is needed to read its counts.
#[derive(Clone, Debug, Default)]
pub struct Counted {
    pub source: String,
    pub lines: Vec<Line>,
    pub sites: Vec<Site>,
    /// By the site of a block, and by line.
    pub work: BTreeMap<(usize, usize), Work>,
    /// For each call: the site of the function's first block, and that of the block with the call.
    pub calls: Vec<(usize, usize)>,
    /// The site that every work-item runs first. It has the line of the kernel's name.
    pub entry: usize,
    /// Its work-groups may wait for each other or share out work, so none can be left out of a run.
    pub needs_all_groups: bool,
    /// It computes with doubles on purpose somewhere.
    pub wants_doubles: bool,
    /// What is not counted, in words.
    pub gaps: BTreeSet<String>,
}

struct Counting<'p> {
    program: &'p Program,
    kernel: FunctionId,
    counted: Counted,
    line_numbers: BTreeMap<Place, usize>,
    files: BTreeMap<u32, Vec<String>>,
    /// The function that is being printed.
    function: FunctionId,
    /// The site of each function's first block.
    entries: BTreeMap<FunctionId, usize>,
    /// The site of the block that is being printed.
    block: usize,
    /// The next statement begins a block, because work-items may have left in the statement at this place.
    pending: Option<(Place, Branch)>,
    /// The innermost `switch`.
    switch: Option<(Place, Branch)>,
    /// The loops around what is being printed. Each has a variable for its key.
    depth: u32,
    /// The counters of those that have constant bounds, which a compiler may unroll.
    unrolled: Vec<VariableId>,
    /// How many loops and calls have been numbered.
    scopes: u32,
    loaded: Vec<accesses::Loaded>,
    /// An address or a loop's counter is being printed. Compilers do away with most arithmetic on those.
    skips_integers: bool,
    /// The constants that make the statement at hand compute with doubles.
    widening_constants: Vec<String>,
    /// The statement at hand is a call whose result is not used.
    discards_result: bool,
    has_generic_access: bool,
}

impl Counting<'_> {
    fn line(&mut self, place: Place) -> usize {
        *self.line_numbers.entry(place).or_insert_with(|| {
            let file =
                self.files.entry(place.file).or_insert_with(|| self.program.lines(place.file));
            let text = file.get((place.line as usize).wrapping_sub(1)).cloned().unwrap_or_default();
            self.counted.lines.push(Line { place, location: self.program.location(place), text });
            self.counted.lines.len() - 1
        })
    }

    fn site(&mut self, place: Place, kind: SiteKind) -> usize {
        let line = self.line(place);
        self.counted.sites.push(Site { line, kind });
        self.counted.sites.len() - 1
    }

    /// The work of the current block on a line.
    fn work(&mut self, place: Place) -> &mut Work {
        let key = (self.block, self.line(place));
        self.counted.work.entry(key).or_default()
    }

    fn key(&self) -> String {
        format!("__ct_key{}", self.depth)
    }

    /// The first key of a loop or a call.
    fn inner_key(&mut self) -> String {
        self.scopes += 1;
        format!("__ct_enter({}, {})", self.key(), self.scopes)
    }

    fn quote(&self, expression: &Expression) -> String {
        let text = self.program.quote(expression);
        match text.char_indices().nth(MAX_QUOTED) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    fn gap(&mut self, place: Place, what: &str) {
        self.counted.gaps.insert(format!("{what} ({})", self.program.location(place)));
    }

    fn kernel_prologue(&self) -> String {
        let mut text = "__ct_counter __ct_state;\n__private __ct_counter *__ct = &__ct_state;\n\
             uint __ct_key0 = __ct_begin(__ct, __ct_plan, __ct_results, __ct_marks);\n\
             if (!__ct->mode) return;\nif (!__ct->slot && !__ct->item) {\n"
            .to_owned();
        for (index, &id) in self.program[self.kernel].parameters.iter().enumerate() {
            let variable = &self.program[id];
            let space = variable.ty.pointee().and_then(|it| it.space());
            if matches!(space, Some(AddressSpace::Global | AddressSpace::Constant))
                && !variable.name.is_empty()
            {
                let place = format!("__ct_plan + __ct_plan[__CT_ARGUMENTS] + {}", 2 * index);
                _ = writeln!(text, "__ct_put_long({place}, (size_t){});", variable.name);
            }
        }
        text + "}\n"
    }
}

impl<'p> Pass<'p> for Counting<'p> {
    fn program(&self) -> &'p Program {
        self.program
    }

    fn expression(&mut self, expression: &Expression) -> String {
        use ExpressionKind::*;
        if operations::is_constant(self.program, expression) {
            return Unchanged(self.program).expression(expression);
        }
        let discards_result = std::mem::take(&mut self.discards_result);
        self.count_operator(expression);
        let text = match &expression.kind {
            Assign(..) | Step { .. } => Some(self.assignment(expression)),
            Binary(..) | Conditional(..) => self.short_circuit(expression),
            BuiltinCall(name, arguments) => {
                self.builtin(expression, name, arguments, discards_result)
            }
            Call(id, _) => Some(self.call(expression, *id)),
            _ => self.load(expression, None),
        };
        let is_address = expression.ty.is_pointer() || expression.is_lvalue();
        text.unwrap_or_else(|| self.addressing(is_address, |it| expressions::value(it, expression)))
    }

    fn target(&mut self, lvalue: &Expression) -> String {
        self.note_private_array(lvalue);
        self.addressing(true, |it| expressions::target(it, lvalue))
    }

    fn statement(&mut self, statement: &Statement) -> String {
        self.counted_statement(statement)
    }

    fn enter(&mut self, function: FunctionId) {
        self.block = self.site(self.program[function].place, SiteKind::Block(None));
        (self.function, self.pending) = (function, None);
        self.entries.insert(function, self.block);
        self.loaded.clear();
    }

    fn extra_parameters(&mut self, function: FunctionId) -> Vec<String> {
        match function == self.kernel {
            true => {
                ["plan", "results", "marks"].map(|it| format!("__global uint *__ct_{it}")).into()
            }
            false => vec!["__private __ct_counter *__ct".into(), "uint __ct_key0".into()],
        }
    }

    fn prologue(&mut self, function: FunctionId) -> String {
        let note = self.note(self.entries[&function]) + ";\n";
        if function != self.kernel {
            return note;
        }
        self.counted.entry = self.entries[&function];
        self.kernel_prologue() + &note
    }

    fn extra_arguments(&mut self, _: &Expression) -> Vec<String> {
        vec!["__ct".into(), self.inner_key()]
    }

    fn prelude(&mut self) -> String {
        let generic = if self.has_generic_access { "#define __CT_HAS_GENERIC\n" } else { "" };
        [&protocol::definitions(), generic, include_str!("runtime.cl")].concat()
    }
}

/// Rewrites a kernel so that it counts.
pub fn rewrite(program: &Program, kernel: FunctionId) -> Result<Counted, Unreadable> {
    let mut pass = Counting {
        program,
        kernel,
        counted: Counted::default(),
        line_numbers: BTreeMap::new(),
        files: BTreeMap::new(),
        function: kernel,
        entries: BTreeMap::new(),
        unrolled: Vec::new(),
        block: 0,
        pending: None,
        switch: None,
        depth: 0,
        scopes: 0,
        loaded: Vec::new(),
        skips_integers: false,
        widening_constants: Vec::new(),
        discards_result: false,
        has_generic_access: false,
    };
    let source = rewrite::rewrite(&mut pass, kernel)?;
    let is_local =
        |it: &Expression| it.ty.pointee().unwrap_or(&it.ty).space() == Some(AddressSpace::Local);
    if pass.has_generic_access && program[kernel].expressions().any(is_local) {
        pass.counted.gaps.insert("accesses to local memory through generic pointers".into());
    }
    Ok(Counted { source, ..pass.counted })
}
