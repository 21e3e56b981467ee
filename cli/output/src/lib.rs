//! Puts the model and its analyses into words, JSON, other tools' formats and the report's page.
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
pub mod pipeline;
pub mod place;
pub mod report;
pub mod schema;
pub mod summary;
pub mod top;
