//! `cltrace tune`.

use crate::launch::library;
use anyhow::{Context, Result, ensure};
use collector::kernel_name;
use collector::options::output::leads_to;
use output::export::destination::Destination;
use output::report::kernels::{KernelPage, Part, is_page};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use terminal::{escape, say};
use tune::output::overrides::OverridesFile;
use tune::result::Tuning;

#[derive(clap::Args)]
pub struct Tune {
    /// A trace that was recorded with --capture or --capture-all. Tuning runs the code that is in it
    trace: PathBuf,
    #[command(flatten)]
    request: tune::Request,
    /// Write the best variants to FILE, for `run --overrides`. With NAME.html, write a page. Give it twice for both
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn write_all(destination: &Destination, bytes: &[u8]) -> Result<()> {
    let mut out = destination.writer()?;
    Ok(out.write_all(bytes).and_then(|()| out.flush())?)
}

fn write(tuning: &Tuning, path: &Path, destination: Destination) -> Result<()> {
    let file = OverridesFile::of(tuning, path)?;
    for (path, text) in &file.sources {
        Destination::fill(path, |destination| write_all(destination, text))?;
    }
    write_all(&destination, file.text.as_bytes())?;
    destination.commit()
}

impl Tune {
    /// It is opened before the search, so that a wrong path wastes no time.
    fn open(&self, path: &Path) -> Result<Destination> {
        let is_source = |file| self.request.space.source.iter().any(|it| leads_to(&it.path, &file));
        ensure!(!path.metadata().is_ok_and(is_source), "it is a --source, which would be lost");
        Destination::open(path)
    }

    fn write_page(&self, tuning: &Tuning, destination: Destination) -> Result<()> {
        let mut page = KernelPage::new("tune", &self.trace);
        page.parts.push(Part::Tuning { tuning: serde_json::to_value(tuning)? });
        page.write(&destination)?;
        destination.commit()
    }

    fn advice(&self, tuning: &Tuning) -> Option<String> {
        Some(match self.output.iter().find(|it| !is_page(it)).map(|it| escape::command_line(&[it.as_os_str().as_encoded_bytes()])) {
            _ if tuning.overrides.is_empty() => return None,
            Some(file) => format!("`cltrace run --overrides {file} -- APP` gives this to the unchanged application"),
            None => "with -o FILE, `cltrace run --overrides FILE` can give this to the unchanged application".into(),
        })
    }

    pub fn execute(self) -> Result<ExitCode> {
        let failure = |path: &Path| format!("cannot write {path:?}");
        let opened = self.output.iter().map(|it| self.open(it).with_context(|| failure(it)));
        let destinations = opened.collect::<Result<Vec<_>>>()?;
        let tuning = tune::tune(&self.trace, &self.request, &library::path()?)?;
        for it in &tuning.untuned {
            let (launch, kernel) = (it.launch, kernel_name::short(&it.kernel));
            format!("cannot tune launch {launch} of kernel `{kernel}`: {}", it.reason)
                .lines()
                .for_each(say);
        }
        let text = match self.json {
            true => serde_json::to_string_pretty(&tuning)? + "\n",
            false if tuning.launches.is_empty() => String::new(),
            false => tune::output::text::of(&tuning, self.advice(&tuning)),
        };
        let status = replay::conclude(&text, false, !tuning.untuned.is_empty())?;
        for (path, destination) in self.output.iter().zip(destinations) {
            if is_page(path) {
                self.write_page(&tuning, destination).with_context(|| failure(path))?;
            } else if !tuning.launches.is_empty() {
                write(&tuning, path, destination).with_context(|| failure(path))?;
            }
        }
        Ok(status)
    }
}
