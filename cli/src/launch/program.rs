//! Looks at the application's file, to say why it did not start or was not traced.

use super::environment::{Environment, MAX_STRING};
use crate::units;
use elf::endian::AnyEndian;
use elf::{ElfStream, abi};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A shell's exit statuses.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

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

fn open(path: &Path) -> Option<ElfStream<AnyEndian, File>> {
    ElfStream::open_stream(path.is_file().then(|| File::open(path))?.ok()?).ok()
}

pub fn uses_address_sanitizer(path: &Path) -> bool {
    let imports_it = || {
        let mut elf = open(path)?;
        let (symbols, names) = elf.dynamic_symbol_table().ok()??;
        Some(symbols.iter().any(|symbol| {
            names.get(symbol.st_name as usize).is_ok_and(|name| name == "__asan_init")
        }))
    };
    imports_it() == Some(true)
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
                excess(argv, environment)
            ),
        ),
        (_, Some(file)) if file.is_dir() => (CANNOT_EXECUTE, "it is a directory".into()),
        _ => (CANNOT_EXECUTE, error.to_string()),
    }
}

fn excess(argv: &[OsString], environment: &Environment) -> String {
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
    let elf = open(file);
    if elf.as_ref().is_some_and(|elf| elf.ehdr.class == elf::file::Class::ELF32) {
        Some("the program is 32-bit, and only 64-bit programs can load libcltrace.so")
    } else if elf.is_some() && !is_dynamic(file) {
        Some("the program is statically linked, so no library can be loaded into it")
    } else {
        gains_privileges(file).then_some(
            "the program is setuid, setgid or has file capabilities, so the dynamic linker ignores \
             LD_PRELOAD; trace a plain copy of it",
        )
    }
}

pub fn is_dynamic(file: &Path) -> bool {
    open(file)
        .is_some_and(|elf| elf.segments().iter().any(|segment| segment.p_type == abi::PT_INTERP))
}

/// Why a program may have left no calls in the trace.
pub fn explain_silence(file: Option<&Path>) -> &'static str {
    file.and_then(obstacle)
        .unwrap_or("the program made no call, or started its OpenCL process without LD_PRELOAD")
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
