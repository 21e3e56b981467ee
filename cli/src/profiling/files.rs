//! The names of the files that a profile reads and writes.

use anyhow::Result;
use isa::counters::ReportFile;
use output::export::destination::Destination;
use output::report::kernels::KernelPage;
use replay::script::Slice;
use std::path::{Path, PathBuf};

/// The extension of a page on a server.
pub const PAGE: &str = "html";

/// The last extension of Nsight Compute's reports.
pub const COUNTERS: &str = "ncu-rep";

/// Messages and results always have the user's names for the files.
pub struct Files {
    pub trace: PathBuf,
    pub page: Option<PathBuf>,
    /// Where the trace lies on a server. The other files get that name, with their extensions added.
    pub on_server: Option<PathBuf>,
}

impl Files {
    pub(super) fn stored_trace(&self) -> &Path {
        self.on_server.as_deref().unwrap_or(&self.trace)
    }

    /// As `app.blur.3.ncu-rep`, for launch 3 of `blur` in `app.cltrace`.
    pub(super) fn counters(&self, slice: &Slice) -> ReportFile {
        let kernel = collector::kernel_name::short(&slice.launch.name).to_string();
        let kernel = collector::options::trace_stem(kernel.as_ref());
        let extension = format!("{kernel}.{}.{COUNTERS}", slice.launch.ordinal);
        let shown = self.trace.with_extension(&extension);
        let path = self.on_server.as_ref().map(|it| it.with_added_extension(extension));
        ReportFile { path: path.unwrap_or(shown.clone()), shown }
    }

    pub(super) fn save(&self, page: &KernelPage) -> Result<()> {
        match &self.on_server {
            Some(trace) => {
                Destination::fill(&trace.with_added_extension(PAGE), |to| page.write(to))
            }
            None => self.page.iter().try_for_each(|path| page.save(path)),
        }
    }
}
