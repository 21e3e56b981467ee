//! Turns PTX into SASS with the toolkit's `ptxas` and `nvdisasm`, and parses that.

use super::{Build, ptx};
use crate::instruction::{Functions, Instruction, Kind, starts_with_any};
use crate::sources::{Location, Sources};
use crate::tool;
use anyhow::{Context, Result, anyhow};
use regex_lite::Regex;
use replay::scratch::Scratch;
use std::path::Path;

/// A kernel with a `constant` argument, which keeps a module's constant data where the driver has it.
const CONSTANT_USER: &str =
    "\n.entry cltrace_constant(.param .u64 .ptr .const .align 4 cltrace_pointer) { ret; }\n";

pub struct Assembled {
    /// An error if they cannot be disassembled.
    pub instructions: Result<Vec<Instruction>>,
    pub log: String,
}

fn kind(instruction: &str) -> Kind {
    let opcode =
        instruction.split_whitespace().find(|it| !it.starts_with(['@', '{'])).unwrap_or_default();
    match opcode.split('.').next().unwrap_or_default() {
        "LDG" | "STG" | "LD" | "ST" | "LDGSTS" => Kind::Global,
        "LDS" | "STS" | "LDSM" | "STSM" => Kind::Local,
        "LDL" | "STL" => Kind::Private,
        "LDC" | "ULDC" | "LDCU" => Kind::Constant,
        "ATOM" | "ATOMG" | "ATOMS" | "RED" | "REDG" => Kind::Atomic,
        "TEX" | "TEXS" | "TLD" | "TLDS" | "TLD4" | "TXD" | "TXQ" | "SULD" | "SUST" => Kind::Image,
        "BAR" => Kind::Barrier,
        "BRA" | "BRX" | "JMP" | "JMX" | "CAL" | "CALL" | "RET" | "EXIT" => Kind::Branch,
        "BSSY" | "BSYNC" | "BREAK" | "WARPSYNC" | "SSY" | "SYNC" | "PBK" | "BRK" => Kind::Branch,
        "NOP" | "MEMBAR" | "ERRBAR" | "CCTL" | "DEPBAR" | "YIELD" | "FENCE" => Kind::Other,
        "MOV" | "MOV32I" | "SEL" | "FSEL" | "PRMT" | "SHFL" | "S2R" | "CS2R" | "R2UR" => Kind::Move,
        // These two move a value through a unit that is idle.
        "IMAD" if opcode.starts_with("IMAD.MOV") => Kind::Move,
        "HFMA2" if instruction.contains("-RZ, RZ,") => Kind::Move,
        "FLO" => Kind::Integer,
        base if base.ends_with("MMA") => Kind::Matrix,
        base if starts_with_any(base, &["F2F", "F2I", "I2F", "FRND"]) => Kind::Conversion,
        base if base.starts_with('U') || base == "S2UR" => Kind::Scalar,
        base if base.starts_with('D') || opcode.ends_with("64H") => Kind::Double,
        base if starts_with_any(base, &["F", "H", "MUFU", "RRO"]) => Kind::Float,
        _ => Kind::Integer,
    }
}

fn parse(listing: &str, kernel: &str, sources: &Sources) -> Option<Vec<Instruction>> {
    let mut functions = Functions::default();
    for line in listing.lines().map(str::trim) {
        let place = line.strip_prefix("//## File \"").and_then(|it| it.split_once("\", line "));
        if let Some(label) = line.strip_suffix(':') {
            match label.strip_prefix(".text.") {
                Some(name) => functions.begin(name),
                None => functions.label(label),
            }
        } else if let Some((path, rest)) = place {
            let number = rest.split(' ').next().and_then(|it| it.parse().ok());
            functions.location =
                number.and_then(|it| Location::new(sources.resolve(path).as_ref(), it));
        } else if let Some((_, code)) = line.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
            let code = code.trim_end_matches(';').trim();
            // No-ops pad each function, after a branch to itself that nothing reaches.
            let target = code.strip_prefix("BRA `(").and_then(|it| it.strip_suffix(')'));
            if code != "NOP" && !code.is_empty() && !target.is_some_and(|it| functions.is_at(it)) {
                functions.push(code, kind(code));
            }
        }
    }
    functions.reached_from(kernel)
}

/// Gives a directive of a module's header another value.
fn with_directive(ptx: &str, name: &str, value: &str) -> String {
    let pattern = Regex::new(&format!(r"(?m)^\.{name}\s+[\w.]+")).expect("the pattern is valid");
    pattern.replace(ptx, regex_lite::NoExpand(&format!(".{name} {value}"))).into()
}

fn disassemble(cubin: &Path, kernel: &str, sources: &Sources) -> Result<Vec<Instruction>> {
    let nvdisasm =
        tool::find_cuda("nvdisasm").context("the CUDA toolkit's nvdisasm is not installed")?;
    let listing =
        tool::run(tool::command(&nvdisasm).args(["--print-code", "--print-line-info"]).arg(cubin))?;
    parse(&listing.stdout, kernel, sources).context("nvdisasm does not list the kernel")
}

/// Compiles one kernel of the driver's PTX for an architecture such as `sm_90`.
pub fn assemble(build: &Build, kernel: &str, architecture: &str) -> Result<Assembled> {
    let ptxas = tool::find_cuda("ptxas").context("the CUDA toolkit's ptxas is not installed")?;
    let scratch = Scratch::new()?;
    let [input, cubin] = ["kernel.ptx", "kernel.cubin"].map(|it| scratch.path().join(it));
    let mut module = with_directive(&ptx::only_kernel(&build.ptx, kernel), "target", architecture);
    if ptx::has_constant_arguments(&build.ptx) && !ptx::has_constant_arguments(&module) {
        module += CONSTANT_USER;
    }
    let run = |module: &str| {
        std::fs::write(&input, module)?;
        let mut command = tool::command(&ptxas);
        command.args(["-v", "-lineinfo", &format!("-arch={architecture}")]);
        command.args(build.register_limit().map(|it| format!("-maxrregcount={it}")));
        command.args(build.optimisation_level().map(|it| format!("-O{it}")));
        tool::run(command.arg(&input).arg("-o").arg(&cubin))
    };
    // A driver writes its newest version of PTX, but seldom needs it, and toolkits are often older.
    let printed = run(&module).or_else(|error| {
        let complaint = error.to_string();
        match complaint.split_once("current version is '").and_then(|it| it.1.split('\'').next()) {
            Some(version) => run(&with_directive(&module, "version", version)),
            None if complaint.contains("'gpu-name'") => {
                Err(anyhow!("the installed ptxas does not know {architecture}"))
            }
            None => Err(error),
        }
    })?;
    Ok(Assembled { instructions: disassemble(&cubin, kernel, &build.sources), log: printed.stderr })
}
