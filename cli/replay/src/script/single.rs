//! The script of one captured launch, with only its inputs.

use super::kernels::{self, Kernels};
use super::{
    Binding, Checked, Data, Image, Launch, Memory, Op, Operand, Origin, Output, Script, Step,
    creation, lifetimes,
};
use crate::capture::{self, Capture};
use crate::poison;
use anyhow::{Context, Result, bail, ensure};
use collector::api::constants::*;
use collector::api::{Placement, Type};
use collector::format::capture::{Argument, Region, Shape, Side};
use model::{Identity, Object};
use std::sync::Arc;

struct Builder {
    script: Script,
    origin: Origin,
}

impl Builder {
    fn push(&mut self, op: Op) {
        self.script.steps.push(Step { origin: self.origin.clone(), op });
    }

    fn create(&mut self, kind: Type, memory: Memory) -> Object {
        let name = Object { kind, number: self.script.memories.len() as u64 + 1 };
        self.push(Op::Call(memory.create(name, Operand::NULL, 0)));
        self.script.memories.insert(name, memory);
        name
    }

    /// `root` is the buffer that its root's parts share, with where that begins.
    fn region(&mut self, region: &Region, root: Option<(Object, u64)>) -> Object {
        let access = region.flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
        let plain = Memory {
            recorded: region.handle,
            size: region.size,
            flags: access,
            ..Memory::default()
        };
        match region.shape {
            Shape::Shared => {
                let (placement, flags) = (Some(Placement::Svm), CL_MEM_READ_WRITE);
                self.create(Type::Allocation, Memory { placement, flags, ..plain })
            }
            Shape::Buffer(origin) => {
                let parent = root.map(|(root, start)| (root, origin - start));
                self.create(Type::Buffer, Memory { parent, ..plain })
            }
            Shape::Image { ty, format, sides } => {
                let pixel = sides.iter().fold(region.size, |rest, side| rest / side.max(&1));
                let buffer = (ty == CL_MEM_OBJECT_IMAGE1D_BUFFER)
                    .then(|| (self.create(Type::Buffer, Memory { flags: 0, ..plain.clone() }), 0));
                let image = Some(Image { ty, format, sides, pixel, row_pitch: 0 });
                self.create(Type::Image, Memory { image, parent: buffer, ..plain })
            }
        }
    }

    fn regions(&mut self, regions: &[Region]) -> Vec<Object> {
        let mut roots = std::collections::HashMap::new();
        let each = regions.iter().map(|region| {
            let kin = regions.iter().filter(|it| it.root == region.root).filter_map(|it| match it
                .shape
            {
                Shape::Buffer(origin) => Some((origin, origin.saturating_add(it.size))),
                _ => None,
            });
            let all = kin.clone().reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)));
            let root = all.filter(|_| kin.count() > 1).map(|(start, end)| {
                let memory = Memory { size: end - start, ..Memory::default() };
                *roots
                    .entry(region.root)
                    .or_insert_with(|| (self.create(Type::Buffer, memory), start))
            });
            self.region(region, root)
        });
        each.collect()
    }

    fn binding(&mut self, argument: &Argument, names: &[Object]) -> Result<Binding> {
        Ok(match *argument {
            Argument::Bytes(ref bytes) => Binding::Bytes(bytes.to_vec()),
            Argument::Size(size) => Binding::Size(size),
            Argument::Memory(region, offset) => {
                match *names.get(region as usize).context("it is damaged")? {
                    name if name.kind == Type::Allocation => Binding::Pointer(name, offset),
                    name => Binding::Object(name),
                }
            }
            Argument::Sampler(properties) => {
                let name =
                    Object { kind: Type::Sampler, number: self.script.samplers.len() as u64 + 1 };
                self.script.samplers.insert(name, properties);
                self.push(Op::Call(creation::create_sampler(name, properties)));
                Binding::Object(name)
            }
            Argument::Missing(ref what) => bail!("an argument is {what}"),
        })
    }
}

pub fn of_capture(capture: &Capture, device: Identity) -> Result<Script> {
    capture.check()?;
    let (captured, directory) =
        (&capture.launch, capture.directory.as_deref().context("its memory was not kept")?);
    let kernel = capture.kernel.clone().filter(|it| it.program.is_some());
    let kernel = kernel.context("the trace has lost the calls that made its kernel")?;
    let origin =
        Origin { call: 0, function: "clEnqueueNDRangeKernel".into(), site: capture.site.clone() };
    let mut builder =
        Builder { script: Script { pid: capture.pid, device, ..Script::default() }, origin };
    let data = |position, side| -> Result<_> {
        let bytes = std::fs::read(capture::file(directory, position, capture::stage(side)))?;
        ensure!(bytes.len() as u64 == captured.regions[position].size, "the capture is damaged");
        Ok(Data::own(bytes))
    };
    let names = builder.regions(&captured.regions);
    for (position, &name) in names.iter().enumerate() {
        let memory = &builder.script.memories[&name];
        let write =
            memory.transfer(name, memory.whole(), Operand::Sent(data(position, Side::Before)?));
        builder.push(Op::Call(write));
    }
    let shared = captured.regions.iter().filter(|it| it.shape == Shape::Shared);
    let shared: Vec<_> = shared.flat_map(|it| it.handle.to_le_bytes()).collect();
    let launch = Launch {
        object: Object { kind: Type::Kernel, number: 1 },
        kernel,
        name: captured.name[..].into(),
        ordinal: captured.ordinal,
        arguments: captured
            .arguments
            .iter()
            .map(|it| builder.binding(it, &names))
            .collect::<Result<_>>()?,
        hints: Arc::new(
            (!shared.is_empty())
                .then_some((CL_KERNEL_EXEC_INFO_SVM_PTRS.into(), shared))
                .into_iter()
                .collect(),
        ),
        sizes: [&captured.offset, &captured.global, &captured.local].map(Vec::clone),
    };
    let mut kernels = Kernels::default();
    kernels.create(&launch, &builder.origin, &mut builder.script);
    kernels
        .bind(&launch, &builder.script.memories, true)
        .into_iter()
        .for_each(|it| builder.push(Op::Call(it)));
    let (elements, is_idle) = (capture.elements(&[]), capture.changes_nothing()?);
    let output = |(position, &memory): (usize, &Object)| {
        let argument = capture.arguments_of(position).next();
        Ok(Output {
            memory,
            is_received: false,
            data: data(position, Side::After)?,
            element: elements[position],
            argument,
            needs_poison: is_idle && poison::may_write(capture, position),
        })
    };
    let known = names.iter().enumerate().filter(|_| capture.lack(Side::After).is_none());
    let (calls, outputs) =
        (vec![kernels::enqueue(&launch)], known.map(output).collect::<Result<Vec<_>>>()?);
    let is_void = is_idle && !outputs.iter().any(|it| it.needs_poison);
    let lack = capture.lack(Side::After).or(is_void.then(|| poison::CHANGES_NOTHING.into()));
    builder.push(Op::Checked(Box::new(Checked {
        calls,
        launch: Some(launch),
        outputs,
        recorded_ns: capture.duration,
        may_reach: capture.may_reach().next(),
    })));
    builder.script.gap = lack.map(|lack| (builder.origin.clone(), lack));
    builder.script.lacks_earlier_launches = !capture.is_first_of_program;
    lifetimes::add_releases(&mut builder.script);
    Ok(builder.script)
}
