//! One captured launch. Its memory is in files, not in ours.

use crate::casts;
use crate::element::Element;
use crate::relocation::HostAddresses;
use anyhow::{Context, Result, bail, ensure};
use collector::api::constants::*;
use collector::format::capture::{self, Launch, Shape, Side};
use model::{Identity, Kernel, Object, Site};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::gatherer::Gatherer;

#[derive(Default)]
pub struct Capture {
    pub pid: u32,
    pub launch: Launch,
    pub kernel: Option<Arc<Kernel>>,
    /// Where it was enqueued, and its nanoseconds then.
    pub site: Option<Site>,
    pub duration: Option<u64>,
    /// For each region: no command had touched it, so that its bytes were nobody's.
    pub is_fresh: Vec<bool>,
    /// Where its files are. None if they were not wanted.
    pub directory: Option<PathBuf>,
    /// No kernel of its program had run, so the program's variables had their initial values.
    pub is_first_of_program: bool,
    /// One of its arguments is a mipmapped image.
    pub has_mipmaps: bool,
    pub host_addresses: HostAddresses,
    /// Each region's object, and that of its root.
    pub(super) names: Vec<[Option<Object>; 2]>,
    /// By side: the bytes that have come, and why no more will.
    pub(super) received: [u64; 2],
    pub(super) unread: [Option<String>; 2],
}

/// The file with a region's bytes at some stage.
pub fn file(directory: &Path, region: usize, stage: &str) -> PathBuf {
    directory.join(format!("{region}.{stage}"))
}

pub fn write(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(path);
    file.and_then(|file| file.write_all_at(bytes, offset))
        .with_context(|| format!("cannot write {path:?}; set TMPDIR to a place with more room"))
}

pub fn stage(side: Side) -> &'static str {
    if side == Side::Before { "before" } else { "after" }
}

impl Capture {
    /// As far as the capture tells of it.
    pub fn device(&self) -> Identity {
        Identity { name: Some(self.launch.device[..].into()), ..Identity::default() }
    }

    pub fn directory(&self) -> Result<&Path> {
        self.directory.as_deref().context("its memory was not kept")
    }

    /// A region's bytes at some stage.
    pub fn read(&self, region: usize, stage: &str) -> Result<Vec<u8>> {
        Ok(std::fs::read(file(self.directory()?, region, stage))?)
    }

    pub fn changes(&self, region: usize) -> Result<bool> {
        Ok(self.read(region, "before")? != self.read(region, "after")?)
    }

    /// Whether it is known to have left all its memory as it was.
    pub fn changes_nothing(&self) -> Result<bool> {
        let mut regions = 0..self.launch.regions.len();
        Ok(self.lack(Side::After).is_none()
            && regions.try_fold(true, |none, it| anyhow::Ok(none && !self.changes(it)?))?)
    }

    /// The type of each region's numbers. `reported` are a driver's names for the parameters' types.
    pub fn elements(&self, reported: &[String]) -> Vec<Option<Element>> {
        let declared = self.kernel.as_deref().map(casts::elements).unwrap_or_default();
        // What is behind a pointer to bytes, only the source tells.
        let reported =
            |index: usize| Element::parse(reported.get(index)?).filter(|it| it.stride() > 1);
        let of_argument =
            |index: usize| declared.get(index).copied().flatten().or_else(|| reported(index));
        let each = self.launch.regions.iter().enumerate().map(|(position, it)| match it.shape {
            Shape::Image { format, sides, .. } => Some(Element::of_image(
                format[1],
                sides.iter().fold(it.size, |rest, side| rest / side.max(&1)),
            )),
            _ => self.arguments_of(position).find_map(of_argument),
        });
        each.collect()
    }

    /// The command that steps into it.
    pub fn step_command(trace: &Path, kernel: &str, ordinal: u64) -> String {
        let launch = format!("{}:{ordinal}", collector::kernel_name::short(kernel));
        shell_words::join([
            "cltrace",
            "replay",
            &trace.to_string_lossy(),
            "--launch",
            &launch,
            "--step",
        ])
    }

    pub fn title(&self) -> String {
        format!(
            "launch {} of kernel `{}`",
            self.launch.ordinal,
            collector::kernel_name::short(&self.launch.name)
        )
    }

    pub fn bytes(&self) -> u64 {
        self.launch.regions.iter().fold(0, |sum, region| sum.saturating_add(region.size))
    }

