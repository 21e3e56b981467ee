//! A whole program, and the ways to get one.

use super::parser::{self, Lexeme, Scope};
use super::{
    Body, Dialect, Expression, ExpressionKind, Function, FunctionId, Place, Record, RecordId, Type,
    Variable, VariableId,
};
use collector::preprocessor::{self, Build, DriverMacros, Files, Origins, Preprocessed, Probe};
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Index;
use std::sync::Arc;

/// Enough for the deepest tree that the parser accepts, in a build without optimisation.
const STACK_BYTES: usize = 256 << 20;

/// Separates a program from the expression that is preprocessed after it.
const SNIPPET_MARK: &str = "__cltrace_expression";

/// Why a program, a function or an expression cannot be read or rewritten.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// As [`Program::location`] gives it.
    pub location: Option<String>,
    pub reason: String,
}

impl Unreadable {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { location: None, reason: reason.into() }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.location {
            Some(location) => write!(out, "{} ({location})", self.reason),
            None => out.write_str(&self.reason),
        }
    }
}

impl std::error::Error for Unreadable {}

/// Runs code that recurses over a tree.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let result = thread.expect("cannot start a thread for reading OpenCL C").join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Ids index it, as in `program[variable]`.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub dialect: Dialect,
    pub origins: Origins,
    /// What users call each of the files in `origins`.
    pub file_names: Vec<String>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub records: Vec<Record>,
    /// The records that have definitions, each after those that it contains.
    pub defined_records: Vec<RecordId>,
    /// The types that occur with an alignment which is not their own.
    pub realigned_types: Vec<Type>,
    /// The pragmas that enable extensions.
    pub extensions: Vec<Arc<str>>,
    pub(super) file_scope: Scope,
    /// The names in the declarations that could not be read.
    pub(super) unreadable_names: FxHashMap<Arc<str>, Unreadable>,
}

/// An expression that a user typed, after the program's macros are expanded in it.
#[derive(Clone, Debug)]
pub struct Snippet(Vec<String>);

fn preprocess(
    build: &Build,
    files: &mut dyn Files,
    macros: &DriverMacros,
) -> Result<Result<Preprocessed, Unreadable>, Probe> {
    if build.options.windows(3).any(|it| it.eq_ignore_ascii_case(b"c++")) {
        return Ok(Err(Unreadable::new("the program is in C++ for OpenCL")));
    }
    // The probe shows the macros of options that the driver adds.
    let build = Build { added_options: b"", ..*build };
    let result = preprocessor::run_for(&build, files, macros, &Dialect::questions())?;
    Ok(result.ok_or_else(|| Unreadable::new("the program's macros or includes grow without bound")))
}

impl Snippet {
    /// The macros are those at the end of the source. The error is as [`Program::for_driver`]'s.
    pub fn new(
        text: &str,
        build: &Build,
        files: &mut dyn Files,
        macros: &DriverMacros,
    ) -> Result<Result<Self, Unreadable>, Probe> {
        let line = format!("\n\n{SNIPPET_MARK} {}\n", text.replace(['\n', '\r'], " "));
        let source = [build.source, line.as_bytes()].concat();
        Ok(preprocess(&Build { source: &source, ..*build }, files, macros)?.map(|all| {
            let after = all.tokens.iter().skip_while(|it| !it.is(SNIPPET_MARK)).skip(1);
            Self(after.map(|it| it.text.to_string()).collect())
        }))
    }
}

impl Program {
    /// Reads a program as one driver's compiler does. `name` is what users call its source.
    ///
    /// The outer error is a probe. Have the driver build it, give the result to `macros`, and call this again.
    pub fn for_driver(
        name: &str,
        build: &Build,
        files: &mut dyn Files,
        macros: &DriverMacros,
        address_bits: u32,
    ) -> Result<Result<Self, Unreadable>, Probe> {
        let dialect = Dialect::of(macros, build.options, address_bits);
        Ok(preprocess(build, files, macros)?
            .and_then(|source| Self::parse(name, build, source, dialect)))
    }

    /// Reads a source that is preprocessed already.
    pub fn parse(
        name: &str,
        build: &Build,
        source: Preprocessed,
        dialect: Dialect,
    ) -> Result<Self, Unreadable> {
        let file_name = |(index, file): (usize, &preprocessor::SourceFile)| match index {
            0 => name.into(),
            1 => "<options>".into(),
            _ if file.path.is_relative() => file.path.display().to_string(),
            _ => {
                let tidy = collector::build_options::tidy(&file.path);
                tidy.strip_prefix(build.directory).unwrap_or(&tidy).display().to_string()
            }
        };
        let file_names = source.origins.files.iter().enumerate().map(file_name).collect();
        let mut program = Self { dialect, origins: source.origins, file_names, ..Self::default() };
        if let Some((place, reason)) = source.doubt {
            return Err(program.unreadable(place, reason));
        }
        let tokens = source.tokens.iter();
        let tokens = tokens
            .map(|it| Lexeme { text: &it.text, place: it.place, from_macro: it.from_macro })
            .collect();
        with_large_stack(|| parser::translation_unit(&mut program, tokens));
        Ok(program)
    }

