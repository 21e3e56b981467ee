//! Debugs one captured launch on a real device.
//!
//! A [`Debuggee`] runs the launch again and again, each time with a kernel that `kernel::record` has
//! rewritten. A [`History`] moves through the record of one work-item. Users' expressions are evaluated by
//! the device, in builds of their own, so the host does no arithmetic of OpenCL C.

mod breakpoint;
mod checks;
mod contents;
pub mod divergence;
mod evaluation;
mod fidelity;
mod grid;
mod history;
mod memory;
mod record;
mod runs;
mod source;
mod state;
pub mod watch;

pub use breakpoint::Breakpoint;
pub use contents::{Contents, element_of};
pub use evaluation::Moment;
pub use grid::{Grid, WorkItems};
pub use history::History;
pub use memory::Span;
pub use state::{Access, Frame, State, Write};

use crate::checks::Checker;
use crate::engine::Zones;
use crate::script::{Slice, Store};
use crate::session::LaunchSession;
use anyhow::Result;
use kernel::record::{Outline, Restraints};
use machine::choice::Device;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

/// What the command provides for a debuggee's interpreter.
#[derive(Clone, Copy)]
pub struct Host {
    /// It may change how the process is started.
    pub prepare: fn(&mut Command),
    /// The path of `libcltrace.so`, which checks a kernel that crashes.
    pub library: fn() -> Result<PathBuf>,
}

pub struct Debuggee {
    host: Host,
    pub session: LaunchSession,
    source: source::Source,
    pub outline: Outline,
    pub grid: Grid,
    /// What it takes for the kernel to get to its end. The first run finds out.
    restraints: Restraints,
    checker: Option<Arc<Checker>>,
    has_run: bool,
    /// The build that records a work-item.
    recording: Option<runs::Build>,
    /// The latest builds for `print`, by their stops and expressions.
    evaluations: Vec<(String, runs::Build)>,
    /// What the unchanged kernel leaves in each region, once that was needed.
    plain_outputs: Option<Vec<Vec<u8>>>,
    /// The interpreter's standard output.
    printed: Arc<File>,
    notes: Vec<String>,
}

impl Debuggee {
    pub fn open(slice: &Slice, store: &mut Store, device: &Device, host: Host) -> Result<Self> {
        let printed = Arc::new(tempfile::tempfile()?);
        let output = printed.clone();
        let start = move |command: &mut Command| {
            (host.prepare)(
                command
                    .stdout(output.try_clone().map_or(Stdio::null(), Stdio::from))
                    .stderr(Stdio::null()),
            )
        };
        let mut session =
            LaunchSession::open_with(slice, store, device, Zones::Around, Some(Arc::new(start)))?;
        let (source, outline) = source::Source::read(&mut session)?;
        Ok(Self {
            grid: Grid::of(&slice.launch)?,
            host,
            session,
            source,
            outline,
            restraints: Restraints::default(),
            checker: None,
            has_run: false,
            recording: None,
            evaluations: Vec::new(),
            plain_outputs: None,
            printed,
            notes: Vec::new(),
        })
    }

    pub fn slice(&self) -> &Slice {
        self.session.slice()
    }

    pub fn device_name(&self) -> &str {
        &self.session.device().name.device
    }

    /// The lines of a place's file, and the text of its own line.
    fn file_and_line(&self, place: kernel::syntax::Place) -> (Vec<String>, String) {
        let file = self.outline.program().lines(place.file);
        let line = file.get((place.line as usize).wrapping_sub(1)).cloned().unwrap_or_default();
        (file, line)
    }

    fn note(&mut self, note: String) {
        self.notes.extend((!self.notes.contains(&note)).then_some(note));
    }

    /// What the user should know of the runs since the last call.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }
}
