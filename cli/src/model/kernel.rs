//! Programs, kernels and launches: what they are, and what they need.

use super::declaration::{self, Declared};
use super::{Object, Value};
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

/// What a program was made from. Each build of it shares this.
#[derive(Default)]
pub struct Code {
    pub source: Option<Vec<u8>>,
    pub il: Option<Vec<u8>>,
    pub binaries: Vec<Vec<u8>>,
    pub(super) declarations: OnceCell<HashMap<String, Option<Vec<Declared>>>>,
}

/// A program, as of its latest build.
#[derive(Clone)]
pub struct Program {
    pub object: Object,
    pub code: Rc<Code>,
    /// How often it has been built, compiled or linked.
    pub builds: u32,
    pub options: Option<Vec<u8>>,
    /// By device.
    pub logs: BTreeMap<Object, Rc<[u8]>>,
}

/// What a kernel needs on one device, in bytes apart from the registers. None is unknown.
#[derive(Clone, Copy, Default)]
pub struct Resources {
    pub local_memory: Option<u64>,
    pub private_memory: Option<u64>,
    pub registers: Option<u64>,
    pub spills: Option<u64>,
}

impl Resources {
    /// Adds what `ptxas` said of a kernel, in a log of NVIDIA's compiler.
    pub(super) fn read_log(&mut self, log: &[u8], kernel: &str) -> Option<()> {
        let log = String::from_utf8_lossy(log);
        let (_, rest) = log.split_once(&format!("Compiling entry function '{kernel}'"))?;
        let section = rest.split("Compiling entry function").next()?;
        let before = |words: &str| section.split_once(words)?.0.rsplit(' ').next()?.parse().ok();
        (self.registers, self.spills) = (before(" registers"), before(" bytes spill stores"));
        Some(())
    }
}

/// A kernel, apart from its arguments.
#[derive(Clone, Default)]
pub struct Kernel {
    pub name: Option<Rc<str>>,
    pub program: Option<Rc<Program>>,
    pub(super) arg_count: Option<u64>,
    /// What the driver said of its parameters.
    pub(super) reported: Vec<Declared>,
    /// By device.
    pub(super) resources: BTreeMap<Object, Resources>,
}

/// The value of a kernel's argument.
#[derive(Clone, Default)]
pub enum Argument {
    #[default]
    Unset,
    Object(Object),
    /// So many bytes of local memory.
    Local(u64),
    Pointer(u64),
    Bytes(Vec<u8>),
}

/// One launch of a kernel.
pub struct Launch {
    pub kernel: Rc<Kernel>,
    pub global: Vec<u64>,
    /// None if the driver chose.
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    /// With the local memory of its arguments.
    pub resources: Resources,
    /// The launches of kernels of this name in its process so far, with this one.
    pub ordinal: u64,
    pub(super) arguments: Rc<Vec<Argument>>,
}

impl Launch {
    /// Each argument's name and type, where they can be known, and its value.
    pub fn arguments(&self) -> impl Iterator<Item = (Option<&Declared>, Value<'_>)> {
        let declared = self.declared().unwrap_or_default();
        self.arguments.iter().enumerate().map(|(index, argument)| {
            let declared = declared.get(index);
            let ty = declared.map_or("", |declared| &declared.ty);
            let value = match argument {
                Argument::Unset => Value::Unwritten,
                Argument::Object(object) => Value::Object(*object),
                Argument::Pointer(0) => Value::Null,
                Argument::Pointer(address) => Value::Address(*address),
                Argument::Local(_) if ty.contains("global ") || ty.contains("constant ") => {
                    Value::Null
                }
                Argument::Local(bytes) => {
                    Value::Fields(vec![("local_bytes".into(), Value::Uint(*bytes))])
                }
                Argument::Bytes(bytes) => {
                    declaration::number(ty, bytes).unwrap_or(Value::Bytes(bytes))
                }
            };
            (declared, value)
        })
    }

    fn declared(&self) -> Option<&[Declared]> {
        let kernel = &self.kernel;
        if !kernel.reported.is_empty() {
            return Some(&kernel.reported);
        }
        let code = &kernel.program.as_ref()?.code;
        let source = code.source.as_ref()?;
        let all = code.declarations.get_or_init(|| declaration::kernels(source));
        let count = kernel.arg_count.unwrap_or(self.arguments.len() as u64);
        all.get(kernel.name.as_deref()?)?
            .as_deref()
            .filter(|declared| declared.len() as u64 == count)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn registers_and_spills_are_those_of_the_named_kernel() {
        let section = |name: &str, spills: u32, registers: u32| {
            format!(
                "ptxas info    : Compiling entry function '{name}' for 'sm_90a'\n\
                 ptxas         .     400 bytes stack frame, {spills} bytes spill stores, 0 bytes spill loads\n\
                 ptxas info    : Used {registers} registers, used 0 barriers\n"
            )
        };
        let (log, mut found) =
            (section("ab", 8, 255) + &section("a", 12, 13), super::Resources::default());
        assert_eq!(found.read_log(log.as_bytes(), "b"), None);
        found.read_log(log.as_bytes(), "a");
        assert_eq!((found.registers, found.spills), (Some(13), Some(12)));
    }
}
