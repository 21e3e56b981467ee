//! Keeps the checked kernels and the scratch buffers of each of the application's programs.

use super::channel::Channel;
use super::scratch::Scratch;
use super::variants::Variants;
use crate::arguments::Args;
use crate::device::binary_digests;
use crate::driver::Driver;
use crate::inspect::programs;
use crate::sync::Locked;
use collector::api::Type;
use collector::api::handles::cl_context;
use collector::rewriting::Request;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

pub struct Checked {
    pub variants: Variants,
    pub scratch: Arc<Scratch>,
}

pub type Program = programs::Program<Checked>;

#[derive(Default)]
pub struct Programs {
    all: programs::Programs<Checked>,
    scratches: Locked<BTreeMap<cl_context, Weak<Scratch>>>,
}

impl Programs {
    pub fn get(&self, program: usize) -> Option<Arc<Program>> {
        self.all.get(program)
    }

    /// Gives up all checked kernels and scratch buffers. They are made again when they are needed.
    pub fn clear(&self) {
        for program in self.all.alive() {
            program.own.variants.clear();
            program.own.scratch.clear();
        }
    }

    fn scratch(&self, context: cl_context) -> Arc<Scratch> {
        self.scratches.with(|all| {
            let known = all.get(&context).and_then(Weak::upgrade);
            let scratch = known.unwrap_or_else(|| Arc::new(Scratch::new(context)));
            all.insert(context, Arc::downgrade(&scratch));
            scratch
        })
    }

    /// Comes before the real function.
    pub fn before(&self, driver: &Driver, args: Args) {
        self.all.before(driver, args).inspect(|rebuilt| rebuilt.own.variants.clear());
    }

    /// Comes after the real function. `result` is that of a successful call. The rewriter is told where the
    /// binaries come from that the application takes.
    pub fn after(
        &self,
        driver: &Driver,
        channel: &Channel,
        args: Args,
        result: Option<usize>,
    ) -> Option<()> {
        self.all.after(args, result, |it| Checked {
            variants: Variants::default(),
            scratch: self.scratch(it),
        });
        for (device, digest) in result.and_then(|_| binary_digests::taken(driver, args))? {
            let program = self.get(args.get(Type::Program)?)?;
            channel.tell(&Request::Binary(digest, program.code(Some(device))));
        }
        Some(())
    }
}
