//! Formats the model and its analyses as text, JSON, other tools' formats and the HTML report.
#![allow(missing_docs)]

pub mod batch;
pub mod comparison;
pub mod draft;
pub mod explanation;
pub mod export;
pub mod findings;
pub mod json;
pub mod json_finding;
pub mod listing;
pub mod overrides;
pub mod pipeline;
pub mod place;
pub mod report;
pub mod sanitized;
pub mod schema;
pub mod summary;
pub mod top;