    /// The indices of the arguments that are a region.
    pub fn arguments_of(&self, region: usize) -> impl Iterator<Item = usize> {
        let arguments = self.launch.arguments.iter().enumerate();
        arguments.filter_map(move |(index, it)| {
            matches!(it, capture::Argument::Memory(at, _) if *at as usize == region)
                .then_some(index)
        })
    }

    /// As "buffer#2 (out)".
    pub fn name_of(&self, region: usize) -> String {
        let object =
            self.names[region][0].filter(|_| self.launch.regions[region].shape != Shape::Shared);
        let name = object.map_or_else(
            || format!("the memory at {:#x}", self.launch.regions[region].handle),
            |it| it.to_string(),
        );
        let parameter = |index: usize| {
            let declared = self.kernel.as_ref().and_then(|kernel| kernel.parameters().get(index));
            declared.map_or(format!("argument {index}"), |declared| declared.name.clone())
        };
        let parameters: Vec<_> = self.arguments_of(region).map(parameter).collect();
        if parameters.is_empty() { name } else { format!("{name} ({})", parameters.join(", ")) }
    }

    /// Why the trace does not have all of its memory, before it or after.
    pub fn lack(&self, side: Side) -> Option<String> {
        let unread = self.unread[side as usize].clone();
        unread.or_else(|| (self.received[side as usize] != self.bytes()).then(|| match side {
            Side::Before => "the recording ended before the launch could begin, or that part of the trace is lost".into(),
            Side::After => "the recording ended before the kernel did, or that part of the trace is lost".into(),
        }))
    }

    fn missing_arguments(&self) -> impl Iterator<Item = String> {
        self.launch.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
            capture::Argument::Missing(what) => Some(format!("argument {index} is {what}")),
            _ => None,
        })
    }

    /// The images that share memory with another region. Each gets its own in a replay.
    fn overlaps(&self) -> impl Iterator<Item = String> {
        let regions = &self.launch.regions;
        let images = regions.iter().enumerate().filter(|(_, region)| {
            matches!(region.shape, Shape::Image { .. })
                && regions.iter().filter(|other| other.root == region.root).count() > 1
        });
        images.map(|(position, _)| {
            format!("the overlap of {} with another argument", self.name_of(position))
        })
    }

    /// What it may use and a replay lacks, so that a difference or a crash proves nothing. Whether a
    /// program has variables, the replay finds out by itself.
    pub fn may_reach(&self) -> impl Iterator<Item = String> {
        let is_of_variables = |it: &&String| it.starts_with("the program's global variables");
        self.launch
            .omissions
            .iter()
            .filter(move |it| !is_of_variables(it))
            .cloned()
            .chain(self.overlaps())
    }

    /// The first argument whose value or memory has an address of the recorded process's own.
    pub fn argument_with_host_address(&self) -> Option<usize> {
        self.launch.arguments.iter().position(|argument| match argument {
            capture::Argument::Bytes(bytes) => self.host_addresses.are_in(bytes),
            capture::Argument::Memory(region, _) => self
                .read(*region as usize, "before")
                .is_ok_and(|it| self.host_addresses.are_in(&it)),
            _ => false,
        })
    }

    /// What a replay will be without.
    pub fn omissions(&self) -> Vec<String> {
        let mut all = self.launch.omissions.clone();
        all.extend(self.missing_arguments().chain(self.overlaps()));
        for (position, region) in self.launch.regions.iter().enumerate() {
            if region.shape == Shape::Shared && region.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
                all.push(format!(
                    "what the host did to {} while the kernel ran",
                    self.name_of(position)
                ));
            }
        }
        all
    }

    /// Refuses one that cannot be run at all.
    pub fn check(&self) -> Result<()> {
        if let Some(missing) = self.missing_arguments().next() {
            bail!("{missing}, which cannot be captured");
        }
        ensure!(
            !self.has_mipmaps,
            "it uses a mipmapped image, of which only the first level is captured"
        );
        self.lack(Side::Before).map_or(Ok(()), |lack| bail!("its inputs were not captured: {lack}"))
    }

    pub(super) fn store(
        &mut self,
        side: Side,
        region: u32,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let size = self.launch.regions.get(region as usize).map_or(0, |region| region.size);
        if offset.saturating_add(bytes.len() as u64) > size {
            return Ok(());
        }
        self.received[side as usize] += bytes.len() as u64;
        let Some(directory) = &self.directory else { return Ok(()) };
        write(&file(directory, region as usize, stage(side)), offset, bytes)
    }
}
