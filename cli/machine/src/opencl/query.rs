//! Lists platforms and devices, and asks about any object.

use super::loader::place;
use super::{Handle, Loader};
use anyhow::{Context, Result};
use collector::api::constants::*;
use collector::cl;

/// Names a device to another process. Loaders put platforms into orders of their own.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct DeviceName {
    pub platform: String,
    pub device: String,
    /// Among its driver's devices with both of these names.
    pub position: usize,
}

impl Loader {
    /// `before` are the arguments that come before the room, the array and the count.
    fn list(&self, function: usize, before: &[usize]) -> Result<Vec<Handle>> {
        let mut count = 0u32;
        // SAFETY: the handles are the driver's, and the array has the room that is stated.
        unsafe {
            let counted =
                self.call(function, &[before, &[0, 0, place(&mut count)]].concat())? as i32;
            if [CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR].contains(&counted) {
                return Ok(Vec::new());
            }
            super::loader::check(function, counted)?;
            let mut all = vec![Handle(0); count as usize];
            if count > 0 {
                self.run(function, &[before, &[all.len(), place(&mut all[..]), 0]].concat())?;
            }
            Ok(all)
        }
    }

    pub fn platforms(&self) -> Result<Vec<Handle>> {
        self.list(cl!(clGetPlatformIDs), &[])
    }

    pub fn platforms_of_driver(&self) -> Result<Vec<Handle>> {
        if self.is_icd() { self.list(cl!(clIcdGetPlatformIDsKHR), &[]) } else { self.platforms() }
    }

    pub fn devices(&self, platform: Handle) -> Result<Vec<Handle>> {
        self.list(cl!(clGetDeviceIDs), &[platform.0, CL_DEVICE_TYPE_ALL as usize])
    }

    /// The device with that name, or else the first.
    pub fn device(&self, wanted: Option<&DeviceName>) -> Result<Handle> {
        let platforms = self.platforms()?.into_iter().filter(|&it| {
            let name = || self.text(cl!(clGetPlatformInfo), &[it], CL_PLATFORM_NAME);
            wanted.is_none_or(|wanted| wanted.platform == name())
        });
        let mut devices =
            platforms.flat_map(|it| self.devices(it).unwrap_or_default()).filter(|&it| {
                let name = || self.text(cl!(clGetDeviceInfo), &[it], CL_DEVICE_NAME);
                wanted.is_none_or(|wanted| wanted.device == name())
            });
        let found = devices.nth(wanted.map_or(0, |it| it.position));
        found.context("the OpenCL loader does not offer the device; `cltrace doctor` may tell why")
    }

    /// `function` is a query, and `about` are its arguments before `param_name`.
    pub fn ask(&self, function: usize, about: &[Handle], question: u32) -> Result<Vec<u8>> {
        let (mut length, about) = (
            0usize,
            about.iter().map(|handle| handle.0).chain([question as usize]).collect::<Vec<_>>(),
        );
        // SAFETY: the handles are the driver's, and the answer has the room that is stated.
        unsafe {
            self.run(function, &[&about[..], &[0, 0, place(&mut length)]].concat())?;
            let mut answer = vec![0u8; length];
            if length > 0 {
                self.run(function, &[&about[..], &[length, place(&mut answer[..]), 0]].concat())?;
            }
            Ok(answer)
        }
    }

    /// Empty if there is no answer.
    pub fn text(&self, function: usize, about: &[Handle], question: u32) -> String {
        let answer = self.ask(function, about, question).unwrap_or_default();
        String::from_utf8_lossy(&answer).trim_end_matches('\0').trim().into()
    }
}
