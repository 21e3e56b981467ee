//! Writes a script as a folder that needs only a C compiler and OpenCL.

mod files;
mod program;
mod statement;
mod text;

use crate::script::{Script, Store};
use anyhow::Result;
use files::Files;
use program::MainFile;
use statement::{Piece, StatementWriter};
use std::path::Path;
use terminal::{Progress, units};

/// The files that are the same in every folder.
const FIXED: [(&str, &str); 5] = [
    ("Makefile", include_str!("template/Makefile")),
    ("support.h", include_str!("template/support.h")),
    ("support.c", include_str!("template/support.c")),
    ("compare.c", include_str!("template/compare.c")),
    ("numbers.c", include_str!("template/numbers.c")),
];

fn readme(script: &Script) -> String {
    let device = &script.device;
    let facts = [
        ("Device", &device.name),
        ("Vendor", &device.vendor),
        ("Platform", &device.platform),
        ("Driver", &device.driver_version),
        ("Version", &device.opencl_version),
    ];
    let facts = facts.map(|(title, value)| {
        format!("- {title}: {}\n", text::plain(value.as_deref().unwrap_or("unknown")))
    });
    let mut extent =
        format!("It has {}.", units::counted(script.launches().count() as u64, "launch"));
    if let Some((origin, why)) = &script.gap {
        extent += &text::plain(&format!(" It ends early, at {}: {why}.", origin.describe()));
    }
    include_str!("template/README.md").replacen("{extent}", &extent, 1).replacen(
        "{device}\n",
        &facts.concat(),
        1,
    )
}

/// `folder` exists, and is empty.
pub fn write(script: &Script, store: Store, folder: &Path, progress: &Progress) -> Result<()> {
    let (mut writer, mut program, mut done) =
        (StatementWriter::new(script, Files::new(folder, store)?), MainFile::default(), 0);
    for steps in script.steps.chunk_by(|one, next| one.origin.call == next.origin.call) {
        let place = steps[0]
            .origin
            .site
            .as_ref()
            .map(|site| format!("    /* {} */\n", text::plain(&site.to_string())));
        writer.pieces.push(Piece::Code(format!("\n{}", place.unwrap_or_default()).into()));
        (done..done + steps.len()).try_for_each(|position| writer.step(position))?;
        program.add(std::mem::take(&mut writer.pieces));
        done += steps.len();
        progress.progress("writing", done as u64, script.steps.len() as u64);
    }
    let (main, steps) = program.write(script, &mut writer.files)?;
    writer.files.finish()?;
    steps.map(|steps| std::fs::write(folder.join("data/steps.bin"), steps)).transpose()?;
    let readme = readme(script);
    let mut all = FIXED.into_iter().chain([("main.c", &main[..]), ("README.md", &readme[..])]);
    Ok(all.try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?)
}
