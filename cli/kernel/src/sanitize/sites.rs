//! What the numbers in a kernel's faults stand for: places in the source, objects, and chains of calls.

use crate::syntax::builtins::Mode;
use crate::syntax::{
    AddressSpace, Expression, ExpressionKind, FunctionId, Place, Program, Scalar, TypeKind,
    VariableId,
};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The most characters of an expression that a message quotes.
const MAX_QUOTE: usize = 80;

/// Identifies a node of the tree.
pub fn key<T>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}

pub fn quote(program: &Program, expression: &Expression) -> String {
    let text = program.quote(expression);
    match text.char_indices().nth(MAX_QUOTE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

pub enum Operation {
    /// With the alignment that it needs, and for a vector its number of components.
    Access { mode: Mode, alignment: u64, components: u8 },
    /// Of the array or the image with this name.
    Element { mode: Mode, name: String, dimensions: usize },
    /// With the result's type, and the text and type of the first operands.
    Arithmetic(Scalar, Vec<(String, Scalar)>),
    /// A barrier, or a branch that leads to one.
    Control,
}

pub struct Site {
    pub function: FunctionId,
    pub place: Place,
    pub in_macro: Option<Arc<str>>,
    pub text: String,
    pub operation: Operation,
}

/// A variable, or the memory behind a parameter of the kernel.
pub struct Object {
    pub name: Arc<str>,
    pub space: AddressSpace,
    /// The size of what a parameter points to.
    pub element_bytes: Option<u64>,
    /// The length of a variable that is an array.
    pub length: Option<u64>,
}

pub struct Call {
    /// The callee's path is the caller's plus this.
    pub offset: u64,
    pub caller: FunctionId,
    pub place: Place,
}

pub struct Sites {
    /// It has the files, and no code.
    pub sources: Program,
    pub sites: Vec<Site>,
    /// From number 1.
    pub objects: Vec<Object>,
    pub parameters: usize,
    /// Each function's name, and its calls by their ascending offsets.
    pub functions: FxHashMap<FunctionId, (Arc<str>, Vec<Call>)>,
    /// Something other than barriers may order the accesses of work-items.
    pub other_ordering: Option<&'static str>,
    numbers: FxHashMap<VariableId, usize>,
    offsets: FxHashMap<usize, u64>,
}

impl Sites {
    /// `functions` has callees before their callers, and the kernel last. OpenCL C has no recursion, so the
    /// chains of calls that lead to a function can be numbered, and a sum of offsets identifies each.
    pub fn new(program: &Program, functions: &[FunctionId], kernel: FunctionId) -> Self {
        let mut sites = Self {
            sources: program.without_code(),
            sites: Vec::new(),
            objects: Vec::new(),
            parameters: program[kernel].parameters.len(),
            functions: functions
                .iter()
                .map(|&id| (id, (program[id].name.clone(), Vec::new())))
                .collect(),
            other_ordering: None,
            numbers: FxHashMap::default(),
            offsets: FxHashMap::default(),
        };
        let mut paths = FxHashMap::from_iter([(kernel, 1_u64)]);
        for &caller in functions.iter().rev() {
            let own = paths[&caller];
            for call in program[caller].expressions() {
                let ExpressionKind::Call(callee, _) = call.kind else { continue };
                let count = paths.entry(callee).or_default();
                sites.offsets.insert(key(call), *count);
                sites.functions.entry(callee).or_default().1.push(Call {
                    offset: *count,
                    caller,
                    place: call.place,
                });
                *count = count.saturating_add(own);
            }
        }
        sites.objects.extend(program[kernel].parameters.iter().map(|&id| {
            let pointee = program[id].ty.pointee();
            Object {
                name: program[id].name.clone(),
                space: pointee.and_then(|it| it.space()).unwrap_or(AddressSpace::Global),
                element_bytes: Some(pointee.and_then(|it| program.size_of(it)).unwrap_or(1)),
                length: None,
            }
        }));
        sites
    }

    pub fn offset_of(&self, call: &Expression) -> u64 {
        self.offsets[&key(call)]
    }

    /// The number of a variable as an object.
    pub fn object(&mut self, program: &Program, id: VariableId) -> usize {
        *self.numbers.entry(id).or_insert_with(|| {
            let ty = &program[id].ty;
            self.objects.push(Object {
                name: program[id].name.clone(),
                space: ty.space().unwrap_or(AddressSpace::Private),
                element_bytes: None,
                length: if let TypeKind::Array(_, length) = ty.kind { length } else { None },
            });
            self.objects.len()
        })
    }

    /// The functions that led to one, with the places of their calls, the innermost first.
    pub fn callers(&self, mut function: FunctionId, mut path: u64) -> Vec<(String, String)> {
        let mut all = Vec::new();
        while let Some(call) = self.functions[&function].1.iter().rfind(|it| it.offset <= path) {
            (function, path) = (call.caller, path - call.offset);
            all.push((self.functions[&function].0.to_string(), self.sources.location(call.place)));
        }
        all
    }
}
