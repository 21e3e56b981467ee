//! Learns the macros of a session's driver, so that a source is read as that driver reads it.

use super::LaunchSession;
use crate::program::recipe::{Recipe, Source};
use crate::script::Edits;
use anyhow::{Context, Result};
use collector::api::constants::*;
use collector::build_options::{self, Item};
use collector::preprocessor::{Build, DriverMacros, Files, Probe};
use kernel::syntax;
use model::Program;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A platform, a device and build options.
type Compiler = (String, String, Vec<u8>);

static ANSWERS: Mutex<BTreeMap<Compiler, DriverMacros>> = Mutex::new(BTreeMap::new());

/// The options for a probe or a rewritten source. They are separate, so that a vendor's can be left out.
fn options(program: &Program) -> Vec<Vec<u8>> {
    let all = kernel::rewrite::options(program.options.as_deref().unwrap_or_default());
    let word = |item| if let Item::Other(word) = item { Some(word) } else { None };
    build_options::parse(&all).into_iter().filter_map(word).collect()
}

impl LaunchSession {
    /// The tree of the launch's program, as this device's compiler reads it.
    pub fn syntax(&mut self) -> Result<syntax::Program> {
        self.syntax_of(&self.program()?.clone())
    }

    pub fn syntax_of(&mut self, program: &Program) -> Result<syntax::Program> {
        let name = format!("program{}.cl", program.object.number);
        Ok(self.ask_driver(program, |build, files, macros, address_bits| {
            syntax::Program::for_driver(&name, build, files, macros, address_bits)
        })??)
    }

    /// The captured program with a rewritten source. The parts that it was linked with stay as they are.
    pub fn rewritten(&mut self, source: impl Into<Vec<u8>>) -> Result<Recipe> {
        self.rewritten_from(&self.program()?.clone(), source)
    }

    /// The same with the options of another program.
    pub fn rewritten_from(
        &mut self,
        program: &Program,
        source: impl Into<Vec<u8>>,
    ) -> Result<Recipe> {
        let mut recipe = self.recipe(&Edits::default())?;
        recipe.units[0].options = options(program);
        recipe.units[0].source = Source::Text(source.into());
        Ok(recipe)
    }

    /// Calls `read` until it asks for no further probe. It gets the device's address bits too.
    pub fn ask_driver<T>(
        &mut self,
        program: &Program,
        mut read: impl FnMut(&Build, &mut dyn Files, &DriverMacros, u32) -> Result<T, Probe>,
    ) -> Result<T> {
        let (options, name) = (options(program), &self.device.name);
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
            let probe = match outcome
                .with_context(|| program.why_no_source().unwrap_or("it has no source".into()))?
            {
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
