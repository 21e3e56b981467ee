//! Sorts the instructions of x86-64, in Intel's syntax, and of AArch64 into kinds.

use crate::instruction::{Instruction, Kind, contains_any, starts_with_any};

const IS_X86: bool = cfg!(target_arch = "x86_64");

pub const LANGUAGE: &str = if IS_X86 { "x86-64" } else { "AArch64" };

fn mnemonic(code: &str) -> &str {
    code.split_whitespace().next().unwrap_or_default()
}

/// Whether it only aligns what follows.
pub fn is_padding(code: &str) -> bool {
    let words: Vec<_> = code.split_whitespace().collect();
    words.contains(&"nop") || words == ["int3"] || words == ["xchg", "ax,ax"]
}

fn x86_kind(code: &str) -> Kind {
    let name = mnemonic(code);
    // The instructions of AVX are those of SSE with a `v` in front.
    let base = name.strip_prefix('v').unwrap_or(name);
    let is_move = contains_any(base, &["mov", "broadcast", "insert", "extract", "pinsr", "pextr"]);
    match () {
        _ if name == "lock" || name == "xchg" && code.contains('[') => Kind::Atomic,
        _ if starts_with_any(name, &["j", "call", "ret", "notrack", "ud2"]) => Kind::Branch,
        _ if ["push", "pop", "endbr64", "vzeroupper"].contains(&name)
            || name.ends_with("fence") =>
        {
            Kind::Other
        }
        _ if contains_any(base, &["gather", "scatter"]) => Kind::Memory,
        _ if is_move && contains_any(code, &["[rsp", "[rbp-"]) => Kind::Private,
        _ if is_move && code.contains('[') => Kind::Memory,
        _ if is_move || contains_any(base, &["perm", "shuf", "blend", "unpck", "align"]) => {
            Kind::Move
        }
        _ if base.starts_with("cvt") => Kind::Conversion,
        _ if starts_with_any(base, &["p", "xor", "or", "and", "k"]) || !code.contains("mm") => {
            Kind::Integer
        }
        _ if base.ends_with('d') => Kind::Double,
        _ => Kind::Float,
    }
}

fn arm_kind(code: &str) -> Kind {
    let name = mnemonic(code);
    let base = name.split('.').next().unwrap_or(name);
    let is_double = code.contains(".2d")
        || code.split_whitespace().nth(1).is_some_and(|it| it.starts_with('d'));
    let atomics = ["ldadd", "ldclr", "ldeor", "ldset", "ldx", "ldax", "stx", "stlx", "cas", "swp"];
    match () {
        _ if starts_with_any(base, &atomics) => Kind::Atomic,
        _ if starts_with_any(base, &["ld", "st"]) && contains_any(code, &["[sp", "[x29"]) => {
            Kind::Private
        }
        _ if starts_with_any(base, &["ld", "st"]) => Kind::Memory,
        _ if ["b", "bl", "blr", "br", "ret", "cbz", "cbnz", "tbz", "tbnz"].contains(&base) => {
            Kind::Branch
        }
        _ if ["dmb", "dsb", "isb"].contains(&base) => Kind::Other,
        _ if base.contains("cvt") => Kind::Conversion,
        _ if contains_any(base, &["mov", "dup", "sel", "zip", "uzp", "trn"]) => Kind::Move,
        _ if base.starts_with('f') && is_double => Kind::Double,
        _ if base.starts_with('f') => Kind::Float,
        _ => Kind::Integer,
    }
}

pub fn kind(code: &str) -> Kind {
    if IS_X86 { x86_kind(code) } else { arm_kind(code) }
}

/// The bits of the vector that an instruction's arithmetic works on. None for one number at a time.
fn vector_bits(code: &str) -> Option<u64> {
    let base = mnemonic(code).trim_start_matches('v');
    // A register is cleared with a vector instruction even in scalar code.
    let is_packed = (base.starts_with('p') || base.ends_with("ps") || base.ends_with("pd"))
        && !contains_any(base, &["xor", "andp", "andnp", "orp"]);
    let x86 = [("zmm", 512), ("ymm", 256), ("xmm", 128)].into_iter().filter(|_| is_packed);
    let arm = [".2d", ".4s", ".8h", ".16b"].map(|lanes| (lanes, 128));
    x86.chain(arm).find(|(register, _)| code.contains(register)).map(|(_, bits)| bits)
}

/// How a kernel's arithmetic uses vectors.
pub struct Packing {
    pub widest_bits: Option<u64>,
    /// The share of the arithmetic instructions that work on vectors.
    pub share: f64,
}

pub fn packing(instructions: &[Instruction]) -> Packing {
    let arithmetic = instructions
        .iter()
        .filter(|it| matches!(it.kind, Kind::Integer | Kind::Float | Kind::Double));
    let packed: Vec<_> = arithmetic.clone().filter_map(|it| vector_bits(&it.text)).collect();
    let share = packed.len() as f64 / arithmetic.count().max(1) as f64;
    Packing { widest_bits: packed.iter().max().copied(), share }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_of_both_processors_have_their_kinds_and_widths() {
        let x86 = [
            ("vfmadd213ps ymm1,ymm0,YMMWORD PTR [rsi]", Kind::Float, Some(256)),
            ("vmulsd xmm0,xmm0,xmm1", Kind::Double, None),
            ("vpmaxsd zmm0,zmm0,zmm1", Kind::Integer, Some(512)),
            ("vxorps xmm0,xmm0,xmm0", Kind::Integer, None),
            ("add rax,0x4", Kind::Integer, None),
            ("mov QWORD PTR [rsp+0x8],rdx", Kind::Private, None),
            ("vmovss xmm0,DWORD PTR [rdi]", Kind::Memory, None),
            ("lock xadd DWORD PTR [rdi],eax", Kind::Atomic, None),
        ];
        let arm = [
            ("fmla v0.4s, v1.4s, v2.4s", Kind::Float, Some(128)),
            ("fadd d0, d0, d1", Kind::Double, None),
            ("str x0, [sp, #8]", Kind::Private, None),
            ("b.ne 40 <k+0x40>", Kind::Branch, None),
        ];
        for (cases, kind) in [(&x86[..], x86_kind as fn(&str) -> Kind), (&arm, arm_kind)] {
            for &(code, expected, bits) in cases {
                assert_eq!((kind(code), vector_bits(code)), (expected, bits), "{code}");
            }
        }
    }
}
