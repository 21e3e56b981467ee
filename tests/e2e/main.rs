//! End-to-end tests: the real library and the real binary, on PoCL and on the mock driver.

mod api_table;
mod bad_input;
mod changes_nothing;
mod checking;
mod clusters;
mod damage;
mod debugging;
mod device_timing;
mod diffing;
mod exports;
mod extensions;
mod launching;
mod locations;
mod long_runs;
mod loses_nothing;
mod machines;
mod old_traces;
mod reach;
mod reading;
mod real_programs;
mod recording;
mod remote;
mod replaying;
mod rules;
mod settings;
mod support;
