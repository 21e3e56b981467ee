//! Learns the macros of a session's driver, so that a source is read as that driver reads it.

use super::LaunchSession;
use crate::program::recipe::Recipe;
use anyhow::{Context, Result};
use collector::api::constants::*;
use collector::build_options::{self, Item};
use collector::preprocessor::{Build, DriverMacros, Files, Probe};
use model::Program;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A platform, a device and build options.
type Compiler = (String, String, Vec<u8>);

static ANSWERS: Mutex<BTreeMap<Compiler, DriverMacros>> = Mutex::new(BTreeMap::new());

/// The options that decide which macros a driver defines by itself.
fn probe_options(program: &Program) -> Vec<Vec<u8>> {
    let items = build_options::parse(program.options.as_deref().unwrap_or_default()).into_iter();
    let words =
        items.filter_map(|item| if let Item::Other(word) = item { Some(word) } else { None });
    words.filter(|word| word.starts_with(b"-cl-")).collect()
}

impl LaunchSession {
    /// Calls `read` until it asks for no further probe. It gets the device's address bits too.
    pub fn ask_driver<T>(
        &mut self,
        program: &Program,
        mut read: impl FnMut(&Build, &mut dyn Files, &DriverMacros, u32) -> Result<T, Probe>,
    ) -> Result<T> {
        let (options, name) = (probe_options(program), &self.device.name);
        let key = (name.platform.clone(), name.device.clone(), options.join(&b' '));
        let answers = || ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        let mut macros = answers().get(&key).cloned().unwrap_or_default();
        let address_bits = self.device_number(CL_DEVICE_ADDRESS_BITS)?.unwrap_or(64) as u32;
        let extensions = self.device_text(CL_DEVICE_EXTENSIONS)?;
        loop {
            let outcome = model::preprocessor::with_build(program, |build, files| {
                read(
                    &Build { extensions: Some(&extensions), ..build },
                    files,
                    &macros,
                    address_bits,
                )
            });
            let probe = match outcome.context("the application did not give it as source")? {
                Ok(result) => return Ok(result),
                Err(probe) => probe,
            };
            let mut recipe = Recipe::of_source(probe.source(), "");
            recipe.units[0].options.clone_from(&options);
            let kernel = self.build_named(&recipe, "cltrace_probe_");
            let kernel = kernel.context("the driver does not tell which macros it defines")?;
            macros.learn(&probe, &self.kernel_names(kernel)?);
            self.release(kernel)?;
            answers().insert(key.clone(), macros.clone());
        }
    }
}
