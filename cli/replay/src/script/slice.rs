//! The script of one launch: it creates the memory that the launch can reach, writes the inputs, and
//! enqueues the kernel.

use super::kernels::{self, Kernels};
use super::relocation::{HostAddresses, Relocation};
use super::{
    Binding, Checked, Data, Edits, Launch, Memory, Op, Operand, Origin, Output, Script, Step, Store,
};
use crate::numbers::{casts, element::Element};
use crate::program::listing::Listing;
use crate::program::recipe::{ProgramEdit, Purpose, Recipe};
use anyhow::{Context, Result, bail, ensure};
use collector::api::constants::*;
use collector::api::{Placement, Type};
use collector::format::capture::Side;
use kernel::access::Access;
use model::{Object, Program, Site};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub const CHANGES_NOTHING: &str =
    "the captured launch changed no memory, so a kernel that does nothing would pass";

/// The flags that a kernel can notice.
const ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

/// A buffer, an image or an allocation that the launch can reach.
#[derive(Clone)]
pub struct Region {
    pub name: Object,
    /// As "buffer#2 (out)".
    pub title: String,
    /// The arguments that lead to it: each one's index, and its offset into the region.
    pub arguments: Vec<(usize, u64)>,
    /// Its bytes before the launch and after it. Those that the trace lacks are empty.
    pub contents: [Data; 2],
    /// No command had touched it, so its bytes count as uninitialised.
    pub is_fresh: bool,
}

impl Region {
    /// `address` stands for the name in the title, if the application's name for it is an address or unknown.
    pub fn new(name: Object, address: Option<u64>, launch: &Launch) -> Self {
        let arguments = launch.arguments.iter().enumerate().filter_map(|(index, it)| match *it {
            Binding::Object(own) if own == name => Some((index, 0)),
            Binding::Pointer(own, offset) if own == name => Some((index, offset)),
            _ => None,
        });
        let arguments: Vec<_> = arguments.collect();
        let mut title = address.map_or(name.to_string(), |it| format!("the memory at {it:#x}"));
        if !arguments.is_empty() {
            let names: Vec<_> = arguments.iter().map(|it| launch.argument_name(it.0)).collect();
            title += &format!(" ({})", names.join(", "));
        }
        Self { name, title, arguments, contents: Default::default(), is_fresh: false }
    }

    /// Whether the recorded launch changed it.
    pub fn is_changed(&self) -> bool {
        !self.contents[0].has_same_bytes(&self.contents[1])
    }
}

/// What the trace tells of a launch besides its arguments and its memory. Each lack is in words.
#[derive(Clone, Default)]
pub struct Circumstances {
    pub site: Option<Site>,
    pub recorded_ns: Option<u64>,
    pub host_addresses: HostAddresses,
    /// No kernel of its program had run, so the program's variables had their initial values.
    pub is_first_of_program: bool,
    /// One of its arguments is a mipmapped image.
    pub has_mipmaps: bool,
    /// Why the trace lacks its inputs, and why it lacks its outputs.
    pub unread: [Option<String>; 2],
    /// As "argument 0 is a pipe".
    pub missing_arguments: Vec<String>,
    /// Memory that the kernel may use and a replay lacks, so that a difference or a crash proves nothing.
    pub may_reach: Vec<String>,
    /// All that a replay is without, including the two lists above.
    pub omissions: Vec<String>,
}

#[derive(Clone)]
pub struct Slice {
    /// The steps that create memory, the `input_steps`, the build, the kernel's, and the launch.
    pub script: Script,
    pub input_steps: Range<usize>,
    /// That of the last step.
    pub launch: Launch,
    pub regions: Vec<Region>,
    pub circumstances: Circumstances,
}

/// The buffer or the image that owns some memory, and the memory's offset in it.
fn owner(source: &Script, name: Object) -> (Object, u64) {
    let objects = source.ancestors(name).take_while(|(it, _)| it.kind != Type::Allocation);
    objects.last().unwrap_or((name, 0))
}

