//! `argument-type`: the driver accepted a kernel argument whose bytes do not suit the parameter's type.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use collector::api::{Action, Role, Type};
use collector::format::signature::Signature;
use kernel::access::{Access, Declared};
use kernel::syntax::Scalar;

/// Read as floating-point numbers, the integers within these bounds are subnormal or an unusual NaN. The lower
/// bound keeps clear of the NaN that processors make.
const INTEGERS: std::ops::Range<i64> = -(1 << 20)..1 << 23;

#[derive(Default)]
pub struct ArgumentType;

/// The first component that is not zero, as an integer, if all components look like integers.
fn integer_in(bytes: &[u8], size: usize, components: usize) -> Option<i64> {
    let spare = 64 - 8 * size;
    let mut all = bytes
        .chunks(size)
        .take(components)
        .filter_map(model::number)
        .map(|it| (it << spare) as i64 >> spare);
    all.clone().all(|it| INTEGERS.contains(&it)).then(|| all.find(|&it| it != 0))?
}

/// What is wrong with the bytes for a parameter that is passed by value.
fn mismatch(declared: &Declared, bytes: &[u8]) -> Option<Diagnostic> {
    let layout = declared.layout.as_ref().filter(|_| declared.access != Access::Unused)?;
    if bytes.len() as u64 != layout.size {
        let message = format!("takes {} bytes, but arg_size is {}", layout.size, bytes.len());
        let diagnostic = Diagnostic::new(Severity::Error, message)
            .help("give the host's type the same layout: use cl_int, cl_float4 and so on for its members; other drivers refuse this call");
        return Some(diagnostic.note_if(!layout.fields.is_empty(), layout.to_string()));
    }
    let (scalar, components) = layout.numbers.filter(|it| it.0 >= Scalar::Float)?;
    let integer = integer_in(bytes, scalar.size() as usize, components.into())?;
    let (real, name) = match scalar {
        Scalar::Float => (format!("{:.1e}", f32::from_bits(integer as u32)), "an int"),
        _ => (format!("{:.1e}", f64::from_bits(integer as u64)), "a long"),
    };
    let message =
        format!("gets bytes that are {real} as a {}, but {integer} as {name}", scalar.name());
    let help = format!("clSetKernelArg converts nothing: pass the address of a cl_{}", layout.name);
    Some(Diagnostic::new(Severity::Warning, message).help(help))
}

fn examine(step: &Step, out: &mut Sink) -> Option<()> {
    let call = step.call;
    let (kernel, index) =
        (&step.state.programs.kernel_of(call)?.kernel, call.word(Role::Index)? as usize);
    let declared = kernel
        .parameters()
        .get(index)
        .filter(|it| it.layout.as_ref().is_some_and(|it| !it.is_element))?;
    let mut diagnostic =
        mismatch(declared, call.bytes(Type::KernelArg)?).filter(|_| !call.failed())?;
    out.add(&call.site(), call.id, (&kernel.name, index), || {
        let parameter = kernel.parameter_label(index);
        diagnostic.message =
            format!("{parameter} of kernel `{}` {}", kernel.label(), diagnostic.message);
        diagnostic
    });
    Some(())
}

impl Rule for ArgumentType {
    fn wants(&self, function: &Signature) -> bool {
        function.action == Action::SetArgument
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        examine(step, out);
    }
}
