//! Adapts the PTX of NVIDIA's OpenCL compiler to CUDA, so that it compiles to nearly the same SASS.

use crate::nvidia::ptx;
use crate::sources::Sources;
use anyhow::{Context, Result, bail, ensure};
use regex_lite::{Captures, Regex};
use replay::script::Binding;
use std::path::Path;

/// An array in constant memory that stands for `%envreg0` to `%envreg9`, in which OpenCL's driver passes the
/// group offsets, the global offsets, the numbers of groups and the number of dimensions. With literals in
/// their place, `ptxas` would optimise for this one launch.
pub const ENVIRONMENT: &str = "cltrace_environment";
pub const ENVIRONMENT_WORDS: usize = 10;

/// The dynamic shared memory, in which the `local` arguments lie.
const LOCAL_ARGUMENTS: &str = "cltrace_local_arguments";

/// `ncu` crashes on a module that calls OpenCL's `vprintf`, so that function is given an empty body.
const SILENT_PRINTF: &str =
    ".func (.param .b32 result) cltrace_printf(.param .b64 format, .param .b64 values)
{
\tst.param.b32 [result], 0;
\tret;
}";

pub struct Module {
    pub ptx: String,
    /// The bytes of each parameter.
    pub parameter_sizes: Vec<usize>,
    pub local_argument_bytes: u64,
    /// The kernel has a `printf`, which now does nothing.
    pub has_printf: bool,
}

struct Parameter<'a> {
    name: &'a str,
    size: usize,
    /// The alignment of what it points to, if that is local memory.
    local_alignment: Option<u64>,
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// From a declaration such as `.param .u64 .ptr .shared .align 4 k_param_1` or `.param .b8 k_param_2[24]`.
fn parameter(declaration: &str) -> Option<Parameter<'_>> {
    let words: Vec<_> = declaration.split_whitespace().collect();
    let bits = words.iter().find_map(|it| it.strip_prefix('.')?.get(1..)?.parse::<usize>().ok())?;
    let (name, count) = match words.last()?.strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some((name, count)) => (name, count.parse().ok()?),
        None => (*words.last()?, 1),
    };
    let alignment = words.windows(2).find(|it| it[0] == ".align").and_then(|it| it[1].parse().ok());
    let local_alignment = words.contains(&".shared").then_some(alignment.unwrap_or(1).max(1));
    Some(Parameter { name, size: (bits / 8).checked_mul(count)?, local_alignment })
}

fn parameters<'a>(module: &'a str, kernel: &str) -> Option<Vec<Parameter<'a>>> {
    let (_, rest) = module.rsplit_once(&format!(".entry {kernel}("))?;
    let declarations = rest.split_once(')')?.0.split(',').filter(|it| !it.trim().is_empty());
    declarations.map(parameter).collect()
}

/// Replaces each load of a parameter by the address of its part of the dynamic shared memory.
fn place_local_argument(module: &str, name: &str, offset: u64) -> Result<String> {
    let load = regex(&format!(r"ld\.param\.\w+\s+(%\w+),\s*\[{}\];", regex_lite::escape(name)));
    let placed = load.replace_all(module, |found: &Captures| {
        let bits = if found[1].starts_with("%rd") { 64 } else { 32 };
        format!("mov.u{bits} {}, {LOCAL_ARGUMENTS}+{offset};", &found[1])
    });
    let is_still_read =
        placed.contains(&format!("[{name}]")) || placed.contains(&format!("[{name}+"));
    ensure!(!is_still_read, "its PTX reads a local argument in an unknown way");
    Ok(placed.into())
}