/// Lays out the named memory without the rest of its script, parents first. Buffers that overlapped
/// become sub-buffers of one new buffer, an image gets memory of its own, and USM becomes SVM.
fn lay_out(source: &Script, names: &[Object]) -> Vec<(Object, Memory)> {
    let (mut all, mut roots) = (Vec::new(), FxHashMap::default());
    let mut number = names.iter().map(|name| name.number).max().unwrap_or(0);
    let mut add_buffer = |all: &mut Vec<_>, size| {
        number += 1;
        all.push((Object { kind: Type::Buffer, number }, Memory { size, ..Memory::default() }));
        Object { kind: Type::Buffer, number }
    };
    for &name in names {
        let own = &source.memories[&name];
        let mut memory = Memory { flags: own.flags & ACCESS, parent: None, ..own.clone() };
        if memory.placement.is_some() {
            (memory.placement, memory.flags) = (Some(Placement::Svm), CL_MEM_READ_WRITE);
        } else if let Some(image) = &mut memory.image {
            image.row_pitch = 0;
            let needs_buffer = image.ty == CL_MEM_OBJECT_IMAGE1D_BUFFER;
            memory.parent = needs_buffer.then(|| (add_buffer(&mut all, own.size), 0));
        } else {
            let (root, origin) = owner(source, name);
            let spans = names.iter().filter(|it| it.kind == Type::Buffer).filter_map(|&it| {
                let (its_root, start) = owner(source, it);
                (its_root == root).then(|| (start, start.saturating_add(source.memories[&it].size)))
            });
            let span = spans.clone().reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)));
            if let Some((start, end)) = span.filter(|_| spans.count() > 1) {
                let parent = roots.entry(root).or_insert_with(|| add_buffer(&mut all, end - start));
                memory.parent = Some((*parent, origin - start));
            }
        }
        all.push((name, memory));
    }
    all
}

impl Slice {
    /// `source` describes the memory and the samplers that the launch uses. Its steps do not matter.
    pub fn new(
        source: &Script,
        mut launch: Launch,
        regions: Vec<Region>,
        mut circumstances: Circumstances,
    ) -> Self {
        for region in &regions {
            let (memory, root) = (&source.memories[&region.name], owner(source, region.name).0);
            let kin = regions.iter().filter(|other| owner(source, other.name).0 == root);
            if memory.image.is_some() && kin.count() > 1 {
                let overlap = format!("the overlap of {} with another argument", region.title);
                circumstances.may_reach.push(overlap.clone());
                circumstances.omissions.push(overlap);
            } else if memory.placement.is_some() && memory.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
            {
                let what = format!("what the host did to {} while the kernel ran", region.title);
                circumstances.omissions.push(what);
            }
        }
        // The kernel may follow pointers into any of the allocations.
        let memories = regions.iter().map(|region| &source.memories[&region.name]);
        let shared = memories.filter(|memory| memory.placement.is_some());
        let shared: Vec<_> = shared.flat_map(|memory| memory.recorded.to_le_bytes()).collect();
        let hint = (!shared.is_empty()).then_some((CL_KERNEL_EXEC_INFO_SVM_PTRS.into(), shared));
        launch.hints = Arc::new(hint.into_iter().collect());
        let script = Script {
            trace: source.trace.clone(),
            process: source.process,
            pid: source.pid,
            device: source.device.clone(),
            edits: source.edits.clone(),
            lacks_earlier_launches: !circumstances.is_first_of_program,
            ..Script::default()
        };
        let mut slice = Self { script, input_steps: 0..0, launch, regions, circumstances };
        slice.add_steps(source);
        slice
    }

