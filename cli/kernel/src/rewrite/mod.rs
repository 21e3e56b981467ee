//! Writes one kernel, with all that it reaches, as OpenCL C again. A [`Pass`] adds what it checks, counts or
//! records, and the user's own driver compiles the result.
//!
//! The result has no macros, headers or typedefs. Variables and functions keep their names, and all that a pass
//! adds begins with `__ct_`.

pub mod expressions;
mod lvalue;
mod spelling;
pub mod statements;
mod unit;

pub use lvalue::Lvalue;
pub use unit::{program_variables, rewrite};

use crate::syntax::{
    Expression, FunctionId, Initializer, Program, RecordId, Statement, Type, VariableId,
};
use collector::build_options::{self, Item};

/// The methods give the text of one node each. Their defaults print it unchanged, and call the pass for its parts.
pub trait Pass<'p>: Sized {
    fn program(&self) -> &'p Program;

    /// An expression whose value is used. So an lvalue that comes here is read, unless it is an array.
    /// Any text other than the default's must be in parentheses, or a name or a call.
    fn expression(&mut self, expression: &Expression) -> String {
        expressions::value(self, expression)
    }

    /// An lvalue that is assigned, or whose address is taken. Only its subscripts and pointers are read.
    fn target(&mut self, lvalue: &Expression) -> String {
        expressions::target(self, lvalue)
    }

    /// The expression that an `if`, a loop or a `switch` tests.
    fn condition(&mut self, condition: &Expression, _of: &Statement) -> String {
        self.expression(condition)
    }

    /// It may be several statements. A declaration must not be put in braces. The `if` of an `else if` comes
    /// only to [`Self::condition`].
    fn statement(&mut self, statement: &Statement) -> String {
        statements::statement(self, statement)
    }

    /// For an object of a type.
    fn initializer(&mut self, initializer: &Initializer, ty: &Type) -> String {
        expressions::initializer(self, initializer, ty)
    }

    /// Comes before anything else of a function that has a body. Callees come before their callers.
    fn enter(&mut self, _function: FunctionId) {}

    /// Declarations of the parameters after the original's. This and the next two are asked after the body.
    fn extra_parameters(&mut self, _function: FunctionId) -> Vec<String> {
        Vec::new()
    }

    /// Statements before the first of a body.
    fn prologue(&mut self, _function: FunctionId) -> String {
        String::new()
    }

    /// Statements after the last of a body, which a `return` does not reach.
    fn epilogue(&mut self, _function: FunctionId) -> String {
        String::new()
    }

    /// The arguments for a callee's extra parameters.
    fn extra_arguments(&mut self, _call: &Expression) -> Vec<String> {
        Vec::new()
    }

    /// Declarations of fields after the original's.
    fn extra_fields(&mut self, _record: RecordId) -> String {
        String::new()
    }

    /// What comes before the program's types. It is asked after all the functions.
    fn prelude(&mut self) -> String {
        String::new()
    }

    /// Functions and variables outside functions that the pass uses although the kernel may not.
    fn also_needs(&self) -> (Vec<FunctionId>, Vec<VariableId>) {
        (Vec::new(), Vec::new())
    }
}

/// The pass that changes nothing.
pub struct Unchanged<'p>(pub &'p Program);

impl<'p> Pass<'p> for Unchanged<'p> {
    fn program(&self) -> &'p Program {
        self.0
    }
}

/// The options for a probe or a rewritten source: the application's, without those of the preprocessor and
/// without warnings.
pub fn options(of_application: &[u8]) -> Vec<u8> {
    let (mut items, mut kept) = (build_options::parse(of_application).into_iter(), Vec::new());
    while let Some(item) = items.next() {
        match item {
            Item::Other(word) if word == b"-D" || word == b"-U" => _ = items.next(),
            Item::Other(word)
                if ![&b"-D"[..], b"-U", b"-W"].iter().any(|it| word.starts_with(it))
                    && word != b"-w" =>
            {
                kept.push(word)
            }
            _ => {}
        }
    }
    kept.push(b"-w".into());
    kept.join(&b' ')
}
