//! Finds the device that `--device` names, among those that `info` lists.

use crate::inventory::{Inventory, Limit};
use crate::opencl::DeviceName;
use anyhow::{Result, bail, ensure};
use collector::api::constants::*;
use model::Identity;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// Longer than `info`'s timeout, because leaving out a slow driver changes which devices a name matches.
const LIMIT: Limit = Limit { timeout: Duration::from_secs(60) };

#[derive(Clone)]
pub struct Device {
    /// The platform's number and the device's, as `info` prints them.
    number: [usize; 2],
    pub name: DeviceName,
    /// The vendors of the device and of its platform.
    vendors: [String; 2],
    library: PathBuf,
}

impl Device {
    /// Makes a worker's loader load only this device's driver. Some drivers fail to load after others.
    pub fn isolate(&self, worker: &mut Command) {
        // The first is ocl-icd's variable, and the second that of Khronos's loader.
        worker.env("OCL_ICD_VENDORS", &self.library).env("OCL_ICD_FILENAMES", &self.library);
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let names = [&self.name.device, &self.name.platform].into_iter().chain(&self.vendors);
        names.map(|name| name.to_lowercase())
    }
}

fn listed<'a>(devices: impl IntoIterator<Item = &'a Device>) -> String {
    let each = devices.into_iter().map(|Device { number: [platform, device], name, .. }| {
        format!("{platform}.{device} ({}, of {})", name.device, name.platform)
    });
    each.collect::<Vec<_>>().join(", ")
}

/// All the devices of this machine.
pub struct Devices {
    all: Vec<Device>,
    /// The platforms that failed, as a suffix for error messages.
    problems: String,
}

impl Devices {
    pub fn list() -> Result<Self> {
        let (inventory, mut all) = (Inventory::take(LIMIT, &[])?, Vec::<Device>::new());
        for (first, (driver, platform)) in inventory.platforms().enumerate() {
            let Ok(library) = &driver.icd.library else { continue };
            for (second, answers) in platform.devices.iter().enumerate() {
                let [device, vendor, platform, platform_vendor] = [
                    answers.text(CL_DEVICE_NAME),
                    answers.text(CL_DEVICE_VENDOR),
                    platform.answers.text(CL_PLATFORM_NAME),
                    platform.answers.text(CL_PLATFORM_VENDOR),
                ]
                .map(|text| text.unwrap_or_default().trim().to_owned());
                let has_same_names = |it: &&Device| {
                    (&it.library, &it.name.platform, &it.name.device)
                        == (library, &platform, &device)
                };
                let position = all.iter().filter(has_same_names).count();
                all.push(Device {
                    number: [first, second],
                    name: DeviceName { platform, device, position },
                    vendors: [vendor, platform_vendor],
                    library: library.clone(),
                });
            }
        }
        let failed = inventory.platforms().filter_map(|(driver, platform)| {
            Some(format!("; {} {}", driver.icd.name(), platform.problem.as_ref()?))
        });
        Ok(Self { all, problems: failed.collect() })
    }

    fn named(&self, wanted: &str) -> Result<&Device> {
        let number = wanted.split_once('.');
        let number: Option<[usize; 2]> =
            number.and_then(|(one, other)| Some([one.parse().ok()?, other.parse().ok()?]));
        let part = wanted.trim().to_lowercase();
        let fits = |it: &&Device| match number {
            Some(number) => it.number == number,
            None => it.names().any(|name| name.contains(&part)),
        };
        let mut matching: Vec<_> = self.all.iter().filter(fits).collect();
        // One device's whole name may be a part of another's.
        let is_exact = |it: &&Device| it.name.device.to_lowercase() == part;
        if matching.iter().any(is_exact) {
            matching.retain(is_exact);
        }
        match matching[..] {
            [only] => Ok(only),
            [] => {
                let all = listed(&self.all);
                bail!("no device matches {wanted:?}; there are {all}{}", self.problems)
            }
            _ => bail!(
                "{wanted:?} fits {} devices; give the number of one: {}",
                matching.len(),
                listed(matching)
            ),
        }
    }

    /// The device that `wanted` names, or else the first with the recorded name, or else the first of all.
    pub fn choose(&self, wanted: Option<&str>, recorded: &Identity) -> Result<&Device> {
        ensure!(
            !self.all.is_empty(),
            "this machine has no OpenCL device{}; install a driver such as pocl-opencl-icd, or use --sanitize",
            self.problems
        );
        if let Some(wanted) = wanted {
            return self.named(wanted);
        }
        let is =
            |name: &str, recorded: &Option<_>| recorded.as_deref().map(str::trim) == Some(name);
        let mismatch = |it: &&Device| {
            let has_name = is(&it.name.device, &recorded.name);
            (!has_name, !(has_name && is(&it.name.platform, &recorded.platform)))
        };
        Ok(self.all.iter().min_by_key(mismatch).unwrap_or(&self.all[0]))
    }
}
