//! Derives the library's exports and their symbol versions from the API table.

use collector::api::FUNCTIONS;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut exports, mut handlers, mut versions) = (String::new(), String::new(), BTreeSet::new());
    for (id, function) in FUNCTIONS.iter().enumerate() {
        writeln!(handlers, "handle::<{id}, {}>,", function.params.len())?;
        if let Some((major, minor)) = function.origin.exported {
            let version = format!("OPENCL_{major}.{minor}");
            writeln!(exports, "export!({}, {id}, {version:?});", function.name)?;
            versions.insert(version);
        }
    }
    fs::write(out.join("exports.rs"), exports)?;
    fs::write(out.join("handlers.rs"), format!("[{handlers}]"))?;

    // The script only declares the versions; `.symver` puts each function into one.
    let (mut script, mut parent) = (String::new(), "");
    for version in &versions {
        writeln!(script, "{version} {{}} {parent};")?;
        parent = version;
    }
    fs::write(out.join("versions.map"), script)?;
    println!("cargo::rustc-link-arg=-Wl,--version-script={}", out.join("versions.map").display());
    // Without a name, the table of versions would have the path at which the library was built.
    println!("cargo::rustc-link-arg=-Wl,-soname,libcltrace.so");
    // GNU ld refuses that script beside rustc's own. lld is the default only with the usual C compiler.
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir"]).output()?;
    let shipped =
        Path::new(str::from_utf8(&libraries.stdout)?.trim_end()).with_file_name("bin/gcc-ld");
    println!("cargo::rustc-link-arg=-B{}", shipped.display());
    println!("cargo::rustc-link-arg=-fuse-ld=lld");
    // Rust's personality routine aborts the process when a cancellation unwinds through it, and an
    // asynchronous one can come at any instruction. The wrapper lets it pass. The tracer has nothing to
    // clean up then: it disables cancellation wherever it holds a lock. An exception whose class names C++
    // passes too, because the routine could not read the state of the application's unwinder.
    println!("cargo::rustc-link-arg=-Wl,--wrap=rust_eh_personality");
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        println!("cargo::rustc-link-arg=-Wl,--wrap=__tls_get_addr");
    }
    // The application may hold thunks, and the writer thread may run, after `dlclose`.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    // Loading the system's libgcc_s would shadow a newer one that the application brings.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");

    let mut sources = crc32fast::Hasher::new();
    for path in ["build.rs", "src", "../collector/src", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={path}");
        hash(Path::new(path), &mut sources)?;
    }
    let (version, profile) = (env::var("CARGO_PKG_VERSION")?, env::var("PROFILE")?);
    println!("cargo::rustc-env=BUILD={version}-{profile}-{:08x}", sources.finalize());
    Ok(())
}

fn hash(path: &Path, hasher: &mut crc32fast::Hasher) -> io::Result<()> {
    if path.is_file() {
        hasher.update(&fs::read(path)?);
        return Ok(());
    }
    let entries: io::Result<BTreeSet<_>> =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect();
    entries?.iter().try_for_each(|entry| hash(entry, hasher))
}
