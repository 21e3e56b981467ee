//! The hidden parameters of a checked kernel, and its first statements.

use super::pass::Sanitizer;
use super::pointers::companion;
use crate::syntax::{AccessQualifier, AddressSpace, StatementKind, Type, TypeKind, VariableId};
use collector::sanitizer::{Check, HiddenParameter, Interface};
use std::fmt::Write;

fn name(parameter: HiddenParameter) -> String {
    match parameter {
        HiddenParameter::Control => "__ct_control".into(),
        HiddenParameter::LocalShadows => "__ct_slots".into(),
        HiddenParameter::Written(index) => format!("__ct_written_of{index}"),
        HiddenParameter::Accesses(index) => format!("__ct_accesses_of{index}"),
    }
}

impl<'p> Sanitizer<'p> {
    /// The kernel's pointer parameters, each with its index and what it points to.
    fn pointers(&self) -> impl Iterator<Item = (u32, VariableId, &'p Type)> + use<'p> {
        let program = self.program;
        (0..)
            .zip(&program[self.kernel].parameters)
            .filter_map(|(index, &id)| Some((index, id, program[id].ty.pointee()?)))
    }

    pub fn has_local_shadows(&self) -> bool {
        let is_local = |ty: &Type| ty.space() == Some(AddressSpace::Local);
        let mut statements = self.program[self.kernel].statements().iter();
        self.has_shadows()
            && (self.pointers().any(|it| is_local(it.2))
                || statements.any(|it| matches!(it.kind, StatementKind::Declaration(id, _) if is_local(&self.program[id].ty))))
    }

    fn hidden(&self) -> Vec<HiddenParameter> {
        let mut all = vec![HiddenParameter::Control];
        all.extend(self.has_local_shadows().then_some(HiddenParameter::LocalShadows));
        for (index, _, pointee) in
            self.pointers().filter(|it| it.2.space() != Some(AddressSpace::Local))
        {
            all.extend(
                self.checks.has(Check::Uninitialised).then_some(HiddenParameter::Written(index)),
            );
            let may_race =
                self.checks.has(Check::DataRace) && pointee.space() == Some(AddressSpace::Global);
            all.extend(may_race.then_some(HiddenParameter::Accesses(index)));
        }
        all
    }

    pub fn interface(&self) -> Interface {
        let is_written = |ty: &Type| match &ty.kind {
            TypeKind::Pointer(pointee) => {
                let is_const = pointee.qualifiers.is_const && !self.survey.drops_const;
                pointee.space() == Some(AddressSpace::Global) && !is_const
            }
            TypeKind::Image(_, access) => *access != AccessQualifier::ReadOnly,
            _ => false,
        };
        let parameters = (0..).zip(&self.program[self.kernel].parameters);
        Interface {
            hidden: self.hidden(),
            local_bytes: self.local_bytes,
            written: parameters
                .filter(|(_, id)| is_written(&self.program[**id].ty))
                .map(|it| it.0)
                .collect(),
            follows_pointers: self.first_guess.is_some(),
        }
    }

    pub fn hidden_parameters(&self) -> Vec<String> {
        let declare = |parameter| match parameter {
            HiddenParameter::Control | HiddenParameter::Accesses(_) => {
                format!("__global ulong *{}", name(parameter))
            }
            HiddenParameter::LocalShadows | HiddenParameter::Written(_) => {
                format!("__global uchar *{}", name(parameter))
            }
        };
        self.hidden().into_iter().map(declare).collect()
    }

    pub fn entry(&self) -> String {
        let mut code =
            String::from("__ct_state __ct_own;\n__private __ct_state *__ct = &__ct_own;\n");
        code += "const ulong __ct_path = 0;\n__ct_begin(__ct, __ct_control);\n";
        if self.branches.has_votes() || self.has_local_shadows() {
            code += "__local uint __ct_shared[5];\n__ct->shared = __ct_shared;\n";
        }
        if self.branches.has_votes() {
            code += "if (!(__ct->item & 0xffff)) __ct_shared[0] = __ct_shared[1] = __ct_shared[2] = __ct_shared[3] = 0;\n";
        }
        if self.has_local_shadows() {
            _ = writeln!(
                code,
                "__ct_take_slot(__ct, __ct_slots);\nulong __ct_local_bytes = {};",
                self.local_bytes
            );
        } else if self.branches.has_votes() {
            code += "barrier(CLK_LOCAL_MEM_FENCE);\n";
        }
        let hidden = self.hidden();
        let shadow =
            |parameter| if hidden.contains(&parameter) { name(parameter) } else { "0".into() };
        for (index, id, pointee) in
            self.pointers().filter(|it| self.checks_memory() && !self.program[it.1].name.is_empty())
        {
            let (bounds, address) = (companion(id), self.address(&self.program[id].name, pointee));
            _ = writeln!(
                code,
                "__ct_bounds {bounds} = __ct_argument(__ct_control, {index}, {address});"
            );
            if self.first_guess.is_some() && pointee.space() == Some(AddressSpace::Global) {
                _ = writeln!(code, "__CT_ARGUMENT(__ct_control, {index})[4] = {address};");
            }
            if self.has_shadows() && pointee.space() == Some(AddressSpace::Local) {
                _ = writeln!(
                    code,
                    "{bounds} = __ct_local({bounds}, __ct, __ct_local_bytes);\n__ct_local_bytes += {bounds}.size + 7 & ~7ul;"
                );
            } else if self.has_shadows() {
                let (written, accesses) = (
                    shadow(HiddenParameter::Written(index)),
                    shadow(HiddenParameter::Accesses(index)),
                );
                _ = writeln!(
                    code,
                    "{bounds} = __ct_shadowed({bounds}, __ct_control, {index}, {written}, {accesses});"
                );
            }
        }
        code
    }
}