    fn add_steps(&mut self, source: &Script) {
        let (site, launch) = (self.circumstances.site.clone(), self.launch.clone());
        let origin = Origin { call: 0, function: "clEnqueueNDRangeKernel".into(), site };
        let step = |call| Step { origin: origin.clone(), op: Op::Call(call) };
        let (script, mut names) =
            (&mut self.script, Vec::from_iter(self.regions.iter().map(|it| it.name)));
        for name in launch.arguments.iter().filter_map(Binding::object) {
            if let Some(&properties) = source.samplers.get(&name) {
                if script.samplers.insert(name, properties).is_none() {
                    script.steps.push(step(super::Invocation::create_sampler(name, properties)));
                }
            } else if name.kind == Type::Buffer && !names.contains(&name) {
                names.push(name);
            }
        }
        for (name, memory) in lay_out(source, &names) {
            script.steps.push(step(memory.create(name, Operand::NULL, 0)));
            script.memories.insert(name, memory);
        }
        self.input_steps = script.steps.len()..script.steps.len() + self.regions.len();
        for region in &self.regions {
            let write = script.transfer(region.name, Operand::Sent(region.contents[0].clone()));
            script.steps.push(step(write));
        }
        let mut kernels = Kernels::default();
        kernels.create(&launch, &origin, script);
        script.steps.extend(kernels.bind(&launch, &script.memories, true).into_iter().map(step));

        let lack = self.lack(Side::After).map(String::from);
        let is_idle = lack.is_none() && !self.regions.iter().any(Region::is_changed);
        let known = self.regions.iter().zip(self.elements(&[])).filter(|_| lack.is_none());
        let outputs = known.map(|(region, element)| Output {
            memory: region.name,
            is_received: false,
            data: region.contents[1].clone(),
            element,
            argument: region.arguments.first().map(|it| it.0),
            needs_poison: is_idle && self.may_write(region),
        });
        let outputs: Vec<_> = outputs.collect();
        let is_void = is_idle && !outputs.iter().any(|it| it.needs_poison);
        let gap = lack.or(is_void.then(|| CHANGES_NOTHING.into()));
        self.script.gap = gap.map(|why| (origin.clone(), why));
        let checked = Checked {
            calls: vec![kernels::enqueue(&launch)],
            launch: Some(launch),
            outputs,
            recorded_ns: self.circumstances.recorded_ns,
            may_reach: self.circumstances.may_reach.first().cloned(),
        };
        self.script.steps.push(Step { origin, op: Op::Checked(Box::new(checked)) });
    }

    /// Refuses a launch that cannot be run. The calls of one that passes are safe to give to a driver.
    pub fn check(&self) -> Result<()> {
        if let Some(missing) = self.circumstances.missing_arguments.first() {
            bail!("{missing}, which cannot be captured");
        }
        ensure!(
            !self.circumstances.has_mipmaps,
            "it uses a mipmapped image, of which only the first level is captured"
        );
        if let Some(lack) = self.lack(Side::Before) {
            bail!("its inputs were not captured: {lack}");
        }
        self.program()?;
        let [offset, global, local] = &self.launch.sizes;
        let fits = |sizes: &Vec<u64>| sizes.is_empty() || sizes.len() == global.len();
        ensure!(fits(offset) && fits(local), "its sizes differ in their dimensions");
        let sides = if self.lack(Side::After).is_some() { 1 } else { 2 };
        for region in &self.regions {
            let Memory { size, image, .. } = *self.memory(region);
            let of_pixels =
                image.map(|it| it.sides.into_iter().try_fold(it.pixel, u64::checked_mul));
            ensure!(
                of_pixels.is_none_or(|it| it == Some(size))
                    && region.contents[..sides].iter().all(|data| data.size() == size),
                "the capture is damaged"
            );
        }
        Ok(())
    }

    pub fn edited(&self, edits: &Edits) -> Result<Self> {
        let script = edits.apply(self.script.clone(), None)?;
        let launch = script.launches().next().unwrap_or(&self.launch).clone();
        Ok(Self { script, launch, ..self.clone() })
    }

    /// The same launch for a device without SVM: each allocation becomes a buffer, and a pointer into
    /// one becomes a sub-buffer. That cannot work if the `inputs` or the arguments hold pointers.
    pub fn without_svm(&self, inputs: &[Vec<u8>]) -> Result<Self> {
        let (mut source, mut regions) = (self.script.clone(), self.regions.clone());
        let (mut arguments, mut addresses) =
            (self.launch.arguments.to_vec(), Relocation::default());
        let mut number = source.memories.keys().map(|name| name.number).max().unwrap_or(0);
        let mut add_buffer = |size, parent| {
            number += 1;
            let name = Object { kind: Type::Buffer, number };
            source.memories.insert(name, Memory { size, parent, ..Memory::default() });
            name
        };
        for region in regions.iter_mut().filter(|it| it.name.kind == Type::Allocation) {
            let Memory { recorded, size, .. } = self.script.memories[&region.name];
            addresses.add(recorded, 0, size);
            region.name = add_buffer(size, None);
            for &(index, offset) in &region.arguments {
                arguments[index] = Binding::Object(match offset {
                    0 => region.name,
                    _ => add_buffer(size.saturating_sub(offset), Some((region.name, offset))),
                });
            }
        }
        let values = arguments.iter().filter_map(Binding::bytes);
        ensure!(
            !values.chain(inputs.iter().map(Vec::as_slice)).any(|bytes| addresses.occur_in(bytes)),
            "its data holds pointers to shared memory, and the device has no SVM"
        );
        let launch = Launch { arguments: arguments.into(), ..self.launch.clone() };
        Ok(Self::new(&source, launch, regions, self.circumstances.clone()))
    }

