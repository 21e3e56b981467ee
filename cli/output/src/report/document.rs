//! Puts the template, the style, the scripts and the data into one file.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use std::io::{BufWriter, Write};

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("page/", $name, ".js")))),*] };
}

const MODULES: &[(&str, &str)] = &modules![
    "main",
    "dom",
    "units",
    "overview",
    "answer",
    "layout",
    "paint",
    "timeline",
    "slices",
    "tiles",
    "search",
    "stretch",
    "address",
    "pointer",
    "keys",
    "details",
    "table",
    "tables",
    "charts",
    "files",
    "appendix",
    "theme",
    "places",
    "listing",
    "kernel_source",
    "faults",
    "kernel_page",
    "profile",
    "roofline",
    "machine_code",
    "tuning"
];

/// Writes the page. The application's text is only in the data, which is base64 and cannot inject HTML.
pub fn write(mut out: impl Write, data: &impl serde::Serialize, tiles: &[String]) -> Result<()> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    serde_json::to_writer(BufWriter::new(&mut packed), data)?;
    let import = |(name, code): &(&str, &str)| {
        let address = format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(code));
        (format!("page/{name}"), address.into())
    };
    let imports =
        serde_json::json!({"imports": serde_json::Map::from_iter(MODULES.iter().map(import))});
    let page = include_str!("page/index.html")
        .replacen("/* style */", include_str!("page/style.css"), 1)
        .replacen("{}</script>", &format!("{imports}</script>"), 1)
        .replacen("@data@", &BASE64_STANDARD.encode(packed.finish()?), 1);
    let (before, after) =
        page.split_once("@tiles@").expect("the template has a place for the tiles");
    out.write_all(before.as_bytes())?;
    tiles.iter().try_for_each(|tile| writeln!(out, "{tile}"))?;
    out.write_all(after.as_bytes())?;
    Ok(out.flush()?)
}