    /// Reads a snippet where the variables of `scope` are visible, the innermost last, and those of the program.
    pub fn expression(
        &mut self,
        snippet: &Snippet,
        scope: &[VariableId],
        place: Place,
    ) -> Result<Expression, Unreadable> {
        let tokens =
            snippet.0.iter().map(|text| Lexeme { text, place, from_macro: None }).collect();
        with_large_stack(|| parser::lone_expression(self, tokens, scope))
            .map_err(|it| Unreadable::new(it.reason))
    }

    /// Only what is needed for locations and lines.
    pub fn without_code(&self) -> Self {
        Self {
            origins: self.origins.clone(),
            file_names: self.file_names.clone(),
            ..Self::default()
        }
    }

    pub fn unreadable(&self, place: Place, reason: impl Into<String>) -> Unreadable {
        Unreadable { location: Some(self.location(place)), reason: reason.into() }
    }

    /// `FILE:LINE`, as `#line` has them.
    pub fn location(&self, place: Place) -> String {
        let (name, line) = self.origins.presumed(place);
        let own = self.file_names.get(place.file as usize).map_or("", String::as_str);
        format!("{}:{line}", name.map_or(own, |name| name))
    }

    /// The lines of a file.
    pub fn lines(&self, file: u32) -> Vec<String> {
        let text = self.origins.files.get(file as usize).map_or(&[][..], |it| &it.text);
        let text = String::from_utf8_lossy(text).replace("\r\n", "\n");
        text.trim_start_matches('\u{FEFF}').split(['\n', '\r']).map(str::to_owned).collect()
    }

    /// The macro in whose body an expression's operator or name is spelt, and where that is defined.
    pub fn macro_of(&self, expression: &Expression) -> Option<&(Arc<str>, Place)> {
        self.origins.macros.get(expression.from_macro?.get() as usize - 1)
    }

    /// Whether a declaration outside functions could not be read.
    pub fn has_unreadable_declarations(&self) -> bool {
        !self.unreadable_names.is_empty()
    }

    /// The kernels that it defines.
    pub fn kernels(&self) -> impl Iterator<Item = FunctionId> {
        let all = (0..).map(FunctionId).zip(&self.functions);
        all.filter(|(_, it)| it.is_kernel && !it.is_external()).map(|(id, _)| id)
    }

    pub fn kernel(&self, name: &str) -> Result<FunctionId, Unreadable> {
        self.kernels().find(|&id| *self[id].name == *name).ok_or_else(|| {
            let missing = || Unreadable::new(format!("the source defines no kernel {name}"));
            self.unreadable_names.get(name).cloned().unwrap_or_else(missing)
        })
    }

    /// The functions that one calls, directly or not, each after those that it calls, and last itself.
    pub fn reached(&self, from: &[FunctionId]) -> Result<Vec<FunctionId>, Unreadable> {
        let (mut order, mut is_done) = (Vec::new(), FxHashMap::default());
        let mut pending: Vec<_> = from.iter().rev().map(|&id| (id, false)).collect();
        while let Some((id, is_leaving)) = pending.pop() {
            let function = &self[id];
            match (is_done.get(&id), &function.body) {
                _ if is_leaving => order.extend(is_done.insert(id, true).map(|_| id)),
                (Some(true), _) => {}
                (Some(false), _) => {
                    return Err(
                        self.unreadable(function.place, format!("{} calls itself", function.name))
                    );
                }
                (None, Body::Unreadable(why)) => return Err(why.clone()),
                (None, _) => {
                    is_done.insert(id, false);
                    pending.push((id, true));
                    pending.extend(function.expressions().filter_map(|it| match it.kind {
                        ExpressionKind::Call(callee, _) => Some((callee, false)),
                        _ => None,
                    }));
                }
            }
        }
        Ok(order)
    }
}

impl Index<FunctionId> for Program {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }
}

impl Index<VariableId> for Program {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }
}

impl Index<RecordId> for Program {
    type Output = Record;

    fn index(&self, id: RecordId) -> &Record {
        &self.records[id.0 as usize]
    }
}
