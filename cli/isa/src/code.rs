//! A kernel's machine code and the resources that it takes, as data and as JSON.

use crate::instruction::{self, Instruction, Kind};
use crate::sources::{Location, Sources};
use anyhow::Result;
use collector::api::constants::*;
use kernel::hardware::occupancy::{self, Occupancy};
use kernel::hardware::{Architecture, Resources};
use replay::script::{Binding, Launch};
use replay::session::LaunchSession;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// A kernel in one assembly language, with the functions that it calls.
pub struct Assembly {
    pub language: String,
    pub instructions: Vec<Instruction>,
}

/// What a CPU's compiler did about vector instructions.
#[derive(Default)]
pub struct Vectorisation {
    /// The work-items in one vector, if the compiler has vectorised across them.
    pub width: Option<u64>,
    /// The `FILE:LINE` of the kernel's own loops that it has vectorised.
    pub loops: Vec<String>,
    /// Why it left a loop alone, each with the loop's `FILE:LINE` where that is known.
    pub obstacles: Vec<(Option<String>, String)>,
}

pub struct MachineCode {
    /// As `sm_90`, `gfx1100` or a CPU's name.
    pub target: String,
    pub compiler: String,
    /// Its local memory includes that of the launch's arguments.
    pub resources: Resources,
    pub occupancy: Result<Occupancy, &'static str>,
    /// The given or the required one, or that which the driver is known to choose.
    pub local_size: Option<Vec<u64>>,
    /// None on a GPU, and where it cannot be told.
    pub vectorised: Option<bool>,
    /// The widest vectors that a CPU's arithmetic works on.
    pub vector_bits: Option<u64>,
    pub vectorisation: Option<Vectorisation>,
    /// What is missing or only approximate, and why.
    pub notes: Vec<String>,
    /// That nearest to what the processor runs comes first.
    pub(crate) assemblies: Vec<Assembly>,
    pub(crate) build_log: String,
    pub(crate) sources: Sources,
}

/// The sizes of a launch's `local` arguments. A null buffer is given in the same way, with a pointer's size.
fn local_arguments(launch: &Launch) -> impl Iterator<Item = u64> {
    let declared = launch.kernel.parameters();
    let is_local = |index: usize| declared.get(index).is_some_and(|it| it.ty.contains("local "));
    launch.arguments.iter().enumerate().filter_map(move |(index, argument)| match *argument {
        Binding::Size(size) if size != size_of::<usize>() as u64 || is_local(index) => Some(size),
        _ => None,
    })
}

/// The launch's local size, or else that of `reqd_work_group_size`.
pub fn stated_local_size(session: &mut LaunchSession) -> Result<Option<Vec<u64>>> {
    let [_, global, local] = session.slice().launch.sizes.clone();
    if !local.is_empty() {
        return Ok(Some(local));
    }
    let kernel = session.original()?;
    let required = session.resources(kernel)?.required_group;
    Ok(required.map(|sizes| sizes.into_iter().take(global.len()).collect()))
}

pub fn is_cpu(session: &mut LaunchSession) -> Result<bool> {
    Ok(session.device_number(CL_DEVICE_TYPE)?.is_some_and(|it| it & CL_DEVICE_TYPE_CPU != 0))
}

fn mix_json<'a>(instructions: impl IntoIterator<Item = &'a Instruction>) -> Map<String, Value> {
    let mix = instruction::mix(instructions).into_iter();
    mix.map(|(kind, count)| (kind.names().0.into(), count.into())).collect()
}

impl MachineCode {
    pub(crate) fn new(target: &str, compiler: &str, sources: Sources) -> Self {
        Self {
            target: target.into(),
            compiler: compiler.into(),
            resources: Resources::default(),
            occupancy: Err("it is not a GPU"),
            local_size: None,
            vectorised: None,
            vector_bits: None,
            vectorisation: None,
            notes: Vec::new(),
            assemblies: Vec::new(),
            build_log: String::new(),
            sources,
        }
    }

    pub(crate) fn add(&mut self, language: &str, instructions: Vec<Instruction>) {
        self.assemblies.push(Assembly { language: language.into(), instructions });
    }

