//! A captured launch in CUDA's terms, as cltrace sends it to the worker.

use super::module::{ENVIRONMENT_WORDS, Module};
use anyhow::{Context, Result, bail, ensure};
use collector::api::Type;
use collector::format::metadata::Bytes;
use model::Object;
use replay::script::{Binding, Slice};
use serde::{Deserialize, Serialize};

/// The most blocks in each dimension of CUDA's grid. OpenCL's driver splits a larger launch into several.
const GRID_LIMITS: [u64; 3] = [i32::MAX as u64, 65_535, 65_535];

/// An index into the allocations, and an offset.
pub type Address = (usize, u64);

#[derive(Serialize, Deserialize)]
pub struct Allocation {
    pub size: u64,
    /// Its address in the application, if it is SVM, to which other data may point.
    pub recorded: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum Argument {
    Bytes(Vec<u8>),
    Address(Address),
}

#[derive(Serialize, Deserialize)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// What OpenCL's driver puts into the `%envreg` registers.
    pub environment: [u32; ENVIRONMENT_WORDS],
}

/// The inputs of its regions follow it, as one message each.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// None is CUDA's first device.
    pub uuid: Option<Vec<u8>>,
    pub ptx: String,
    pub kernel: String,
    pub register_limit: Option<u32>,
    pub allocations: Vec<Allocation>,
    pub regions: Vec<Address>,
    pub arguments: Vec<Argument>,
    pub geometry: Geometry,
    pub shared_bytes: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// By region.
    pub outputs: Vec<Bytes>,
    pub registers: u64,
}

/// The worker's reply.
pub type Reply = Result<Outcome, String>;

/// Refuses a launch that has no counterpart in CUDA.
pub fn check(slice: &Slice) -> Result<()> {
    let has_image = slice.regions.iter().any(|region| slice.memory(region).image.is_some());
    let has_sampler = slice
        .launch
        .arguments
        .iter()
        .filter_map(Binding::object)
        .any(|it| it.kind == Type::Sampler);
    ensure!(
        !has_image && !has_sampler,
        "the kernel takes an image or a sampler, which cltrace does not pass to CUDA"
    );
    Ok(())
}

impl Geometry {
    fn new(offset: &[u64], global: &[u64], local: &[u64]) -> Result<Self> {
        ensure!((1..=3).contains(&global.len()), "the launch has {} dimensions", global.len());
        let (mut grid, mut block, mut environment) = ([1; 3], [1; 3], [0; ENVIRONMENT_WORDS]);
        for (axis, (&global, &local)) in global.iter().zip(local).enumerate() {
            ensure!(
                local > 0 && global.is_multiple_of(local),
                "its work-groups are not all of one size"
            );
            let (groups, most) = (global / local, GRID_LIMITS[axis]);
            ensure!(
                groups <= most,
                "it has {groups} work-groups in dimension {axis}, and a launch in CUDA at most {most}"
            );
            (grid[axis], block[axis]) = (groups as u32, local.try_into()?);
            // OpenCL's driver too keeps only the low half of an offset.
            environment[3 + axis] = offset.get(axis).map_or(0, |&it| it as u32);
        }
        environment[6..9].copy_from_slice(&grid);
        environment[9] = global.len() as u32;
        Ok(Self { grid, block, environment })
    }
}

impl Job {
    pub fn new(
        slice: &Slice,
        module: Module,
        local: &[u64],
        uuid: Option<Vec<u8>>,
        register_limit: Option<u32>,
    ) -> Result<Self> {
        let (script, launch, mut roots) = (&slice.script, &slice.launch, Vec::new());
        let mut address = |memory: Object, offset: u64| {
            let (root, origin) = script.root(memory);
            roots.extend((!roots.contains(&root)).then_some(root));
            (roots.iter().take_while(|&&it| it != root).count(), origin.wrapping_add(offset))
        };
        let regions = slice.regions.iter().map(|region| address(region.name, 0)).collect();
        let mut arguments = Vec::new();
        for (index, (argument, &size)) in
            launch.arguments.iter().zip(&module.parameter_sizes).enumerate()
        {
            arguments.push(match argument {
                Binding::Bytes(bytes) if bytes.len() == size => Argument::Bytes(bytes.clone()),
                // A null pointer, or a `local` argument, which the module no longer reads.
                Binding::Size(_) => Argument::Bytes(vec![0; size]),
                Binding::Object(memory) if size == 8 => Argument::Address(address(*memory, 0)),
                Binding::Pointer(memory, offset) if size == 8 => {
                    Argument::Address(address(*memory, *offset))
                }
                _ => bail!(
                    "{} does not have the {size} bytes of its parameter",
                    launch.argument_name(index)
                ),
            });
        }
        let allocations = roots.iter().map(|root| {
            let memory = script
                .memories
                .get(root)
                .with_context(|| format!("{root} cannot be passed to CUDA"))?;
            Ok(Allocation {
                size: memory.size,
                recorded: memory.placement.map(|_| memory.recorded),
            })
        });
        Ok(Self {
            uuid,
            ptx: module.ptx,
            kernel: launch.name.to_string(),
            register_limit,
            allocations: allocations.collect::<Result<_>>()?,
            regions,
            arguments,
            geometry: Geometry::new(&launch.sizes[0], &launch.sizes[1], local)?,
            shared_bytes: module.local_argument_bytes.try_into()?,
        })
    }
}
