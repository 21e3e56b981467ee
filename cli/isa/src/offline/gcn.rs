//! Parses the assembly that clang writes for AMD's GPUs.

use crate::instruction::{Functions, Instruction, Kind, contains_any, starts_with_any};
use crate::sources::{Location, Sources};
use rustc_hash::FxHashMap;
use std::path::PathBuf;

fn kind(opcode: &str) -> Kind {
    let starts = |prefixes: &[&str]| starts_with_any(opcode, prefixes);
    let has = |parts: &[&str]| contains_any(opcode, parts);
    match () {
        _ if starts(&["s_barrier"]) => Kind::Barrier,
        _ if starts(&["s_wait", "s_nop", "s_delay", "s_clause", "s_sendmsg", "s_code_end"]) => {
            Kind::Other
        }
        _ if starts(&["s_inst_prefetch", "s_set_inst"]) || has(&["_inv", "_wb"]) => Kind::Other,
        _ if starts(&["s_branch", "s_cbranch", "s_endpgm", "s_setpc", "s_swappc"]) => Kind::Branch,
        _ if starts(&["s_load", "s_buffer_load"]) => Kind::Constant,
        _ if has(&["atomic"]) => Kind::Atomic,
        _ if starts(&["s_"]) => Kind::Scalar,
        _ if starts(&["ds_read", "ds_write", "ds_load", "ds_store"]) => Kind::Local,
        _ if starts(&["ds_permute", "ds_bpermute", "ds_swizzle"]) => Kind::Move,
        _ if starts(&["ds_"]) => Kind::Atomic,
        _ if starts(&["image_"]) || has(&["_format_"]) => Kind::Image,
        // Under HSA, buffer instructions serve only for the stack.
        _ if starts(&["scratch_", "buffer_"]) => Kind::Private,
        _ if starts(&["global_", "flat_"]) => Kind::Global,
        _ if starts(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) => Kind::Matrix,
        _ if starts(&["v_cvt"]) => Kind::Conversion,
        _ if has(&["_mov", "cndmask", "lane", "accvgpr", "_perm", "_swap"]) => Kind::Move,
        _ if has(&["_f64"]) => Kind::Double,
        _ if has(&["_f32", "_f16", "_bf16"]) => Kind::Float,
        _ => Kind::Integer,
    }
}

/// A kernel's instructions, or None if the assembly has no such kernel.
pub fn parse(assembly: &str, kernel: &str, sources: &Sources) -> Option<Vec<Instruction>> {
    let (mut functions, mut files, mut is_code) =
        (Functions::default(), FxHashMap::default(), false);
    for line in assembly.lines() {
        let code = line.split(';').next().unwrap_or_default().trim();
        let mut words = code.split_whitespace();
        match words.next() {
            Some(".file") => {
                // A directory may come before the name.
                let path: PathBuf = line.split('"').skip(1).step_by(2).collect();
                files.insert(words.next(), sources.resolve(&path.to_string_lossy()));
            }
            Some(".loc") => {
                let file = files.get(&words.next()).and_then(Option::as_ref);
                functions.location =
                    words.next().and_then(|it| Location::new(file, it.parse().ok()?));
            }
            Some(".type") => {
                if let Some(name) = words.next().and_then(|it| it.strip_suffix(",@function")) {
                    functions.begin(name);
                    is_code = true;
                }
            }
            Some(".size" | ".section") => is_code = false,
            Some(word) if is_code && word.ends_with(':') => {
                functions.label(word.trim_end_matches(':'))
            }
            Some(word) if is_code && !word.starts_with('.') => functions.push(code, kind(word)),
            _ => {}
        }
    }
    functions.reached_from(kernel)
}
