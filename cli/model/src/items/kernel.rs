//! Kernels, with their arguments and launches.

use crate::values::scalar;
use crate::{Call, Object, Program, Value};
use kernel::access::{Access, Declared};
use kernel::hardware::Resources;
use kernel::number_type;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// A kernel, apart from its arguments.
#[derive(Clone, Default)]
pub struct Kernel {
    pub name: Option<Arc<str>>,
    pub program: Option<Arc<Program>>,
    pub arg_count: Option<u64>,
    /// The parameters as the driver reported them.
    pub(crate) reported: Vec<Declared>,
    /// By device.
    pub resources: BTreeMap<Object, Resources>,
    /// A cache for [`Self::parameters`]. It must be cleared whenever the kernel changes.
    pub(crate) parameters: OnceLock<Vec<Declared>>,
}

impl Kernel {
    /// The kernel's resource use on a device, from both the driver and the binary.
    pub(crate) fn resources_on(&self, device: Object) -> Resources {
        let told = self.resources.get(&device).copied().unwrap_or_default();
        let with_binary = || {
            let metadata = self.program.as_ref()?.metadata.lock();
            Some(told.with(metadata.get(&device)?.get(self.name.as_deref()?)?))
        };
        with_binary().unwrap_or(told)
    }

    fn in_source(&self) -> Option<&[Declared]> {
        let (program, name) = (self.program.as_ref()?, self.name.as_deref()?);
        let mut parts = [program].into_iter().chain(&program.units);
        let declared = parts.find_map(|part| part.declarations().kernels.get(name))?.as_deref();
        declared
            .filter(|declared| self.arg_count.is_none_or(|count| declared.len() as u64 == count))
    }

    /// Its parameters; none if they are unknown.
    pub fn parameters(&self) -> &[Declared] {
        self.parameters.get_or_init(|| {
            let in_source = self.in_source().unwrap_or_default();
            let mut all =
                if self.reported.is_empty() { in_source.into() } else { self.reported.clone() };
            for (own, read) in
                all.iter_mut().zip(in_source).filter(|(own, read)| own.name == read.name)
            {
                // A driver reports a typedef's name, so prefer the resolved type from the source.
                if number_type::numeric(own.ty.trim_end_matches('*')).is_none()
                    && !read.ty.is_empty()
                {
                    own.ty.clone_from(&read.ty);
                }
                own.access = if read.access == Access::Unknown { own.access } else { read.access };
                (own.footprint, own.layout) = (read.footprint.clone(), read.layout.clone());
                own.used_as.clone_from(&read.used_as);
            }
            all
        })
    }

    /// Whether the source declares a parameter as `local`.
    pub(crate) fn takes_local_memory(&self, index: usize) -> bool {
        self.in_source().and_then(|all| all.get(index)).is_some_and(|it| it.ty.contains("local "))
    }

    /// How the kernel accesses the memory behind a parameter.
    pub fn access(&self, index: usize) -> Access {
        self.parameters().get(index).map_or(Access::Unknown, |it| it.access)
    }

    /// Each argument's name and type, where they can be known, and its value.
    pub fn describe<'a>(
        &'a self,
        arguments: &'a [Argument],
    ) -> impl Iterator<Item = (Option<&'a Declared>, Value<'a>)> {
        // Without the driver's count, trust the source only if it matches the number of arguments.
        let declared = Some(self.parameters())
            .filter(|all| self.arg_count.is_some() || all.len() == arguments.len())
            .unwrap_or_default();
        arguments.iter().enumerate().map(|(index, argument)| {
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
                Argument::Bytes(bytes) => scalar::decode(ty, bytes).unwrap_or(Value::Bytes(bytes)),
            };
            (declared, value)
        })
    }

    /// As "argument 2 (`int n`)".
    pub fn parameter_label(&self, index: usize) -> String {
        let declared = self.parameters().get(index).map(|it| {
            let space = if it.ty.is_empty() || it.ty.ends_with('*') { "" } else { " " };
            format!(" (`{}{space}{}`)", it.ty, it.name)
        });
        format!("argument {index}{}", declared.unwrap_or_default())
    }

    pub fn label(&self) -> Arc<str> {
        self.name.as_ref().map_or_else(|| "a kernel".into(), crate::readable)
    }
}

#[derive(Clone, Default)]
pub enum Argument {
    #[default]
    Unset,
    Object(Object),
    /// Local memory of this many bytes.
    Local(u64),
    Pointer(u64),
    Bytes(Vec<u8>),
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub global: Vec<u64>,
    /// None if the driver chose.
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    /// The kernel's resources, including the local memory of its arguments.
    pub resources: Resources,
    pub arguments: Arc<Vec<Argument>>,
}

impl Launch {
    pub fn arguments(&self) -> impl Iterator<Item = (Option<&Declared>, Value<'_>)> {
        self.kernel.describe(&self.arguments)
    }
}

/// A kernel, with its arguments as they stand.
#[derive(Clone, Default)]
pub struct KernelState {
    pub kernel: Arc<Kernel>,
    /// Launches share it until the next argument is set.
    pub arguments: Arc<Vec<Argument>>,
    /// The thread that used it last.
    pub(crate) user: u32,
}

impl KernelState {
    /// Notes which thread uses the kernel. A flight recorder drops each thread's records separately, so
    /// after a change of thread the arguments may be out of date, and are forgotten.
    #[inline]
    pub(crate) fn pass_to(&mut self, call: &Call) -> &mut Self {
        if std::mem::replace(&mut self.user, call.tid) != call.tid
            && call.process.recording.is_overwritten()
        {
            self.arguments = Arc::default();
        }
        self
    }
}
