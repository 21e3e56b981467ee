//! Keeps what the drivers reported about the platforms and devices of a process.

use crate::values::decode;
use crate::{Answers, Object};
use collector::api::constants::*;
use collector::read::Field;
use kernel::hardware::{Architecture, Cores, Resources};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// The names and versions of a device and its driver. Traces of older releases lack most of them.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Identity {
    pub name: Option<Arc<str>>,
    pub vendor: Option<Arc<str>>,
    pub platform: Option<Arc<str>>,
    pub platform_version: Option<Arc<str>>,
    pub driver_version: Option<Arc<str>>,
    pub opencl_version: Option<Arc<str>>,
}

/// A device that has a queue.
#[derive(Clone)]
pub struct Device {
    pub object: Object,
    pub identity: Identity,
    pub architecture: Architecture,
    pub answers: Answers,
}

impl Device {
    /// The cores on which a kernel's work-groups run.
    pub fn cores(&self, kernel: &Resources) -> Option<Cores> {
        self.architecture.cores(self.answers.number(CL_DEVICE_MAX_COMPUTE_UNITS)?, kernel)
    }

    /// The device's name, or else its identity, such as `device#1`.
    pub fn label(&self) -> Arc<str> {
        self.identity.name.clone().unwrap_or_else(|| self.object.to_string().into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8);

impl Version {
    /// Parses `1.2`, and ignores anything after a space.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split(' ').next()?.split_once('.')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "OpenCL {}.{}", self.0, self.1)
    }
}

/// A platform whose version is known.
#[derive(Clone)]
pub struct Platform {
    pub name: Option<Arc<str>>,
    pub version: Version,
}

/// The platforms and devices of a process. They are keyed by handle, because the tracer may query one
/// that the application never sees.
#[derive(Default)]
pub struct Hardware {
    answers: FxHashMap<u64, Answers>,
    platforms: FxHashMap<u64, Platform>,
    devices: FxHashMap<Object, Arc<Device>>,
    /// The handles of each context's devices, by the context's handle.
    contexts: FxHashMap<u64, Vec<u64>>,
    /// The devices that have been in a context.
    used: BTreeSet<u64>,
}

fn identity(answers: &FxHashMap<u64, Answers>, device: u64) -> Identity {
    let device = answers.get(&device);
    let platform = device.and_then(|it| answers.get(&it.number(CL_DEVICE_PLATFORM)?));
    // AMD's and Intel's versions end with a space.
    let text = |of: Option<&Answers>, question| Some(of?.text(question)?.trim().into());
    Identity {
        name: device.and_then(|it| it.text(CL_DEVICE_NAME)),
        vendor: text(device, CL_DEVICE_VENDOR),
        platform: text(platform, CL_PLATFORM_NAME),
        platform_version: text(platform, CL_PLATFORM_VERSION),
        driver_version: text(device, CL_DRIVER_VERSION),
        opencl_version: text(device, CL_DEVICE_VERSION),
    }
}

impl Hardware {
    /// Whether [`Self::learn`] stores the results of queries with this `param_name`.
    pub(crate) fn cares_for(question: u32) -> bool {
        (CL_PLATFORM_VERSION..=CL_PLATFORM_NAME).contains(&question)
            || (CL_DEVICE_TYPE..CL_CONTEXT_REFERENCE_COUNT).contains(&question)
            || (CL_DEVICE_IP_VERSION_INTEL..=CL_DEVICE_NUM_THREADS_PER_EU_INTEL).contains(&question)
            || [
                CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV,
                CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV,
                CL_DEVICE_BOARD_NAME_AMD,
                CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD,
                CL_DEVICE_GFXIP_MAJOR_AMD,
                CL_DEVICE_GFXIP_MINOR_AMD,
                CL_CONTEXT_DEVICES,
            ]
            .contains(&question)
    }

    pub(crate) fn learn(
        &mut self,
        handle: u64,
        object: Option<Object>,
        question: u32,
        answer: &[u8],
    ) {
        if question == CL_CONTEXT_DEVICES {
            self.used.extend(decode::words(Field::Block(answer)));
            self.contexts.insert(handle, decode::words(Field::Block(answer)).collect());
            return;
        }
        let answers = self.answers.entry(handle).or_default();
        answers.insert(question, answer);
        let version = answers.text(CL_PLATFORM_VERSION);
        if let Some(version) =
            version.and_then(|text| Version::parse(text.strip_prefix("OpenCL ")?))
        {
            self.platforms
                .insert(handle, Platform { name: answers.text(CL_PLATFORM_NAME), version });
        } else if let Some(object) = object {
            self.devices.remove(&object);
        }
    }

    pub(crate) fn device(&mut self, object: Object, handle: u64) -> &Arc<Device> {
        self.devices.entry(object).or_insert_with(|| {
            let identity = identity(&self.answers, handle);
            let answers = self.answers.get(&handle).cloned().unwrap_or_default();
            let architecture =
                Architecture::of(identity.name.as_deref(), |query| answers.number(query));
            Arc::new(Device { object, identity, architecture, answers })
        })
    }

    /// The identities of the devices that have been in a context.
    pub fn identities(&self) -> impl Iterator<Item = Identity> {
        self.used.iter().map(|&device| identity(&self.answers, device))
    }

    pub fn identity(&self, device: u64) -> Identity {
        identity(&self.answers, device)
    }

    pub fn answers(&self, handle: u64) -> Option<&Answers> {
        self.answers.get(&handle)
    }

    /// The handles of the devices of the context that had this handle last.
    pub fn devices_of(&self, context: u64) -> &[u64] {
        self.contexts.get(&context).map_or(&[], Vec::as_slice)
    }

    /// The platform with this handle, or the platform of the device with this handle.
    pub fn platform(&self, handle: u64) -> Option<&Platform> {
        let of_device = || self.platforms.get(&self.answers(handle)?.number(CL_DEVICE_PLATFORM)?);
        self.platforms.get(&handle).or_else(of_device)
    }

    pub fn platforms(&self) -> impl Iterator<Item = &Platform> {
        self.platforms.values()
    }
}
