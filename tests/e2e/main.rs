//! End-to-end tests: the real library and the real binary, on PoCL and on the mock driver.

mod api_table;
mod bad_input;
mod changes_nothing;
mod damage;
mod device_timing;
mod exports;
mod extensions;
mod launching;
mod loses_nothing;
mod old_traces;
mod reach;
mod reading;
mod real_programs;
mod recording;
mod rules;
mod settings;
mod support;
