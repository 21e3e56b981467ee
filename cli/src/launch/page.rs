//! `-o NAME.html`, with which a command that records also writes a page. The trace is then `NAME.cltrace`.

use super::application::Application;
use anyhow::{Result, bail};
use collector::options::OUTPUT;
use collector::options::output::conflict;
use output::report::kernels::is_page;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct WantedPage {
    extension: OsString,
}

impl WantedPage {
    /// If the output names a page, renames it to the trace beside that page.
    pub fn take_from(application: &mut Application) -> Result<Option<Self>> {
        let output = application.settings.get(&OUTPUT).map(PathBuf::from);
        let Some(page) = output.filter(|it| is_page(it)) else { return Ok(None) };
        if let Some(conflict) =
            conflict(&std::path::absolute(&page)?, &application.argv, Path::new(""))
        {
            bail!(
                "cannot write the page {page:?}: {conflict}, so this run needs that file as it is"
            );
        }
        application.settings.set(&OUTPUT, page.with_extension("cltrace").into_os_string());
        Ok(page.extension().map(|it| Self { extension: it.into() }))
    }

    /// The page has the name that the trace got, with the rank and the like filled in.
    pub fn beside(&self, trace: &Path) -> PathBuf {
        trace.with_extension(&self.extension)
    }
}