    /// As "launch 2 of kernel `blur`".
    pub fn title(&self) -> String {
        let name = collector::kernel_name::short(&self.launch.name);
        format!("launch {} of kernel `{name}`", self.launch.ordinal)
    }

    pub fn memory(&self, region: &Region) -> &Memory {
        &self.script.memories[&region.name]
    }

    /// The regions that lie in a root, each with its origin and its size.
    pub fn parts_of(&self, root: Object) -> impl Iterator<Item = (&Region, u64, u64)> {
        self.regions.iter().filter_map(move |region| {
            let (own, origin) = self.script.root(region.name);
            (own == root).then(|| (region, origin, self.memory(region).size))
        })
    }

    pub fn program(&self) -> Result<&Program> {
        let program = self.launch.kernel.program.as_deref();
        program.context("the trace has lost the calls that made its kernel")
    }

    /// Writes the program's headers under `directory`. The part with the kernel comes first.
    pub fn recipe(&self, directory: &Path, purpose: Purpose) -> Result<(Recipe, Listing)> {
        let program = self.program()?;
        let edit = self.script.edits.get(&(program.object, program.builds));
        let edit = edit.map_or_else(ProgramEdit::default, |it| ProgramEdit::clone(it));
        let edit = ProgramEdit { kernel: Some(self.launch.name.clone()), ..edit };
        Recipe::new(program, &edit, "".as_ref(), directory, purpose)
    }

    /// Why the trace does not have all of the memory, before the launch or after it.
    pub fn lack(&self, side: Side) -> Option<&str> {
        self.circumstances.unread[side as usize].as_deref()
    }

    /// The bytes of each region.
    pub fn contents(&self, side: Side, store: &mut Store) -> Result<Vec<Vec<u8>>> {
        self.regions.iter().map(|region| store.bytes(&region.contents[side as usize])).collect()
    }

    /// The type of each region's numbers. `reported` are a driver's names for the parameters' types.
    pub fn elements(&self, reported: &[String]) -> Vec<Option<Element>> {
        let declared = self.launch.kernel.parameters();
        // Only the source tells what is behind a pointer to bytes.
        let reported =
            |index: usize| Element::parse(reported.get(index)?).filter(|it| it.stride() > 1);
        let of_argument = |&(index, _): &(usize, u64)| {
            declared.get(index).and_then(casts::element).or_else(|| reported(index))
        };
        let each = self.regions.iter().map(|region| match self.memory(region).image {
            Some(image) => Some(image.element()),
            None => region.arguments.iter().find_map(of_argument),
        });
        each.collect()
    }

    fn accesses(&self, region: &Region) -> impl Iterator<Item = Access> {
        region.arguments.iter().map(|&(index, _)| self.launch.kernel.access(index))
    }

    /// A region that is no argument's may be written through a pointer.
    pub fn may_write(&self, region: &Region) -> bool {
        let only_reads =
            self.accesses(region).all(|it| matches!(it, Access::Reads | Access::Unused));
        self.memory(region).flags & CL_MEM_READ_ONLY == 0
            && (region.arguments.is_empty() || !only_reads)
    }

    pub fn surely_writes(&self, region: &Region) -> bool {
        self.memory(region).flags & CL_MEM_WRITE_ONLY != 0
            || self.accesses(region).any(|it| matches!(it, Access::Writes | Access::Atomic))
            || region.is_changed()
    }
}
