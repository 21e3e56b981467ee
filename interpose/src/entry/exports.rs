//! The functions that the library exports under the loader's names and symbol versions.

use super::binding::{Binding, Loader};
use super::cpu::export;
use super::handler::HANDLERS;
use collector::api::COUNT;

/// The bindings of the exports. The first call finds their loader.
pub static EXPORTS: Loader = {
    let mut bindings = [const { Binding::UNUSED }; COUNT];
    let mut function = 0;
    while function < COUNT {
        bindings[function] = Binding::waiting(HANDLERS[function] as *mut ());
        function += 1;
    }
    bindings
};

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