    /// Adds the launch's `local` arguments to the kernel's own local memory, and computes the occupancy.
    pub(crate) fn place_on(&mut self, gpu: &Architecture, launch: &Launch) {
        let own = &mut self.resources.local_memory;
        *own = own.map(|bytes| local_arguments(launch).fold(bytes, u64::saturating_add));
        self.occupancy = occupancy::of(Some(gpu), &self.resources, self.local_size.as_deref());
    }

    pub(crate) fn instructions(&self) -> &[Instruction] {
        self.assemblies.first().map_or(&[], |it| &it.instructions)
    }

    /// The instructions of each line, in the first assembly that has lines.
    pub(crate) fn lines(&self) -> BTreeMap<&Location, Vec<&Instruction>> {
        let has_lines = |it: &&Assembly| it.instructions.iter().any(|it| it.location.is_some());
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        for instruction in
            self.assemblies.iter().find(has_lines).iter().flat_map(|it| &it.instructions)
        {
            if let Some(location) = &instruction.location {
                lines.entry(location).or_default().push(instruction);
            }
        }
        lines
    }

    /// The instructions of a kind in the code, however often each runs.
    pub fn count(&self, kind: Kind) -> u64 {
        self.instructions().iter().filter(|it| it.kind == kind).count() as u64
    }

    /// The `FILE:LINE` of the instructions of a kind. The line with the most comes first.
    pub fn locations_of(&self, kind: Kind) -> Vec<String> {
        let counts = self.lines().into_iter().map(|(location, instructions)| {
            (location, instructions.iter().filter(|it| it.kind == kind).count())
        });
        let mut counts: Vec<_> = counts.filter(|(_, count)| *count > 0).collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts.iter().map(|(location, _)| location.to_string()).collect()
    }

    pub fn json(&self, with_instructions: bool) -> Value {
        let lines = self.lines().into_iter().map(|(location, instructions)| {
            json!({
                "kernel_location": location.to_string(),
                "instructions": instructions.len(),
                "mix": mix_json(instructions),
            })
        });
        let obstacles = self.vectorisation.iter().flat_map(|it| &it.obstacles);
        let obstacles = obstacles.map(|(at, why)| json!({ "kernel_location": at, "reason": why }));
        let mut object = json!({
            "target": self.target,
            "compiler": self.compiler,
            "registers": self.resources.registers,
            "scalar_registers": self.resources.scalar_registers,
            "spill_bytes": self.resources.spills,
            "private_memory_bytes": self.resources.private_memory,
            "local_memory_bytes": self.resources.local_memory,
            "sub_group_size": self.resources.sub_group_size,
            "local_size": self.local_size,
            "occupancy": self.occupancy.ok().map(|it| it.share),
            "occupancy_limit": self.occupancy.ok().map(|it| it.limit),
            "occupancy_unknown": self.occupancy.err(),
            "vectorised": self.vectorised,
            "vector_width": self.vectorisation.as_ref().and_then(|it| it.width),
            "vector_bits": self.vector_bits,
            "vectorised_loops": self.vectorisation.as_ref().map_or(&[][..], |it| &it.loops),
            "unvectorised_loops": obstacles.collect::<Vec<_>>(),
            "language": self.assemblies.first().map(|it| &it.language),
            "instructions": self.assemblies.first().map(|it| it.instructions.len()),
            "mix": mix_json(self.instructions()),
            "lines": lines.collect::<Vec<_>>(),
            "notes": self.notes,
        });
        if with_instructions {
            object["build_log"] = self.build_log.clone().into();
            object["assemblies"] = self.assemblies.iter().map(Assembly::json).collect();
        }
        object
    }
}

impl Assembly {
    fn json(&self) -> Value {
        let instructions = self.instructions.iter().map(|it| {
            json!({
                "labels": it.labels,
                "text": it.text,
                "kind": it.kind.names().0,
                "kernel_location": it.location.as_ref().map(Location::to_string),
            })
        });
        json!({ "language": self.language, "instructions": instructions.collect::<Vec<_>>() })
    }
}
