//! What a program's source says of its kernels' parameters, as far as all [`readings`] of it agree. Drivers
//! report parameters only under `-cl-kernel-arg-info`, and even then do not resolve typedefs.

use crate::access::{self, Access, Analysis, Declared, Layout};
use crate::readings::{self, Completeness};
use crate::syntax::{AddressSpace, Body, Program, Storage, Type, TypeKind};
use collector::preprocessor::{Build, Files};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Declarations {
    /// Each kernel's parameters. None if they depend on a driver's macros.
    pub kernels: HashMap<String, Option<Vec<Declared>>>,
    /// It may have variables that last from one launch to the next.
    pub may_have_variables: bool,
}

fn layout(program: &Program, ty: &Type, is_element: bool) -> Option<Arc<Layout>> {
    let mut fields = Vec::new();
    if let TypeKind::Record(id) = ty.kind {
        let all = &program[id].fields;
        // Such an array stands for any number of elements.
        let is_open = |ty: &Type| matches!(ty.kind, TypeKind::Array(_, None | Some(..=1)));
        all.last().filter(|last| !is_element || !is_open(&last.ty))?;
        fields.extend(all.iter().filter_map(|it| Some((it.name.clone()?, it.offset))));
    }
    let (name, size, numbers) =
        (program.describe(&ty.value()), program.size_of(ty)?, ty.as_numbers());
    Some(Arc::new(Layout { name, size, is_element, numbers, fields }))
}

fn may_have_variables(program: &Program) -> bool {
    let mut lasting = program
        .variables
        .iter()
        .filter(|it| matches!(it.storage, Storage::Program | Storage::Static));
    lasting.any(|it| it.ty.space() == Some(AddressSpace::Global) && !it.ty.qualifiers.is_const)
        || program.has_unreadable_declarations()
        || program.functions.iter().any(|it| matches!(it.body, Body::Unreadable(_)))
}

impl Declared {
    /// Keeps what also holds for the parameter in another reading.
    fn agree_with(&mut self, other: Self) {
        if self.ty != other.ty {
            self.ty.clear();
        }
        self.access = self.access.or(other.access);
        self.footprint.take_if(|own| Some(&*own) != other.footprint.as_ref());
        self.layout.take_if(|own| Some(&*own) != other.layout.as_ref());
        self.used_as.extend(other.used_as);
    }
}

impl Declarations {
    pub fn of(build: &Build, files: &mut (dyn Files + Send)) -> Self {
        let mut all = Self::default();
        let completeness = readings::read(build, files, |program| all.add(program));
        all.may_have_variables |= completeness != Completeness::Complete;
        for parameters in
            all.kernels.values_mut().filter(|_| completeness != Completeness::Complete)
        {
            parameters.take_if(|_| completeness == Completeness::Partial);
            // What was not read may hold further accesses.
            for parameter in parameters.iter_mut().flatten() {
                parameter.access = parameter.access.max(Access::Unknown).or_promised(&parameter.ty);
                (parameter.footprint, parameter.layout) = (None, None);
            }
        }
        all
    }

    fn add(&mut self, program: &Program) {
        self.may_have_variables |= may_have_variables(program);
        let mut analysis = Analysis::new(program);
        for kernel in program.kernels() {
            let variables = program[kernel].parameters.iter().map(|&id| &program[id]);
            let each =
                variables.zip(analysis.of_kernel(kernel)).map(|(variable, (uses, footprint))| {
                    let ty = program.describe(&variable.ty);
                    let laid_out = match variable.ty.pointee() {
                        Some(
                            element @ Type {
                                kind: TypeKind::Record(_) | TypeKind::Vector(_, 3),
                                ..
                            },
                        ) => Some(element).filter(|_| !uses.is_cast),
                        Some(_) => None,
                        None => Some(&variable.ty),
                    };
                    let promised = access::of_type(&ty);
                    Declared {
                        name: variable.name.to_string(),
                        access: uses.access.or_promised(&ty),
                        footprint: footprint.map(|it| Arc::new(it.promising(promised))),
                        layout: laid_out
                            .and_then(|ty| layout(program, ty, variable.ty.is_pointer())),
                        used_as: uses.types,
                        ty,
                    }
                });
            let new: Vec<_> = each.collect();
            let known = self
                .kernels
                .entry(program[kernel].name.to_string())
                .or_insert_with(|| Some(new.clone()));
            known.take_if(|old| !old.iter().map(|it| &it.name).eq(new.iter().map(|it| &it.name)));
            known.iter_mut().flatten().zip(new).for_each(|(old, new)| old.agree_with(new));
        }
    }
}

/// The parameters of the kernel `k` in a source that includes no files.
#[cfg(test)]
pub(crate) fn parameters_in(source: &str, options: &str) -> Option<Vec<Declared>> {
    let build = Build {
        source: source.as_bytes(),
        options: options.as_bytes(),
        added_options: b"",
        directory: "/".as_ref(),
        embedded: &[],
        extensions: None,
    };
    Declarations::of(&build, &mut crate::syntax::tests::NoFiles).kernels.remove("k")?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(source: &str) -> Option<String> {
        let parameters = parameters_in(source, "-DT=double")?.into_iter();
        Some(parameters.map(|it| format!("{}|{}", it.ty, it.name)).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn declarations_are_those_that_the_compiler_saw() {
        for (source, expected) in [
            (
                "// kernel void k(int no)\n__kernel __attribute__((reqd_work_group_size(1,1,1)))\n\
                 void k(global const float *in, /* x, */ uint  n, global T a[]) {}",
                Some("global const float *|in, uint|n, global double *|a"),
            ),
            (
                "#if 0\nkernel void k(int old) {}\n#endif\n#define K(n) kernel void n(T f)\nK(k) {}",
                Some("double|f"),
            ),
            (
                "typedef T real; typedef global real *row; kernel void k(const row r) {}",
                Some("global double *const|r"),
            ),
            (
                "#ifdef __X\ntypedef int t;\n#else\ntypedef T t;\n#endif\nkernel void k(t x) {}",
                Some("|x"),
            ),
            (
                "#if defined __X && !defined __Y\n#define T int\n#endif\nkernel void k(T x, int y) {}",
                Some("|x, int|y"),
            ),
            (
                "#ifndef __X\n#error no\n#else\n#define T int\n#endif\nkernel void k(T x) {}",
                Some("int|x"),
            ),
            ("#ifndef FLT_MAX\n#define T int\n#endif\nkernel void k(T x) {}", Some("double|x")),
            (
                "typedef T v __attribute__((ext_vector_type(4))); kernel void k(v x) {}",
                Some("double4|x"),
            ),
            ("kernel void k(int x\n#if __Y\n, int y\n#endif\n) {}", None),
            (
                "#include <lost.h>\n#if Z\nkernel void k(int x) {}\n#else\nkernel void k(T x) {}\n#endif",
                Some("|x"),
            ),
        ] {
            assert_eq!(declared(source).as_deref(), expected, "{source}");
        }
    }

    #[test]
    fn less_is_believed_of_a_source_with_too_many_open_conditions() {
        let access = |conditions| {
            let groups: String =
                (0..conditions).map(|n| format!("#ifdef __X{n}\n#endif\n")).collect();
            let source = groups + "kernel void k(global int *p) { int x = *p; }";
            parameters_in(&source, "").map(|all| all[0].access)
        };
        assert_eq!([6, 7, 10_000].map(access), [Some(Access::Reads), Some(Access::Unknown), None]);
    }
}
