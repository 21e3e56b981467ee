//! Lists platforms and devices.

use super::loader::{Failure, Loader};
use anyhow::{Context, Result};
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::{cl_device_id, cl_platform_id};
use std::ptr::null_mut;

/// Names a device to another process. An index would not do: each loader orders platforms differently.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct DeviceName {
    pub platform: String,
    pub device: String,
    /// Its position among its driver's devices with both of these names.
    pub position: usize,
}

/// Asks for a count, and then for the handles. `call` gets a capacity, an array and a count to set.
fn list<H: Clone + Default>(call: impl Fn(u32, *mut H, *mut u32) -> Result<()>) -> Result<Vec<H>> {
    let mut count = 0;
    if let Err(error) = call(0, null_mut(), &mut count) {
        return match error.downcast_ref().map(|failure: &Failure| failure.status) {
            Some(CL_DEVICE_NOT_FOUND | CL_PLATFORM_NOT_FOUND_KHR) => Ok(Vec::new()),
            _ => Err(error),
        };
    }
    let mut all = vec![H::default(); count as usize];
    if count > 0 {
        call(count, all.as_mut_ptr(), null_mut())?;
    }
    Ok(all)
}

impl Loader {
    pub fn platforms(&self) -> Result<Vec<cl_platform_id>> {
        // SAFETY: `list` gives an array with that room.
        list(|room, all, count| unsafe { self.clGetPlatformIDs(room, all, count) })
    }

    pub fn platforms_of_driver(&self) -> Result<Vec<cl_platform_id>> {
        if !self.is_icd() {
            return self.platforms();
        }
        // SAFETY: `list` gives an array with that room.
        list(|room, all, count| unsafe { self.clIcdGetPlatformIDsKHR(room, all, count) })
    }

    pub fn devices(&self, platform: cl_platform_id) -> Result<Vec<cl_device_id>> {
        // SAFETY: `list` gives an array with that room.
        list(|room, all, count| unsafe {
            self.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, all, count)
        })
    }

    /// The device with that name, or without a name the first.
    pub fn device(&self, wanted: Option<&DeviceName>) -> Result<cl_device_id> {
        let platforms = self.platforms()?.into_iter().filter(|&it| {
            let name = || self.info_text(Query::Platform(it), CL_PLATFORM_NAME);
            wanted.is_none_or(|wanted| wanted.platform == name().trim())
        });
        let mut devices =
            platforms.flat_map(|it| self.devices(it).unwrap_or_default()).filter(|&it| {
                let name = || self.info_text(Query::Device(it), CL_DEVICE_NAME);
                wanted.is_none_or(|wanted| wanted.device == name().trim())
            });
        let found = devices.nth(wanted.map_or(0, |it| it.position));
        found.context("the OpenCL loader does not offer the device; `cltrace doctor` may tell why")
    }
}
