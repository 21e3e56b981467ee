//! The queries that several parts of device timing make.

use crate::driver::Driver;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::cl_device_id;
use collector::format::annotation::{Annotation, QueryResult};

/// Puts the answer to a query into the trace, and returns it.
pub fn record(driver: &Driver, query: Query, question: u32) -> Option<Vec<u8>> {
    let answer = driver.info_bytes(query, question).ok()?;
    record_answer(driver, query, question, &answer);
    Some(answer)
}

/// The same for an answer that the tracer got in another way.
pub fn record_answer(driver: &Driver, query: Query, question: u32, answer: &[u8]) {
    let ((object, detail), answer) = (query.words(), answer.to_vec().into());
    let result = QueryResult { object: object as u64, detail: detail as u64, question, answer };
    driver.annotate(&Annotation::QueryResult(result));
}

pub fn has_extension(driver: &Driver, device: cl_device_id, name: &str) -> bool {
    let all = driver.info_text(Query::Device(device), CL_DEVICE_EXTENSIONS);
    all.split(' ').any(|extension| extension == name)
}

pub fn is_cpu(driver: &Driver, device: cl_device_id) -> bool {
    let ty = driver.info::<u64>(Query::Device(device), CL_DEVICE_TYPE);
    ty.is_ok_and(|ty| ty & CL_DEVICE_TYPE_CPU != 0)
}
