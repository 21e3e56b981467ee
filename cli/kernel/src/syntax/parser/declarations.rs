//! Parses declarations of variables, typedefs and functions.

use super::declarators::Declarator;
use super::specifiers::Specifiers;
use super::{Meaning, Parser, Result, is_name};
use crate::syntax::*;

impl<'a> Parser<'a> {
    /// One that cannot be read is passed over, and whatever uses its names gets the error.
    pub(super) fn external_declaration(&mut self) {
        let pragmas = self.pragmas.remove(&self.at).into_iter().flatten();
        let contraction =
            pragmas.rev().find(|it| it.text.to_ascii_lowercase().contains("contract"));
        self.contraction = contraction.map(|it| it.text.into()).or(self.contraction.take());
        let start = self.at;
        let Err(why) = self.declaration(&mut Vec::new()) else { return };
        self.at = start;
        loop {
            let (text, follows_parameters) =
                (self.peek(), self.at > start && self.tokens[self.at - 1].text == ")");
            if is_name(text) && !self.begins_type(0) && self.meaning(text).is_none() {
                self.program.unreadable_names.insert(text.into(), why.clone());
            }
            self.skip_brackets();
            if matches!(text, ";" | "") || (text == "{" && follows_parameters) {
                return;
            }
        }
    }

    /// Adds a statement for each variable.
    pub(super) fn declaration(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        if matches!(self.peek(), "_Static_assert" | "static_assert") {
            self.advance();
            self.skip_brackets();
        }
        if self.takes(";") {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        while !self.takes(";") {
            let found = self.declarator(&specifiers)?;
            if found.name.is_empty() {
                return Err(self.expected("a name"));
            } else if specifiers.is_typedef {
                self.typedef(found)?;
            } else if found.parameters.is_none() {
                out.push(self.variable(&specifiers, found)?);
            } else if self.function(&specifiers, found)? {
                break;
            }
            if self.peek() != ";" {
                self.expect(",")?;
            }
        }
        Ok(())
    }

    fn typedef(&mut self, found: Declarator) -> Result<()> {
        let ty = match found.attributes.alignment {
            Some(_) if found.ty.pointee().is_some() => {
                return Err(
                    self.error("an aligned typedef of an array or a pointer is not supported")
                );
            }
            Some(alignment) => self.realigned(&found.ty, alignment),
            None => found.ty,
        };
        if let TypeKind::Record(id) = ty.kind {
            let name = &mut self.program.records[id.0 as usize].name;
            *name = name.take().filter(|it| !it.contains(' ')).or(Some(found.name.into()));
        }
        self.declare(found.name.into(), Meaning::Type(ty));
        Ok(())
    }

    fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.program.variables.push(variable);
        VariableId(self.program.variables.len() as u32 - 1)
    }

    fn variable(&mut self, specifiers: &Specifiers, found: Declarator) -> Result<Statement> {
        let Declarator { name, ty, place, attributes, .. } = found;
        let storage = match (self.scopes.len(), specifiers.is_static) {
            (1, _) => Storage::Program,
            (_, true) => Storage::Static,
            (_, false) => Storage::Block,
        };
        let is_private = storage == Storage::Block || matches!(ty.kind, TypeKind::Opaque(_));
        let mut ty =
            ty.or_in(if is_private { AddressSpace::Private } else { AddressSpace::Global });
        let (alignment, declared) = (attributes.alignment, ty.clone());
        let variable = Variable {
            name: name.into(),
            ty: declared,
            storage,
            alignment,
            initializer: None,
            constant: None,
            place,
        };
        let id = match self.scope().names.get(name) {
            Some(&Meaning::Variable(earlier)) if storage == Storage::Program => earlier,
            _ => self.add_variable(variable),
        };
        self.declare(name.into(), Meaning::Variable(id));
        let mut initializer = None;
        if self.takes("=") {
            let given =
                self.initializer(&mut ty).inspect_err(|_| _ = self.scope().names.remove(name))?;
            let is_constant = (ty.qualifiers.is_const && !ty.qualifiers.is_volatile)
                || ty.space() == Some(AddressSpace::Constant);
            let constant = match &given {
                Initializer::Value(value) if is_constant => self.program.initial_value(value, &ty),
                _ => None,
            };
            let variable = &mut self.program.variables[id.0 as usize];
            (variable.ty, variable.constant) = (ty, constant);
            *(if storage == Storage::Program {
                &mut variable.initializer
            } else {
                &mut initializer
            }) = Some(given);
        }
        Ok(Statement { kind: StatementKind::Declaration(id, initializer), place })
    }

