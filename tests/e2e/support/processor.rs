//! The processor that the traced programs are for. That is this machine's, unless tests/aarch64.sh has
//! set up an emulator. Readers always run natively.

use super::CLTRACE;
use std::sync::LazyLock;

pub struct Processor {
    /// The `cltrace` that records.
    pub cltrace: String,
    pub c_compiler: &'static str,
    pub cpp_compiler: &'static str,
    pub flags: &'static [&'static str],
    pub linker: &'static str,
}

pub static PROCESSOR: LazyLock<Processor> =
    LazyLock::new(|| match std::env::var("AARCH64_CLTRACE") {
        Ok(cltrace) => Processor {
            cltrace,
            c_compiler: "aarch64-linux-gnu-gcc",
            cpp_compiler: "aarch64-linux-gnu-g++",
            flags: &["-mbranch-protection=standard"],
            linker: "/lib/ld-linux-aarch64.so.1",
        },
        Err(_) => Processor {
            cltrace: CLTRACE.into(),
            c_compiler: "cc",
            cpp_compiler: "c++",
            flags: &[],
            linker: collector::cpu::LINKER,
        },
    });
