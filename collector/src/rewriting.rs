//! The protocol between the library and the rewriter, which stays in cltrace's process. Both always come
//! from the same build.
//!
//! It uses the debugger's [channel](crate::control). In the place of a board, the directory holds the
//! [`Selection`]. Each [`Request`] has a connection of its own.

use crate::format::capture::Headers;
use crate::format::metadata::Bytes;
use crate::format::verdict::{Fault, Verdict};
use crate::format::wire;
use crate::sanitizer::{Checks, Interface};
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;
use std::sync::Arc;

const SELECTION_FILE: &str = "selection";

/// Why a kernel is not checked, if no process of the run has built the binary that its program was made from.
pub const UNKNOWN_BINARY: &str = "its program was made from a binary that this run did not build";

/// What is to be checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// The checks to make.
    pub checks: Checks,
    /// Lists of [selectors](crate::selector::Selector). Without any, every launch is checked.
    pub kernels: Vec<String>,
    /// The first faulty launch of each process is captured.
    pub captures: bool,
    /// Every verdict is sent to the rewriter, and not only those with faults.
    pub reports_every_launch: bool,
}

impl Selection {
    /// Puts it into a channel's directory.
    pub fn write(&self, directory: &Path) -> io::Result<()> {
        std::fs::write(directory.join(SELECTION_FILE), wire::encode(self))
    }

    /// None unless the directory is a rewriter's.
    pub fn read(directory: &Path) -> Option<Self> {
        wire::decode(&std::fs::read(directory.join(SELECTION_FILE)).ok()?)
    }
}

/// All that a compiler was given for one source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// The source.
    pub source: Bytes,
    /// The application's options.
    pub options: Bytes,
    /// The options that the driver may have taken from the environment.
    pub added_options: Bytes,
    /// The headers that were given as programs, each with its name first.
    pub embedded: Vec<[Bytes; 2]>,
    /// The working directory, and the files that the source includes.
    pub headers: Headers,
}

/// What a program was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Code {
    /// With the program's number in the trace.
    Source(u64, Arc<Unit>),
    /// The digest of each device's binary.
    Binaries(Vec<[u8; 16]>),
    /// The programs that were linked, and the options for that.
    Linked(Vec<Code>, Bytes),
    /// Something without a source. The text says why, as a sentence about a kernel.
    Opaque(String),
}

/// What the library asks.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The application has taken the binary with this digest from a program. The answer is `()`.
    Binary([u8; 16], Code),
    /// The answers are [`Rewritten`].
    Rewrite(Box<Rewrite>),
    /// The number of a [`CheckedSource`], and the results in its control block. The answer is [`Decoded`].
    Decode(u64, Bytes),
    /// A verdict, with the pid of its process. The answer is `()`, once the user has been told.
    Report(u32, Verdict),
}

/// Asks for a kernel with checks.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rewrite {
    /// The kernel's program.
    pub code: Code,
    /// The kernel's name.
    pub kernel: String,
    /// The checks that it is to make.
    pub checks: Checks,
    /// Names the device and its driver, whose compiler has macros of its own.
    pub device: String,
    /// Its `CL_DEVICE_ADDRESS_BITS`.
    pub address_bits: u32,
}

/// An answer to [`Request::Rewrite`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Rewritten {
    /// The library builds a source with these options, and sends a `Result<String, String>`: the names of
    /// its kernels, or the build log. Another answer follows.
    Probe(String, Bytes),
    /// The kernel with its checks.
    Checked(CheckedSource),
    /// Why the kernel cannot be rewritten.
    Refused(String),
}

/// A program whose one kernel has the original's name.
#[derive(Debug, Serialize, Deserialize)]
pub struct CheckedSource {
    /// Names it in [`Request::Decode`].
    pub number: u64,
    /// Its source.
    pub source: String,
    /// The options to build it with.
    pub options: Bytes,
    /// Its additional parameters.
    pub interface: Interface,
    /// The checks that it makes.
    pub checks: Checks,
    /// What it does not check, and why.
    pub limits: Vec<String>,
}

/// What a control block holds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Decoded {
    /// In the order in which they occurred.
    pub faults: Vec<Fault>,
    /// What the launch did not examine.
    pub gaps: Vec<String>,
}
