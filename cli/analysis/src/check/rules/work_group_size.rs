//! `work-group-size`: work-groups that do not fill a device's lanes, or too few for its cores.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::Rule;
use crate::schedule::remedy::Remedy;
use crate::variants;
use kernel::hardware::Cores;
use model::{Command, Launch, Program};
use rustc_hash::FxHashMap;
use terminal::units;

/// A launch that uses at most this share of the device is reported.
const POOR: f64 = 0.75;

/// AVX-512 has 16 floats in a register.
const MOST_LANES_OF_A_CPU: u64 = 16;

#[derive(Default)]
pub struct WorkGroupSize {
    /// A cache of the last search for a local size: the global size, the limit, and the best divisor.
    chosen: Option<(u64, u64, u64)>,
    /// Whether each program is free of vector types, by the hash of its code.
    scalar: FxHashMap<u64, bool>,
}

/// Whether a program's source is known, and has no vector type that fills a CPU's register.
fn is_scalar(program: &Program) -> bool {
    const ELEMENTS: [&str; 7] = ["char", "short", "int", "long", "half", "float", "double"];
    let is_vector = |word: &[u8]| {
        let word = word.strip_prefix(b"u").unwrap_or(word);
        let mut widths = ELEMENTS.iter().filter_map(|it| word.strip_prefix(it.as_bytes()));
        widths.any(|width| matches!(width, b"4" | b"8" | b"16"))
    };
    let has_vectors = |text: &[u8]| text.split(|byte| !byte.is_ascii_alphanumeric()).any(is_vector);
    if !program.units.is_empty() {
        return program.units.iter().all(|unit| is_scalar(unit));
    }
    let included = program.headers.iter().flat_map(|it| &it.files).map(|(_, text)| &text[..]);
    let embedded = program.embedded.iter().filter_map(|(_, code)| code.source.as_deref());
    let mut others = included.chain(embedded).chain(program.options.as_deref());
    program.code.source.as_deref().is_some_and(|it| !has_vectors(it)) && !others.any(has_vectors)
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |all: u64, &size| all.saturating_mul(size))
}

impl WorkGroupSize {
    /// The launch's work-group size. If the driver chooses it: the largest possible size, if that is poor.
    fn group(&mut self, launch: &Launch, multiple: u64) -> Option<u64> {
        if let Some(local) = &launch.local {
            return Some(product(local));
        }
        // The driver has to choose a divisor of the global size.
        let (items, limit) = (product(&launch.global), launch.resources.max_group?.min(1 << 13));
        if items % multiple == 0 {
            return None;
        }
        if self.chosen.is_none_or(|known| (known.0, known.1) != (items, limit)) {
            self.chosen = Some((items, limit, (1..=limit).rev().find(|size| items % size == 0)?));
        }
        self.chosen.map(|(.., best)| best).filter(|&best| best < multiple)
    }

    fn examine(&mut self, command: &Command, out: &mut Sink) -> Option<()> {
        let (launch, device) = (command.launch.as_ref()?, command.device.as_ref()?);
        let multiple = launch.resources.group_multiple.filter(|&multiple| multiple > 0)?;
        // Intel's runtime for CPUs reports 128 for every kernel, which is more than any CPU has lanes.
        let is_cpu = device.answers.is_cpu();
        let multiple = if is_cpu { multiple.min(MOST_LANES_OF_A_CPU) } else { multiple };
        let Cores { count: units, name: cores } = device.cores(&launch.resources)?;
        // No local size helps a launch that is too small for the device.
        let items = Some(product(&launch.global))
            .filter(|&items| items >= units.saturating_mul(multiple))?;
        let group = self.group(launch, multiple).filter(|&group| group > 0)?;
        let (groups, lanes) = (items.div_ceil(group), group.checked_next_multiple_of(multiple)?);
        // A single work-group with local memory is the normal last step of a reduction.
        if groups <= 1 && launch.resources.local_memory.unwrap_or(0) > 0 {
            return None;
        }
        let (of_lanes, of_units) = (group as f64 / lanes as f64, groups as f64 / units as f64);
        let share = Some(of_lanes.min(of_units)).filter(|&share| share <= POOR)?;
        // A CPU uses its lanes only if the compiler vectorises across work-items, which it may not do. A
        // kernel that is vectorised by hand already fills the vector registers.
        let code = variants::program_of(command).map(|it| it.0);
        let is_sure = !is_cpu || of_units < of_lanes;
        let has_figure = is_sure
            || code.zip(launch.kernel.program.as_ref()).is_some_and(|(code, program)| {
                *self.scalar.entry(code).or_insert_with(|| is_scalar(program))
            });
        let say = || {
            let (kernel, device) = (command.readable_label(), device.label());
            let (message, help) = if launch.local.is_none() {
                (
                    format!(
                        "kernel `{kernel}` has a global size of {items}, which divides only into work-groups of {group} or fewer; {device} works best with multiples of {multiple}"
                    ),
                    format!(
                        "round the global size up to a multiple of {multiple}, and have the kernel skip the surplus"
                    ),
                )
            } else if of_lanes <= of_units {
                (
                    format!(
                        "kernel `{kernel}` has work-groups of {group}, which fill {} of the {lanes} lanes that {device} gives them",
                        units::percent(share)
                    ),
                    format!(
                        "make the local size a multiple of {multiple}, or pass NULL to let the driver choose"
                    ),
                )
            } else {
                (
                    format!(
                        "kernel `{kernel}` has {} of {group}, for the {units} {cores} of {device}",
                        units::counted(groups, "work-group")
                    ),
                    format!(
                        "make the local size at most {}, so that every unit gets work",
                        (items / units / multiple) * multiple
                    ),
                )
            };
            Diagnostic::new(Severity::Advice, message)
                .help(help)
                .possible_if(launch.local.is_none() || !has_figure)
                .remedy(Remedy::SpeedUp { kernel: Some(command.label.clone()), is_sure })
                .note_if(
                    !has_figure,
                    "it may be vectorised by hand, and would then gain nothing on a CPU",
                )
        };
        let wasted = command.duration().map(|duration| (duration as f64 * (1.0 - share)) as u64);
        out.add(&command.site, command.call, (command.kernel(), code), say)
            .saves(wasted.filter(|_| has_figure));
        Some(())
    }
}

impl Rule for WorkGroupSize {
    fn command(&mut self, command: &Command, out: &mut Sink) {
        self.examine(command, out);
    }
}
