//! Spells a script's steps as C, with holes for what may differ from one turn of a loop to the next.

use super::files::Files;
use super::text;
use crate::numbers::element::{Element, Number};
use crate::program::recipe::Source;
use crate::program::variables;
use crate::script::{Checked, Data, Invocation, Op, Operand, Output, Relocation, Script, Step};
use anyhow::Result;
use collector::api::constants::*;
use collector::api::{Action, Encoding, Param, Returns, Role, Type};
use kernel::access::Declared;
use model::{Object, Program, names};
use std::borrow::Cow;

/// The constants in these ranges are in every version of `CL/cl.h`.
const OLD_CONSTANTS: [std::ops::RangeInclusive<u32>; 5] = [
    CL_R..=CL_RGBx,
    CL_SNORM_INT8..=CL_FLOAT,
    CL_MEM_OBJECT_BUFFER..=CL_MEM_OBJECT_IMAGE1D_BUFFER,
    CL_ADDRESS_NONE..=CL_FILTER_LINEAR,
    CL_BUFFER_CREATE_TYPE_REGION..=CL_BUFFER_CREATE_TYPE_REGION,
];

/// A longer value goes into the file of inputs.
const MAX_LITERAL: usize = 128;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Piece {
    Code(Cow<'static, str>),
    Number(u64),
    Object(Object),
    /// Bytes, with an expression for their address.
    Value(Vec<u8>, String),
}

pub struct StatementWriter<'a> {
    script: &'a Script,
    pub files: Files<'a>,
    /// The recorded addresses of all allocations.
    addresses: Relocation,
    pub pieces: Vec<Piece>,
}

fn constant(value: u64) -> String {
    match u32::try_from(value).is_ok_and(|it| OLD_CONSTANTS.iter().any(|range| range.contains(&it)))
    {
        true => names::enumerated(value).into(),
        false => format!("{value:#x}"),
    }
}

/// As `&(cl_float){1.5f}`, if the bytes are one finite number of a type that C has.
fn scalar(bytes: &[u8], element: Element) -> Option<String> {
    (element.stride() == bytes.len() && element.lanes[1] == 1).then_some(())?;
    let number = element.read(bytes);
    let suffix = match (number, element.size) {
        (Number::Real(real), size) if !real.is_finite() || size == 2 => return None,
        (Number::Real(_), 4) => "f",
        (Number::Whole(whole), _) if whole == i64::MIN.into() => return None,
        (Number::Whole(whole), _) if whole > i64::MAX.into() => "u",
        _ => "",
    };
    Some(format!("&(cl_{element}){{{}{suffix}}}", element.show(number)))
}

impl<'a> StatementWriter<'a> {
    pub fn new(script: &'a Script, files: Files<'a>) -> Self {
        let addresses = script.allocations().map(|(start, size)| (start, 0, size)).collect();
        Self { script, files, addresses, pieces: Vec::new() }
    }

    fn code(&mut self, code: impl Into<Cow<'static, str>>) -> &mut Self {
        self.pieces.push(Piece::Code(code.into()));
        self
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) -> &mut Self {
        for (position, number) in numbers.into_iter().enumerate() {
            self.code(if position > 0 { ", " } else { "" }).pieces.push(Piece::Number(number));
        }
        self
    }

    fn object(&mut self, object: Object) -> &mut Self {
        self.pieces.push(Piece::Object(object));
        self
    }

    fn input(&mut self, data: &Data) -> Result<&mut Self> {
        let offset = self.files.input(data)?;
        Ok(self.code("input(").numbers([offset, data.size()]).code(")"))
    }

