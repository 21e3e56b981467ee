//! What a session's device says of itself.

use super::LaunchSession;
use crate::engine::Subject;
use anyhow::Result;
use collector::api::constants::*;
use kernel::hardware::Architecture;
use std::cell::RefCell;

/// The text of an answer. It is empty if the query failed.
pub(super) fn text(answer: Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&answer.unwrap_or_default()).trim_end_matches('\0').trim().into()
}

impl LaunchSession {
    /// None if the device does not answer.
    pub fn device_info(&mut self, question: u32) -> Result<Option<Vec<u8>>> {
        self.with(|it, _| it.runner.info(Subject::Device, question))
    }

    pub fn device_number(&mut self, question: u32) -> Result<Option<u64>> {
        Ok(self.device_info(question)?.and_then(|answer| model::number(&answer)))
    }

    pub fn device_text(&mut self, question: u32) -> Result<String> {
        self.device_info(question).map(text)
    }

    pub fn architecture(&mut self) -> Result<Architecture> {
        let name = self.device_text(CL_DEVICE_NAME)?;
        let session = RefCell::new(self);
        let number = |question| session.borrow_mut().device_number(question).ok().flatten();
        Ok(Architecture::of(Some(&name), number))
    }
}
