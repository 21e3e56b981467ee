//! A session's own buffers, for the results of rewritten kernels.

use super::{Interpreter, LaunchSession};
use crate::script::{Binding, Data, Invocation, Memory, Operand};
use anyhow::{Result, ensure};
use collector::api::Type;
use collector::api::constants::*;
use collector::cl;
use model::Object;
use std::ops::Range;

/// It keeps its contents from one run to the next.
#[derive(Clone, Copy)]
pub struct Buffer {
    name: Object,
    pub size: u64,
}

impl Buffer {
    pub fn argument(self) -> Binding {
        Binding::Object(self.name)
    }

    fn memory(self) -> Memory {
        Memory { size: self.size, flags: CL_MEM_READ_WRITE, ..Memory::default() }
    }

    fn transfer(self, range: Range<u64>, host: Operand) -> Result<Invocation> {
        ensure!(
            range.start < range.end && range.end <= self.size,
            "the range is not in the buffer"
        );
        let part = [[range.start, 0, 0], [range.end - range.start, 1, 1]];
        Ok(self.memory().transfer(self.name, part, host))
    }
}

impl Interpreter {
    /// Creates a buffer, unless it exists.
    pub(super) fn provide_buffer(&mut self, buffer: Buffer) -> Result<()> {
        if self.objects.insert(buffer.name) {
            self.runner.post(buffer.memory().create(buffer.name, Operand::NULL, 0))?;
            self.runner.post(buffer.memory().clear(buffer.name))?;
        }
        Ok(())
    }
}

impl LaunchSession {
    /// A new buffer, filled with zeros.
    pub fn buffer(&mut self, size: u64) -> Result<Buffer> {
        let buffer = Buffer { name: self.new_object(Type::Buffer), size };
        self.with(|it, _| it.provide_buffer(buffer).and_then(|()| it.runner.finish()))?;
        self.buffers.insert(buffer.name, buffer);
        Ok(buffer)
    }

    fn post_for(&mut self, buffer: Buffer, call: Invocation) -> Result<()> {
        self.with(|it, _| it.provide_buffer(buffer).and_then(|()| it.runner.post(call)))
    }

    pub fn write(&mut self, buffer: Buffer, offset: u64, bytes: Vec<u8>) -> Result<()> {
        let range = offset..offset + bytes.len() as u64;
        if range.is_empty() {
            return Ok(());
        }
        self.post_for(buffer, buffer.transfer(range, Operand::Sent(Data::own(bytes)))?)
    }

    /// Fills it with zeros.
    pub fn clear(&mut self, buffer: Buffer) -> Result<()> {
        self.post_for(buffer, buffer.memory().clear(buffer.name))
    }

    pub fn read(&mut self, buffer: Buffer, range: Range<u64>) -> Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let read = buffer.transfer(range.clone(), Operand::Room(range.end - range.start))?;
        self.with(|it, _| it.provide_buffer(buffer).and_then(|()| it.runner.fetch(read)))
    }

    pub fn free(&mut self, buffer: Buffer) -> Result<()> {
        self.buffers.remove(&buffer.name);
        if !self.interpreter.as_mut().is_some_and(|it| it.objects.remove(&buffer.name)) {
            return Ok(());
        }
        let release = Invocation::new(cl!(clReleaseMemObject), [Operand::Object(buffer.name)]);
        self.with(|it, _| it.runner.post(release))
    }
}
