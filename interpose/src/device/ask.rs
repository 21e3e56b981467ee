//! The queries that several parts of device timing make.

use crate::driver::{Driver, Subject, cl};
use collector::api::constants::*;
use collector::format::annotation::{Annotation, QueryResult};

/// Records the answer to a query, and returns it.
pub fn record(driver: &Driver, subject: Subject, question: u32) -> Option<Vec<u8>> {
    let answer = driver.bytes(subject, question)?;
    let (object, detail) = match subject {
        Subject::Object(_, object) => (object as u64, 0),
        Subject::Pair(_, object, detail) => (object as u64, detail as u64),
    };
    driver.annotate(&Annotation::QueryResult(QueryResult {
        object,
        detail,
        question,
        answer: answer.clone().into(),
    }));
    Some(answer)
}

pub fn has_extension(driver: &Driver, device: usize, name: &str) -> bool {
    let all = driver.text(Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_EXTENSIONS);
    all.split(' ').any(|extension| extension == name)
}

pub fn is_cpu(driver: &Driver, device: usize) -> bool {
    let ty = driver.fixed(Subject::Object(cl!(clGetDeviceInfo), device), CL_DEVICE_TYPE);
    ty.is_ok_and(|ty| u64::from_ne_bytes(ty) & CL_DEVICE_TYPE_CPU != 0)
}
