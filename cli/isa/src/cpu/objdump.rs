//! Disassembles a CPU's object file with binutils' `objdump`.

use super::processors;
use crate::instruction::{Functions, Instruction};
use crate::sources::{Location, Sources};
use crate::tool;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::path::Path;

fn parse(listing: &str, sources: &Sources) -> Functions {
    let (mut functions, mut files) = (Functions::default(), FxHashMap::default());
    for line in listing.lines() {
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|it| it.split_once(" <")) {
            functions.begin(name);
        } else if line.starts_with('\t') {
            // A relocation tells which function an object's code calls.
            if let Some(last) = functions.last_mut()
                && let Some(symbol) = line.split_whitespace().nth(2)
            {
                last.text += &format!(" <{symbol}>");
            }
        } else if let Some((address, code)) = line.split_once(":\t") {
            functions.label(address.trim());
            if !processors::is_padding(code) {
                functions.push(code, processors::kind(code));
            }
        } else if let Some((path, rest)) = line.rsplit_once(':')
            && let Some(Ok(number)) = rest.split(' ').next().map(str::parse)
        {
            let file = files.entry(path).or_insert_with(|| sources.resolve(path));
            functions.location = Location::new(file.as_ref(), number);
        }
    }
    functions
}

/// The instructions of the first of these functions that the file has, and of those that it calls.
pub fn disassemble(file: &Path, names: &[String], sources: &Sources) -> Result<Vec<Instruction>> {
    let objdump = tool::find("objdump").context("objdump is not installed; it is in binutils")?;
    let mut command = tool::command(&objdump);
    command.args(["--disassemble", "--line-numbers", "--reloc", "--no-show-raw-insn"]);
    command.args(cfg!(target_arch = "x86_64").then_some("-Mintel")).arg(file);
    let listing = tool::run(&mut command)?.stdout;
    let name = names.iter().find(|name| listing.contains(&format!(" <{name}>:\n")));
    name.and_then(|name| parse(&listing, sources).reached_from(name))
        .context("the driver's object file lacks the kernel")
}