    /// The earlier declaration of a function, and all those of its name.
    fn declared_before(&self, function: &Function) -> (Option<FunctionId>, Vec<FunctionId>) {
        let Some(Meaning::Functions(all)) = self.scopes[0].names.get(&function.name) else {
            return (None, Vec::new());
        };
        let types = |it: &Function| {
            it.parameters.iter().map(|&id| self.program[id].ty.value()).collect::<Vec<_>>()
        };
        let is_overload = |it: &Function| it.attributes.iter().any(|it| &**it == "overloadable");
        let is_same = |it: &Function| {
            !(is_overload(it) || is_overload(function)) || types(it) == types(function)
        };
        (all.iter().copied().find(|&id| is_same(&self.program[id])), all.clone())
    }

    /// True if it has a body.
    fn function(&mut self, specifiers: &Specifiers, mut found: Declarator<'a>) -> Result<bool> {
        let mut symbol = None;
        if self.is_at_assembly() {
            self.advance();
            self.expect("(")?;
            symbol = Some(self.strings()?);
            self.expect(")")?;
            self.attributes(&mut found.attributes)?;
        }
        let has_body = self.peek() == "{" && self.scopes.len() == 1;
        if found.is_variadic {
            // Only `printf` may be, and the driver declares that.
            return if has_body {
                Err(self.error("variadic functions are not supported"))
            } else {
                Ok(false)
            };
        }
        let mut function = Function {
            name: found.name.into(),
            result: found.ty.value(),
            parameters: found
                .parameters
                .into_iter()
                .flatten()
                .map(|it| self.add_variable(it))
                .collect(),
            is_kernel: specifiers.is_kernel,
            is_inline: specifiers.is_inline,
            attributes: found.attributes.kept,
            required_work_group_size: found.attributes.required_work_group_size,
            symbol,
            contraction: self.contraction.clone(),
            body: Body::External,
            place: found.place,
            end: found.place,
        };
        let (earlier, mut all) = self.declared_before(&function);
        let id = earlier.unwrap_or(FunctionId(self.program.functions.len() as u32));
        match self.program.functions.get_mut(id.0 as usize) {
            Some(earlier) if has_body => {
                function.attributes.retain(|it| !earlier.attributes.contains(it));
                function.attributes.append(&mut earlier.attributes);
                function.required_work_group_size =
                    function.required_work_group_size.or(earlier.required_work_group_size);
                function.is_kernel |= earlier.is_kernel;
                *earlier = function;
            }
            Some(_) => {}
            None => {
                all.push(id);
                self.scopes[0].names.insert(function.name.clone(), Meaning::Functions(all));
                self.program.functions.push(function);
            }
        }
        if has_body {
            self.body(id);
        }
        Ok(has_body)
    }

    fn body(&mut self, id: FunctionId) {
        let start = self.at;
        let statements = self.scoped(|parser| {
            for parameter in parser.program[id].parameters.clone() {
                parser
                    .declare(parser.program[parameter].name.clone(), Meaning::Variable(parameter));
            }
            parser.block()
        });
        if statements.is_err() {
            self.at = start;
            self.skip_brackets();
        }
        let function = &mut self.program.functions[id.0 as usize];
        function.end = self.tokens[self.at - 1].place;
        function.body = statements.map_or_else(Body::Unreadable, Body::Statements);
    }
}
