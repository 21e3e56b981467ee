//! Parses the assembly that Intel's graphics compiler dumps for one kernel.

use crate::instruction::{Functions, Instruction, Kind, contains_any, starts_with_any};
use crate::sources::{Location, Sources};

const BRANCHES: [&str; 14] = [
    "if", "else", "endif", "while", "break", "cont", "goto", "join", "jmpi", "call", "calla",
    "ret", "brc", "brd",
];

/// In a message of the older kind, the last byte of the descriptor that stands for local memory.
const LOCAL_SURFACE: &str = "FE";

fn header<'a>(assembly: &'a str, key: &str) -> Option<&'a str> {
    assembly.lines().find_map(|line| line.strip_prefix(key)).map(str::trim)
}

pub fn kernel_name(assembly: &str) -> Option<&str> {
    header(assembly, "//.kernel ")
}

pub fn spill_bytes(assembly: &str) -> u64 {
    header(assembly, "//.spill size ").and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// A message to a shared unit. Only the compiler's comment says what the older ones mean.
fn message_kind(opcode: &str, code: &str, comment: &str) -> Kind {
    let has = |parts: &[&str]| contains_any(opcode, parts) || contains_any(comment, parts);
    let descriptor = code.split_whitespace().rfind(|it| it.starts_with("0x"));
    match () {
        _ if code.contains("EOT") => Kind::Branch,
        _ if has(&["spill", "fill", "scratch"]) => Kind::Private,
        _ if has(&["fence"]) => Kind::Other,
        _ if has(&["barrier"]) => Kind::Barrier,
        _ if has(&["atomic"]) => Kind::Atomic,
        _ if has(&[".slm"]) => Kind::Local,
        _ if has(&[".smpl", ".tgm", " typed", "sample"]) => Kind::Image,
        _ if !has(&[".ugm"]) && descriptor.is_some_and(|it| it.ends_with(LOCAL_SURFACE)) => {
            Kind::Local
        }
        _ => Kind::Global,
    }
}

fn kind(code: &str, comment: &str) -> Kind {
    // A predicate in parentheses may come first.
    let opcode = code.split_whitespace().find(|it| !it.starts_with('(')).unwrap_or_default();
    let types: Vec<_> =
        code.split_whitespace().filter_map(|it| Some(it.rsplit_once(':')?.1)).collect();
    let is_float = |ty: &&str| ["f", "hf", "bf", "df"].contains(ty);
    match opcode.split('.').next().unwrap_or_default() {
        _ if starts_with_any(opcode, &["send", "load", "store", "atomic"]) => {
            message_kind(opcode, code, comment)
        }
        "sync" | "nop" | "wait" | "illegal" => Kind::Other,
        base if BRANCHES.contains(&base) => Kind::Branch,
        "dpas" | "dpasw" => Kind::Matrix,
        "mov" if types.iter().any(is_float) && types.first() != types.last() => Kind::Conversion,
        "mov" | "movi" | "sel" | "csel" => Kind::Move,
        _ if types.contains(&"df") => Kind::Double,
        _ if types.iter().any(is_float) => Kind::Float,
        _ => Kind::Integer,
    }
}

pub fn parse(assembly: &str, sources: &Sources) -> Vec<Instruction> {
    let (mut functions, mut file, mut is_prologue) = (Functions::default(), None, false);
    functions.begin("");
    for line in assembly.lines() {
        let (code, comment) =
            line.split_once("//").map_or((line.trim(), ""), |it| (it.0.trim(), it.1));
        // The prologue loads the arguments, and has the line of the kernel's end.
        is_prologue = code == "per_thread_prolog:" || is_prologue && !line.contains("_main");
        if let Some(label) = code.strip_suffix(':') {
            functions.label(label);
        } else if !code.is_empty() {
            let kind = match kind(code, comment) {
                Kind::Global if is_prologue => Kind::Constant,
                kind => kind,
            };
            let location = functions.location.clone();
            functions.location.take_if(|_| is_prologue);
            // The comment on a `send` says what it does, after the lengths of its message.
            match comment.split("//").next().and_then(|it| it.split_once("; ")) {
                Some((_, meaning)) if code.contains("send") => {
                    functions.push(&format!("{code} // {meaning}"), kind)
                }
                _ => functions.push(code, kind),
            }
            functions.location = location;
        } else if let Some(path) = comment.strip_prefix(" File: ") {
            file = sources.resolve(path.trim());
        } else if let Some(rest) = comment.strip_prefix(" Line ") {
            let number = rest.split(':').next().and_then(|it| it.trim().parse().ok());
            functions.location = number.and_then(|line| Location::new(file.as_ref(), line));
        }
    }
    functions.reached_from("").unwrap_or_default()
}