/// The module for one launch, without the program's other kernels.
pub fn adapt(original: &str, kernel: &str, arguments: &[Binding]) -> Result<Module> {
    let reduced = ptx::only_kernel(original, kernel);
    let parameters = parameters(&reduced, kernel)
        .context("the kernel's parameters in its PTX cannot be read")?;
    ensure!(
        parameters.len() == arguments.len(),
        "its PTX has other parameters than the launch has arguments"
    );
    let (mut module, mut end, mut widest) = (reduced.clone(), 0u64, 1);
    for (parameter, argument) in parameters.iter().zip(arguments) {
        let Some(alignment) = parameter.local_alignment else { continue };
        let &Binding::Size(size) = argument else { bail!("a local argument has a value") };
        let offset =
            end.checked_next_multiple_of(alignment).context("its local arguments are too large")?;
        module = place_local_argument(&module, parameter.name, offset)?;
        (end, widest) = (offset.saturating_add(size), widest.max(alignment));
    }

    // CUDA takes no pointer with a state space, and none of the samplers that other kernels use.
    let unwanted = r"(?m)\.ptr\s+(\.\w+\s+)?\.align\s+\d+\s*|, texmode_independent|^\.global \.samplerref[^;]*;";
    let mut module = regex(unwanted).replace_all(&module, "").into_owned();
    if ptx::has_constant_arguments(original) {
        module = regex(r"\.const\b")
            .replace_all(&module.replace("ld.const", "ld.global.nc"), ".global")
            .into();
    }
    let module =
        regex(r"mov\.[bus]32\s+(%\w+),\s*%envreg(\d);").replace_all(&module, |found: &Captures| {
            let word: usize = found[2].parse().unwrap_or(0);
            format!("ld.const.u32 {}, [{ENVIRONMENT}+{}];", &found[1], 4 * word)
        });
    ensure!(!module.contains("%envreg"), "its PTX reads a register that only OpenCL's driver sets");
    // Without the callers of an inlined function, `ncu` counts each instruction for one line only.
    let module = regex(r", function_name .*").replace_all(&module, "");

    let declaration = regex(r"(\.extern\s+)?\.func\s+\([^)]*\)\s*vprintf\s*\([^)]*\)\s*;");
    let module = declaration.replace(&module, SILENT_PRINTF);
    let call = regex(r"\bvprintf,");
    let (has_printf, module) =
        (call.is_match(&module), call.replace_all(&module, "cltrace_printf,"));

    let header =
        regex(r"(?m)^\.address_size.*\n").find(&module).context("its PTX has no header")?;
    let (head, body) = module.split_at(header.end());
    let mut declarations =
        format!(".const .align 4 .b8 {ENVIRONMENT}[{}];\n", 4 * ENVIRONMENT_WORDS);
    if body.contains(LOCAL_ARGUMENTS) {
        declarations += &format!(".extern .shared .align {widest} .b8 {LOCAL_ARGUMENTS}[];\n");
    }
    Ok(Module {
        ptx: [head, &declarations, body].concat(),
        parameter_sizes: parameters.iter().map(|it| it.size).collect(),
        local_argument_bytes: end,
        has_printf,
    })
}

/// Writes the files that a module has lines of under `directory`, and names those copies in it. `ncu`
/// takes them from there into its report.
pub fn with_source_files(module: &str, sources: &Sources, directory: &Path) -> Result<String> {
    let mut renamed = String::new();
    for line in module.lines() {
        let Some((number, path)) = ptx::file_directive(line) else {
            renamed.extend([line, "\n"]);
            continue;
        };
        // A name that a trace has made up must not have `ncu` read one of this machine's files.
        let mut copy = directory.join("unknown");
        let name = sources.resolve(path);
        if let Some((suffix, text)) = name.as_deref().and_then(|name| sources.whole(name)) {
            copy = directory.join(suffix);
            std::fs::create_dir_all(copy.with_file_name(""))?;
            std::fs::write(&copy, text)?;
        }
        renamed += &format!("\t.file {number} \"{}\"\n", copy.display());
    }
    Ok(renamed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn printf_is_replaced_and_a_table_stays_constant() {
        let ptx = ".address_size 64\n.func  (.param .b32 func_retval0) vprintf\n(\n\t.param .b64 a,\n\t.param .b64 b\n)\n;\n\
            .const .align 4 .b8 table[4];\n.entry k(\n)\n{\n\tcall.uni (retval0), \n\tvprintf, \n\t(param0, param1);\n}\n";
        let module = super::adapt(ptx, "k", &[]).unwrap();
        assert!(module.has_printf && !module.ptx.contains("vprintf"), "{}", module.ptx);
        assert_eq!(module.ptx.matches("cltrace_printf").count(), 2);
        assert!(module.ptx.contains(".const .align 4 .b8 table"));
    }
}
