//! Builds `libcltrace.so` for the binary to embed, because `cargo install` delivers only binaries.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for input in ["../interpose", "../collector", "../Cargo.toml", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Clippy makes no binary, so it need not wait for the library.
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    if env::var_os("CLIPPY_ARGS").is_some() {
        return Ok(std::fs::write(out.join("libcltrace.so"), [])?);
    }
    // The outer cargo holds the lock on its own target directory. This one lies within it, above
    // `PROFILE/build/PACKAGE/out`, so that every profile shares one optimised build.
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("embedded");
    let mut cargo = Command::new(env::var("CARGO")?);
    // The fuzzer's instrumentation needs a runtime that no application has.
    if env::var_os("CARGO_CFG_FUZZING").is_some() {
        cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env_remove("RUSTFLAGS");
    }
    let target = env::var("TARGET")?;
    let status = cargo
        .args(["build", "--release", "--locked", "--package", "cltrace-interpose"])
        .args(["--target", &target, "--target-dir"])
        .arg(&target_dir)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()?;
    if !status.success() {
        return Err("building libcltrace.so failed".into());
    }
    std::fs::copy(
        target_dir.join(target).join("release/libcltrace.so"),
        out.join("libcltrace.so"),
    )?;
    Ok(())
}
