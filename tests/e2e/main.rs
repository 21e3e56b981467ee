//! End-to-end tests: the real library and the real binary, on PoCL and on the mock driver.

mod api_table;
mod bad_input;
mod changes_nothing;
mod checking;
mod damage;
mod debugging;
mod device_timing;
mod diffing;
mod exports;
mod extensions;
mod launching;
mod locations;
mod loses_nothing;
mod old_traces;
mod reach;
mod reading;
mod real_programs;
mod recording;
mod replaying;
mod rules;
mod settings;
mod support;
