//! `work-group-size`: work-groups that do not fill a device's lanes, or too few for its cores.

use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::rule::Rule;
use crate::analysis::schedule::remedy::Remedy;
use crate::analysis::variants;
use crate::model::{Command, Cores, Launch};
use crate::units;
use collector::api::constants::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU};

/// A launch that uses at most this share of the device is reported.
const POOR: f64 = 0.75;

/// AVX-512 has 16 floats in a register.
const MOST_LANES_OF_A_CPU: u64 = 16;

#[derive(Default)]
pub struct WorkGroupSize {
    /// The last global size for which the driver had to choose, its limit, and the best that it could do.
    chosen: Option<(u64, u64, u64)>,
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |all: u64, &size| all.saturating_mul(size))
}

impl WorkGroupSize {
    /// The most work-items that a work-group of the launch has.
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
        // Intel's runtime for CPUs says 128 of every kernel, which is no number of lanes.
        let is_cpu =
            device.answers.number(CL_DEVICE_TYPE).is_some_and(|ty| ty & CL_DEVICE_TYPE_CPU != 0);
        let multiple = if is_cpu { multiple.min(MOST_LANES_OF_A_CPU) } else { multiple };
        let Cores { count: units, name: cores } = device.cores(&launch.resources)?;
        // No local size helps a launch that is too small for the device.
        let items = Some(product(&launch.global))
            .filter(|&items| items >= units.saturating_mul(multiple))?;
        let group = self.group(launch, multiple).filter(|&group| group > 0)?;
        let (groups, lanes) = (items.div_ceil(group), group.checked_next_multiple_of(multiple)?);
        // One work-group with local memory is how a reduction ends.
        if groups <= 1 && launch.resources.local_memory.unwrap_or(0) > 0 {
            return None;
        }
        let (of_lanes, of_units) = (group as f64 / lanes as f64, groups as f64 / units as f64);
        let share = Some(of_lanes.min(of_units)).filter(|&share| share <= POOR)?;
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
            Draft::new(Severity::Advice, message).help(help).possible_if(launch.local.is_none())
        };
        let wasted = command.duration().map(|duration| (duration as f64 * (1.0 - share)) as u64);
        let (say, code) = (
            || say().remedy(Remedy::SpeedUp(Some(command.label()))),
            variants::program_of(command),
        );
        out.add(&command.site, command.call, (command.kernel(), code.map(|it| it.0)), say)
            .saves(wasted);
        Some(())
    }
}

impl Rule for WorkGroupSize {
    fn command(&mut self, command: &Command, out: &mut Sink) {
        self.examine(command, out);
    }
}
