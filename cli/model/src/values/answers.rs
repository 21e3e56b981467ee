//! Stores the results of a driver's info queries about one platform or device.

use super::decode::{self, Encoded};
use super::objects::Objects;
use crate::{Value, Visit};
use collector::api::constants::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU};
use collector::read::Field;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The results for one platform or device, by `param_name`.
#[derive(Clone, Default)]
pub struct Answers(BTreeMap<u32, Arc<[u8]>>);

impl Answers {
    pub fn insert(&mut self, question: u32, answer: &[u8]) {
        self.0.insert(question, answer.into());
    }

    /// Each `param_name`, with its decoded value.
    pub fn values(&self) -> impl Iterator<Item = (u32, Value<'_>)> {
        let objects = Objects::new(&[]);
        self.0.iter().map(move |(&question, answer)| {
            (question, Encoded::answer(Field::Block(answer), question.into(), &objects).to_value())
        })
    }

    pub fn number(&self, question: u32) -> Option<u64> {
        decode::number(self.0.get(&question)?)
    }

    pub fn is_cpu(&self) -> bool {
        self.number(CL_DEVICE_TYPE).is_some_and(|ty| ty & CL_DEVICE_TYPE_CPU != 0)
    }

    pub fn numbers(&self, question: u32) -> impl Iterator<Item = u64> {
        decode::words(self.0.get(&question).map_or(Field::Null, |answer| Field::Block(answer)))
    }

    pub fn text(&self, question: u32) -> Option<Arc<str>> {
        Some(String::from_utf8_lossy(decode::up_to_nul(self.0.get(&question)?)).into())
    }
}
