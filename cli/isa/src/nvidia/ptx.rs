//! Parses PTX as NVIDIA's OpenCL compiler writes it.

use crate::instruction::{Functions, Instruction, Kind, contains_any};
use crate::sources::{Location, Sources};
use rustc_hash::FxHashMap;

fn code_of(line: &str) -> &str {
    line.split("//").next().unwrap_or_default().trim()
}

/// By how much a line changes the depth of braces.
fn nesting(code: &str) -> i64 {
    code.matches('{').count() as i64 - code.matches('}').count() as i64
}

/// The name of the kernel that a line begins.
fn entry_name(line: &str) -> Option<&str> {
    let mut words = code_of(line).split([' ', '\t', '(']).filter(|it| !it.is_empty());
    words
        .find(|it| !matches!(*it, ".visible" | ".weak" | ".extern"))
        .filter(|it| *it == ".entry")?;
    words.next()
}

/// The name of the function that a line begins. Its result precedes its name.
fn function_name(line: &str) -> Option<&str> {
    let (_, rest) = code_of(line).split_once(".func").filter(|_| line.starts_with('.'))?;
    let rest = if rest.trim_start().starts_with('(') { rest.split_once(')')?.1 } else { rest };
    rest.split(['(', ' ', '\t']).find(|it| !it.is_empty())
}

/// The module without its other kernels, and without the metadata that names them.
pub fn only_kernel(ptx: &str, kernel: &str) -> String {
    let (mut kept, mut skipped_depth) = (String::new(), None);
    for line in ptx.lines() {
        if entry_name(line).is_some_and(|it| it != kernel) || line.starts_with(".metadata_section")
        {
            skipped_depth = Some(0);
        }
        let Some(depth) = &mut skipped_depth else {
            kept.extend([line, "\n"]);
            continue;
        };
        *depth += nesting(code_of(line));
        // A declaration ends with a semicolon, and a definition with its brace.
        skipped_depth.take_if(|depth| *depth <= 0 && code_of(line).ends_with(['}', ';']));
    }
    kept
}

/// Whether a kernel of the module takes a `constant` pointer. `ptxas` then puts all of the module's
/// constant data into global memory.
pub fn has_constant_arguments(ptx: &str) -> bool {
    ptx.contains(".ptr .const")
}

/// The number and the path in a `.file` line.
pub fn file_directive(line: &str) -> Option<(&str, &str)> {
    let (number, rest) = line.trim_start().strip_prefix(".file")?.split_once('"')?;
    Some((number.trim(), rest.rsplit_once('"')?.0))
}

fn kind(statement: &str) -> Kind {
    let opcode = statement.split_whitespace().find(|it| !it.starts_with('@')).unwrap_or_default();
    let has = |parts: &[&str]| contains_any(opcode, parts);
    match opcode.split('.').next().unwrap_or_default() {
        "ld" | "ldu" | "st" if has(&[".shared"]) => Kind::Local,
        "ld" | "ldu" | "st" if has(&[".local"]) => Kind::Private,
        "ld" | "ldu" | "st" if has(&[".const", ".param"]) => Kind::Constant,
        "ld" | "ldu" | "st" | "cp" => Kind::Global,
        "atom" | "red" => Kind::Atomic,
        "tex" | "tld4" | "txq" | "suld" | "sust" | "suq" => Kind::Image,
        "bar" | "barrier" => Kind::Barrier,
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" => Kind::Branch,
        "membar" | "fence" | "prefetch" => Kind::Other,
        "mma" | "wmma" | "wgmma" => Kind::Matrix,
        "cvt" if has(&[".f16", ".f32", ".f64"]) => Kind::Conversion,
        "mov" | "selp" | "slct" | "shfl" | "prmt" | "cvta" => Kind::Move,
        _ if has(&[".f64"]) => Kind::Double,
        _ if has(&[".f32", ".f16", ".bf16"]) => Kind::Float,
        _ => Kind::Integer,
    }
}

/// A kernel's instructions, or None if the module has no such kernel.
pub fn parse(ptx: &str, kernel: &str, sources: &Sources) -> Option<Vec<Instruction>> {
    let files = ptx.lines().filter_map(file_directive);
    let files: FxHashMap<_, _> =
        files.map(|(number, path)| (number, sources.resolve(path))).collect();
    let (mut functions, mut pending, mut depth) = (Functions::default(), String::new(), 0);
    for line in ptx.lines() {
        let code = code_of(line);
        if let Some(name) = entry_name(line).or_else(|| function_name(line)) {
            functions.begin(name);
        } else if code.starts_with(".section") {
            break;
        } else if let Some(rest) =
            code.strip_prefix(".loc").filter(|it| it.starts_with([' ', '\t']))
        {
            let mut numbers = rest.split_whitespace();
            let file = numbers.next().and_then(|it| files.get(it)?.as_ref());
            functions.location =
                numbers.next().and_then(|it| Location::new(file, it.parse().ok()?));
        } else if depth > 0 || code.starts_with('{') {
            depth += nesting(code);
            // A call takes several lines, and inline assembly may have several statements on one.
            for part in code.split_inclusive(';') {
                let bare = part.trim_start_matches(['{', '}', ' ', '\t']);
                match bare.strip_suffix(':') {
                    _ if !pending.is_empty() => pending.extend([" ", part]),
                    Some(label) => functions.label(label),
                    None if bare.starts_with('.') => {}
                    None => pending += bare,
                }
                if let Some(statement) = pending.strip_suffix(';') {
                    functions.push(statement, kind(statement));
                    pending.clear();
                }
            }
        }
    }
    functions.reached_from(kernel)
}
