//! Looks at the application's file, to say why it did not start or was not traced.

use super::elf_file;
use super::environment::{Environment, MAX_STRING};
use regex_lite::Regex;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use terminal::units;

/// A shell's exit statuses.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// The options of glibc's `ld.so` that take the next argument.
const LINKER_OPTIONS_WITH_VALUE: [&str; 7] = [
    "--library-path",
    "--inhibit-rpath",
    "--audit",
    "--preload",
    "--argv0",
    "--glibc-hwcaps-prepend",
    "--glibc-hwcaps-mask",
];

/// What to do about a script that takes the library out of the application's environment.
pub const LAYER_REMEDY: &str = "load the tracer as a layer, with OPENCL_LAYERS=$(cltrace lib-path); \
    a script that clears the whole environment must pass on that and CLTRACE_OUTPUT";

/// The file that `execvp` will choose.
pub fn find(name: &OsStr, search: Option<&OsStr>) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|path| path.exists());
    }
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.mode() & 0o111 != 0);
    let directories = std::env::split_paths(search.unwrap_or("/bin:/usr/bin".as_ref()));
    directories.map(|directory| directory.join(name)).find(is_executable)
}

/// Whether a file is the dynamic linker. Like a static program it has no interpreter, and it may have
/// any name, but no other file defines `__tls_get_addr`.
fn is_linker(file: &Path) -> bool {
    !is_dynamic(file) && elf_file::defines(file, "__tls_get_addr") == Some(true)
}

/// The application in a command line such as `ld.so --library-path DIR ./app`, if `file`, which is that
/// of its first word, is the dynamic linker.
pub fn behind_linker<'a>(file: Option<&Path>, argv: &'a [OsString]) -> Option<&'a OsStr> {
    file.filter(|file| is_linker(file))?;
    let mut rest = argv.iter().skip(1);
    loop {
        match rest.next()? {
            option if LINKER_OPTIONS_WITH_VALUE.iter().any(|it| option == it) => _ = rest.next(),
            option if option.as_bytes().starts_with(b"--") => {}
            application => return Some(application),
        }
    }
}

/// The exit status and the cause, for an application that did not start.
pub fn explain_failure(
    error: &io::Error,
    file: Option<&Path>,
    argv: &[OsString],
    environment: &Environment,
) -> (u8, String) {
    match (error.kind(), file) {
        (ErrorKind::NotFound, Some(_)) => {
            (NOT_FOUND, "the interpreter that it names does not exist".into())
        }
        (ErrorKind::NotFound, None) if argv[0].as_bytes().contains(&b'/') => {
            (NOT_FOUND, "no such file".into())
        }
        (ErrorKind::NotFound, None) => (NOT_FOUND, "command not found".into()),
        (ErrorKind::ArgumentListTooLong, _) => (
            CANNOT_EXECUTE,
            format!(
                "the kernel refuses (E2BIG, argument list too long): {}",
                explain_excess(argv, environment)
            ),
        ),
        (_, Some(file)) if file.is_dir() => (CANNOT_EXECUTE, "it is a directory".into()),
        _ => (CANNOT_EXECUTE, error.to_string()),
    }
}

fn explain_excess(argv: &[OsString], environment: &Environment) -> String {
    let arguments =
        argv.iter().enumerate().map(|(index, text)| (format!("argument {index}"), text.len()));
    let variables = (environment.variables.iter()).map(|(name, value)| {
        (format!("the variable {}", name.display()), name.len() + 1 + value.len())
    });
    let strings: Vec<(String, usize)> = arguments.chain(variables).collect();
    if let Some((what, length)) = strings.iter().find(|(_, length)| *length >= MAX_STRING) {
        return format!("{what} has {length} bytes, and Linux allows {} in one", MAX_STRING - 1);
    }
    // Each string also takes a NUL and a pointer.
    let total: usize = strings.iter().map(|(_, length)| length + 9).sum();
    format!(
        "the arguments and the environment take {}, and Linux allows a quarter of `ulimit -s`, up to 6 MiB",
        units::bytes(total as u64)
    )
}

/// Why the library cannot be loaded into a program.
pub fn obstacle(file: &Path) -> Option<&'static str> {
    if elf_file::is_32_bit(file) {
        Some("the program is 32-bit, and only 64-bit programs can load libcltrace.so")
    } else if elf_file::is_for_another_processor(file) {
        Some("the program is for another processor, and needs the build of cltrace for that one")
    } else if elf_file::has_interpreter(file) == Some(false) && !is_linker(file) {
        Some("the program is statically linked, so no library can be loaded into it")
    } else {
        gains_privileges(file).then_some(
            "the program is setuid, setgid or has file capabilities, so the dynamic linker ignores \
             LD_PRELOAD; trace a plain copy of it",
        )
    }
}

pub fn is_dynamic(file: &Path) -> bool {
    elf_file::has_interpreter(file) == Some(true)
}

/// Why a program may have left no calls in the trace.
pub fn explain_silence(file: Option<&Path>) -> String {
    match file.and_then(obstacle) {
        Some(obstacle) => obstacle.into(),
        None => format!(
            "the program made no call, or started its OpenCL process without LD_PRELOAD. \
             If a wrapper script drops that variable, {LAYER_REMEDY}"
        ),
    }
}

/// The number of the first line with which a script seems to drop `LD_PRELOAD`.
pub fn line_that_drops_preload(file: &Path) -> Option<usize> {
    let mut start = [0; 2];
    File::open(file).ok()?.read_exact(&mut start).ok()?;
    let script = (start == *b"#!").then(|| std::fs::read(file).ok())??;
    let drops = Regex::new(r"\b(unset\b[^;]*\s|env\b[^;]*(-u\s*|--unset=))LD_PRELOAD\b|\bLD_PRELOAD=|\benv\s+(-i?|--ignore-environment)\s").ok()?;
    let is_at_fault = |line: &str| {
        let keeps = line.contains("$LD_PRELOAD") || line.contains("${LD_PRELOAD");
        drops.is_match(line) && !keeps && !line.trim_start().starts_with('#')
    };
    String::from_utf8_lossy(&script).lines().position(is_at_fault).map(|index| index + 1)
}

fn gains_privileges(path: &Path) -> bool {
    let name = std::ffi::CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: both strings end with NUL, and a size of zero only asks whether the attribute exists.
    let (user, group, has_capabilities) = unsafe {
        let size =
            libc::getxattr(name.as_ptr(), c"security.capability".as_ptr(), std::ptr::null_mut(), 0);
        (libc::getuid(), libc::getgid(), size > 0)
    };
    path.metadata().is_ok_and(|file| {
        (file.mode() & libc::S_ISUID != 0 && file.uid() != user)
            || (file.mode() & libc::S_ISGID != 0 && file.gid() != group)
            || (has_capabilities && user != 0)
    })
}
