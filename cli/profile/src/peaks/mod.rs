//! Measures a device's peaks when they are first needed, and remembers them in the user's cache.

mod benchmark;

pub use benchmark::{Benchmark, Stream};

use crate::target::Target;
use anyhow::{Context, Result, ensure};
use benchmark::Device;
use collector::api::constants::*;
use replay::program::recipe::Recipe;
use replay::script::Binding;
use replay::session::LaunchSession;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

/// It is part of a file's name, and changes when a benchmark does.
const VERSION: u32 = 2;

/// A loop is lengthened until a launch takes this long. The fastest of so many launches counts.
const LEAST_NS: u64 = 2_000_000;
const REPEATS: u32 = 7;

/// The powers of two between which streams are measured. Beyond the last no cache helps any more.
pub const SMALLEST_STREAM: u32 = 16;
const LARGEST_STREAM: [u32; 2] = [28, 29];

#[derive(Default, Serialize, Deserialize)]
struct File {
    device: String,
    /// By [`Benchmark::name`].
    nanoseconds: BTreeMap<String, f64>,
}

pub struct Peaks {
    file: File,
    /// None if the user has no cache.
    path: Option<PathBuf>,
    device: Device,
    pub largest_stream: u32,
    /// Earlier figures that are in doubt. The better of each and of a new one counts.
    doubted: BTreeMap<String, f64>,
}

/// Where the peaks of all devices are.
fn directory() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(cache.join("cltrace/peaks"))
}

impl Peaks {
    /// `target` is that of the session's own device.
    pub fn open(session: &mut LaunchSession, target: &Target) -> Result<Self> {
        let mut number =
            |question| anyhow::Ok(session.device_number(question)?.unwrap_or(1).max(1));
        let (is_cpu, units) = (target.is_cpu(), number(CL_DEVICE_MAX_COMPUTE_UNITS)?);
        let device = Device {
            is_cpu,
            units,
            width: if is_cpu {
                1 << number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?.ilog2().clamp(2, 4)
            } else {
                1
            },
            group: 1 << number(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.ilog2().min(8),
            collision_bytes: [4 * u64::from(target.banks.unwrap_or(32)), 128],
        };
        let largest_stream = LARGEST_STREAM[usize::from(!is_cpu)]
            .min(number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.ilog2())
            .max(SMALLEST_STREAM + 1);
        let (driver, name) = (session.device_text(CL_DRIVER_VERSION)?, &session.device().name);
        let title = format!("{}, {units} compute units, {} {driver}", name.device, name.platform);
        let path = directory()
            .map(|it| it.join(format!("{:08x}-{VERSION}.json", crc32fast::hash(title.as_bytes()))));
        let stored =
            path.as_ref().and_then(|it| serde_json::from_slice(&std::fs::read(it).ok()?).ok());
        let file = stored.filter(|it: &File| it.device == title);
        Ok(Self {
            file: file.unwrap_or(File { device: title, ..File::default() }),
            path,
            device,
            largest_stream,
            doubted: BTreeMap::new(),
        })
    }

    pub fn forget(&mut self) {
        self.file.nanoseconds.clear();
    }

    /// Has the peaks that are used from now on measured once more. The device may have been busy before.
    pub fn doubt(&mut self) {
        self.doubted = self.file.nanoseconds.clone();
    }

    /// A cache that cannot be written only costs time.
    fn save(&self) -> Option<()> {
        let (path, text) = (self.path.as_ref()?, serde_json::to_vec_pretty(&self.file).ok()?);
        let mut directories = std::fs::DirBuilder::new();
        directories.mode(0o700).recursive(true).create(path.parent()?).ok()?;
        let draft = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
        std::fs::write(draft.path(), text).ok()?;
        draft.persist(path).ok().map(drop)
    }

    fn measure(&mut self, session: &mut LaunchSession, benchmark: &Benchmark) -> Result<f64> {
        let overhead = match benchmark {
            Benchmark::Launch => 0.0,
            _ => self.cost(session, &Benchmark::Launch)?,
        };
        let shape = benchmark.kernel(&self.device);
        let kernel =
            session.build_named(&Recipe::of_source(shape.source, shape.options), "peak")?;
        let most = session.resources(kernel)?.max_group.unwrap_or(1).max(1);
        let group = self.device.group.min(1 << most.ilog2());
        let (data, sizes) =
            (session.buffer(shape.buffer_bytes)?, [vec![], vec![shape.items], vec![group]]);
        let mut run = |n: u32| {
            let values =
                [n.to_le_bytes(), 1u32.to_le_bytes(), 0.001f32.to_le_bytes(), 0.7f32.to_le_bytes()];
            let values = values.into_iter().map(|it| Binding::Bytes(it.into()));
            let arguments: Vec<_> = [data.argument()].into_iter().chain(values).collect();
            session.run_own(kernel, &arguments, &sizes)?.context("the driver gives no times")
        };
        let mut n = 1;
        run(n)?;
        while shape.units.is_some() && n < 1 << 20 && run(n)?.min(run(n)?) < LEAST_NS {
            n *= 2;
        }
        let fastest = (0..REPEATS).try_fold(u64::MAX, |least, _| run(n).map(|it| least.min(it)))?;
        session.free(data)?;
        session.release(kernel)?;
        ensure!(fastest > 1, "the driver's times are not real");
        let units = match benchmark {
            Benchmark::WorkGroup => (shape.items / group) as f64,
            _ => shape.units.map_or(1.0, |units| units * f64::from(n)),
        };
        // The launch hides a short stream entirely.
        Ok((fastest as f64 - overhead).max(fastest as f64 / 20.0) / units)
    }

    /// The nanoseconds of a benchmark's unit, without those of the launch.
    pub fn cost(&mut self, session: &mut LaunchSession, benchmark: &Benchmark) -> Result<f64> {
        let name = benchmark.name();
        let doubted = self.doubted.remove(&name).filter(|&it| it > 0.0);
        if let Some(&known) =
            self.file.nanoseconds.get(&name).filter(|it| **it > 0.0 && doubted.is_none())
        {
            return Ok(known);
        }
        let cost = self
            .measure(session, benchmark)
            .with_context(|| format!("the peak for `{name}` cannot be measured"))?;
        let cost = doubted.map_or(cost, |it| it.min(cost));
        self.file.nanoseconds.insert(name, cost);
        self.save();
        Ok(cost)
    }
}