    /// The parameter that a call sets.
    fn parameter(&self, call: &Invocation) -> Option<&'a Declared> {
        let kernel = self.script.kernels.get(&call.operands.first()?.object()?)?;
        let Operand::Word(index) = call.operand(Role::Index)? else { return None };
        kernel.parameters().get(*index as usize)
    }

    fn block(&mut self, call: &Invocation, param: &Param, bytes: &[u8]) -> Result<&mut Self> {
        let words = || bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        Ok(match param.kind.ty {
            Type::Size => self.code("SIZES(").numbers(words()).code(")"),
            Type::BufferRegion => self.code("&(cl_buffer_region){").numbers(words()).code("}"),
            Type::Char => self.code(text::string(bytes.strip_suffix(b"\0").unwrap_or(bytes))),
            Type::ImageFormat => {
                let both =
                    bytes.as_chunks().0.iter().map(|it| constant(u32::from_le_bytes(*it).into()));
                self.code(format!("&(cl_image_format){{{}}}", both.collect::<Vec<_>>().join(", ")))
            }
            // What comes from the file has its pointers moved.
            _ if bytes.len() > MAX_LITERAL
                || bytes.is_empty()
                || self.addresses.occur_in(bytes) =>
            {
                self.input(&Data::own(bytes.into()))?
            }
            _ => {
                let element = self.parameter(call).and_then(|it| Element::parse(&it.ty));
                let literal = element.and_then(|it| scalar(bytes, it)).unwrap_or_else(|| {
                    format!("BYTES({})", Vec::from_iter(bytes.iter().map(u8::to_string)).join(", "))
                });
                self.pieces.push(Piece::Value(bytes.into(), literal));
                self
            }
        })
    }

    fn operand(
        &mut self,
        call: &Invocation,
        param: &Param,
        operand: &Operand,
    ) -> Result<&mut Self> {
        let is_host = |it: &Operand| matches!(it, Operand::Sent(_) | Operand::Room(_));
        let is_value = matches!(param.kind.encoding, Encoding::Value);
        Ok(match (operand, param.kind.ty) {
            // The bytes of the host's are valid only until the next statement.
            _ if param.kind.role == Role::Blocking && call.operands.iter().any(is_host) => {
                self.code("CL_TRUE")
            }
            (Operand::Word(0), ty) if !is_value || ty.is_pointer() || ty.is_object() => {
                self.code("NULL")
            }
            (Operand::Word(word), Type::Bool) => {
                self.code(if *word == 0 { "CL_FALSE" } else { "CL_TRUE" })
            }
            (Operand::Word(word), Type::Enum) => self.code(constant(*word)),
            (&Operand::Word(flags @ 1..), Type::MemFlags) => {
                self.code(names::flags("mem_flags", flags).unwrap_or_default().replace('|', " | "))
            }
            (Operand::Word(word), _) => self.numbers([*word]),
            (Operand::Context, _) => self.code("context"),
            (Operand::Queue, _) => self.code("queue"),
            (Operand::Device, _) => self.code("device"),
            (Operand::Object(object), _) => self.object(*object),
            (Operand::Handle(object), _) => self.code("&").object(*object),
            (Operand::Pointer(object, 0), _) => self.object(*object),
            (Operand::Pointer(object, offset), _) => {
                self.object(*object).code(" + ").numbers([*offset])
            }
            (Operand::Block(bytes), _) => self.block(call, param, bytes)?,
            (Operand::Description([ty, sides @ .., _, _], parent), _) => {
                self.code(format!("describe_image({}, ", constant(*ty))).numbers(*sides).code(", ");
                match parent {
                    Some(parent) => self.object(*parent).code(")"),
                    None => self.code("NULL)"),
                }
            }
            (Operand::Sent(data), _) => self.input(data)?,
            (Operand::Room(size), _) => self.code("room(").numbers([*size]).code(")"),
            (Operand::Event, _) => self.code("NULL"),
            (Operand::ErrorCode, _) => self.code("&status"),
        })
    }

    fn call(&mut self, call: &Invocation, indent: &'static str) -> Result<()> {
        let (entry, is_checked) =
            (call.entry(), call.entry().returns != Returns::Nothing && !call.may_fail());
        match call.result {
            Some(made) => self.code(indent).code("CREATE(").object(made).code(", "),
            None => self.code(indent).code(if is_checked { "CHECK(" } else { "" }),
        };
        self.code(entry.name).code("(");
        for (position, (param, operand)) in entry.params.iter().zip(&call.operands).enumerate() {
            let [open, close] =
                if call.guarded_size() == Some(position) { ["guarded(", ")"] } else { [""; 2] };
            self.code(if position > 0 { ", " } else { "" }).code(open);
            self.operand(call, param, operand)?.code(close);
        }
        self.code(if is_checked { "));" } else { ");" });
        if let Some(parameter) = self.parameter(call) {
            self.code(format!(" /* {} */", text::plain(&parameter.name)));
        }
        if let (Action::Allocate(_), Some(made)) = (entry.action, call.result) {
            let memory = &self.script.memories[&made];
            self.code(format!("\n{indent}was_at(")).object(made).code(", ");
            self.numbers([memory.recorded, memory.size]).code(");");
        }
        if call.result.is_some_and(|made| made.kind == Type::Pipe) {
            self.code("\n").code(indent).code("has_hidden_state = 1;");
        }
        self.code("\n");
        Ok(())
    }

    fn expect(&mut self, step: &Checked, output: &Output) -> Result<()> {
        self.code(if output.data.is_stored() { "" } else { "    next_is_hashed();\n" });
        self.code(if output.needs_poison { "    next_needs_poison();\n" } else { "" });
        let image = self.script.memories[&output.memory].image;
        match (output.is_received, image, output.memory.kind) {
            (true, ..) => self.code("    expect_read("),
            (_, Some(image), _) => {
                self.code("    expect_image(").object(output.memory);
                self.code(", SIZES(").numbers(image.sides).code("), ")
            }
            (_, _, Type::Allocation) => {
                self.code("    expect_allocation(").object(output.memory).code(", ")
            }
            _ => self.code("    expect_buffer(").object(output.memory).code(", "),
        };
        let parameter =
            output.argument.zip(step.launch.as_ref()).map(|(index, it)| it.argument_name(index));
        let name =
            text::string(parameter.as_deref().unwrap_or(output.memory.kind.name()).as_bytes());
        let element = output.element.filter(|it| output.data.size().is_multiple_of(it.size as u64));
        let element = element.map_or("unknown".into(), |it| it.to_string());
        let place = [self.files.output(&output.data)?, output.data.size()];
        self.code(format!("{name}, \"{element}\", ")).numbers(place).code(");\n");
        Ok(())
    }

    /// Returns the expression that builds it, and its first file.
    fn build(&mut self, program: &Program) -> Result<(String, String)> {
        let (recipe, files) = self.files.program(program)?;
        let first = files.first().cloned().unwrap_or_default();
        let mut code = String::from("build((struct unit[]){\n");
        for (unit, files) in recipe.units.iter().zip(files) {
            let kind = match unit.source {
                Source::Text(_) => "SOURCE",
                Source::Il(_) => "IL",
                Source::Binaries(_) => "BINARY",
            };
            let [common, all] = [false, true].map(|is_same| text::string(&unit.options(is_same)));
            let vendors = if common == all { "NULL" } else { &all };
            let constants = unit.constants.iter().map(|(id, value)| {
                format!("{{{id}u, {}, {}}}, ", value.len(), text::string(value))
            });
            let constants = match constants.collect::<String>() {
                none if none.is_empty() => "NULL".into(),
                some => format!("(struct constant[]){{{some}{{0}}}}"),
            };
            code += &format!(
                "        {{{kind}, {}, {common}, {vendors}, {constants}}},\n",
                text::string(files.as_bytes())
            );
        }
        let link = recipe.link_options.as_deref().map_or("NULL".into(), text::string);
        Ok((format!("{code}        {{0}}}}, {link})"), first))
    }

    pub fn step(&mut self, position: usize) -> Result<()> {
        let step = &self.script.steps[position];
        match &step.op {
            Op::Checked(checked) => return self.checked(step, checked),
            Op::Build(program) => {
                let (build, _) = self.build(program)?;
                self.code("    CREATE(").object(program.object).code(format!(", {build});\n"));
                if variables::may_be_in(program) {
                    self.code("    may_have_variables(").object(program.object).code(");\n");
                }
            }
            Op::RefusedBuild(program) => {
                let ((build, file), is_last) =
                    (self.build(program)?, self.script.is_after_last_launch(position));
                let (file, is_last) = (text::string(file.as_bytes()), u8::from(is_last));
                self.code(format!("    expect_refusal({build}, {file}, {is_last});\n"));
            }
            Op::Call(call) | Op::Clear(call) => self.call(call, "    ")?,
        }
        Ok(())
    }

    fn checked(&mut self, step: &Step, checked: &Checked) -> Result<()> {
        if let Some(what) = &checked.may_reach {
            self.code(format!("    may_reach({});\n", text::string(text::plain(what).as_bytes())));
        }
        if self.script.lacks_earlier_launches {
            self.code("    lacks_earlier_launches();\n");
        }
        checked.outputs.iter().try_for_each(|output| self.expect(checked, output))?;
        let (name, number) = match &checked.launch {
            Some(launch) => (collector::kernel_name::short(&launch.name), launch.ordinal),
            None => (format!("{}, call", step.origin.function).into(), step.origin.call),
        };
        self.code(format!("    COMPARED({}, ", text::string(name.as_bytes())))
            .numbers([number])
            .code(") {\n");
        checked.calls.iter().try_for_each(|call| self.call(call, "        "))?;
        self.code("    }\n");
        Ok(())
    }
}
