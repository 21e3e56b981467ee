//! The flags with which `replay` and `bisect` write memory as pictures and arrays.

use crate::array_file;
use anyhow::{Context, Result, ensure};
use collector::format::capture::Side;
use output::report::kernels::{KernelFile, KernelPage, Part, is_page};
use replay::arrays::difference::ArrayPair;
use replay::arrays::{Format, Layout, Shape};
use replay::launch::report::Report;
use replay::numbers::compare::Comparison;
use replay::numbers::element::Element;
use replay::script::{Slice, Store};
use replay::whole::verdict::Verdict;
use std::path::{Path, PathBuf};
use terminal::say;

#[derive(clap::Args)]
pub struct ArrayOutput {
    /// Write the memory that differs as NAME.expected.EXT, NAME.got.EXT and NAME.difference.EXT; EXT is png, npy or csv. NAME.html is one page with the pictures
    #[arg(short, long, value_name = "NAME.EXT", value_parser = array_path)]
    pub output: Option<PathBuf>,
    /// The width and the height for -o, such as 640x480 [default: an image's own, or the global size if that fits]
    #[arg(long, requires = "output")]
    pub shape: Option<Shape>,
}

pub fn array_path(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    ensure!(
        is_page(&path) || Format::of(&path).is_some(),
        "{path:?} must end in .png, .npy, .csv or .html"
    );
    Ok(path)
}

impl ArrayOutput {
    /// If -o names a page: that page, which begins with what the command prints.
    pub fn page(
        &self,
        command: &str,
        trace: &Path,
        text: impl FnOnce() -> String,
    ) -> Option<KernelPage> {
        self.output.as_ref().filter(|it| is_page(it))?;
        let mut page = KernelPage::new(command, trace);
        page.parts.push(Part::Text { text: text() });
        Some(page)
    }

    fn save(&self, pair: ArrayPair, path: &Path, page: Option<&mut KernelPage>) -> Result<()> {
        let pair = pair.with_shape(self.shape.as_ref())?;
        if let Some(page) = page {
            page.parts.push(array_file::pictures(&pair)?);
            return Ok(());
        }
        array_file::save_pair(&pair, path)?.iter().for_each(|line| say(line));
        Ok(())
    }

    /// Writes the outputs of a launch that differ, or else those that it has written. Several get the
    /// names of their arguments.
    pub fn save_launch(
        &self,
        (slice, store): (&Slice, &mut Store),
        report: &mut Report,
        element: Option<Element>,
    ) -> Result<()> {
        let replayed = std::mem::take(&mut report.replayed);
        let Some(path) = &self.output else { return Ok(()) };
        let all = &report.outputs;
        let tests: [fn(&Comparison) -> bool; 3] =
            [|it| it.differing > 0, |it| it.close > 0, |it| it.was_written];
        let mut choices =
            tests.iter().map(|test| Vec::from_iter((0..all.len()).filter(|&it| test(&all[it]))));
        let chosen = choices.find(|it| !it.is_empty()).unwrap_or_default();
        let mut page = self.page("replay", &slice.script.trace, || report.text());
        if chosen.is_empty() && page.is_none() {
            say("there are no outputs to compare, so -o writes nothing");
        }
        let elements = slice.elements(&[]);
        for &index in &chosen {
            let (region, compared) = (&slice.regions[index], &report.outputs[index]);
            let compared_as = compared.r#type.parse().ok().filter(|_| compared.is_type_known);
            let layout = Layout {
                element: element.or(elements[index]).or(compared_as),
                shape: None,
                image: slice.memory(region).image,
                global_size: &slice.launch.sizes[1],
            };
            let expected = store.bytes(&region.contents[Side::After as usize])?;
            let pair =
                ArrayPair::new(region.title.clone(), [expected, replayed[index].clone()], layout)?;
            let name = region.arguments.first().map(|it| slice.launch.argument_name(it.0));
            let name = name.unwrap_or(region.name.to_string());
            let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            let path = if chosen.len() > 1 { &array_file::variant(path, &name) } else { path };
            self.save(pair, path, page.as_mut()).with_context(|| region.title.clone())?;
        }
        page.map_or(Ok(()), |it| it.save(path))
    }

    /// Writes the first memory of a whole run that is beyond the tolerance, or else the first that
    /// differs at all. `is_exact` prefers the latter.
    pub fn save_run(&self, trace: &Path, verdict: &Verdict, is_exact: bool) -> Result<()> {
        let (Some(path), found) = (&self.output, &verdict.findings) else { return Ok(()) };
        let beyond = found.first_beyond_tolerance.as_ref().filter(|_| !is_exact);
        let command = if is_exact { "bisect" } else { "replay" };
        let mut page = self.page(command, trace, || verdict.text(is_exact));
        let lack = "-o cannot show memory of which the trace has only a hash";
        let difference = beyond.or(found.first_difference.as_ref());
        match (difference.map(|it| it.arrays.as_deref().cloned()), &mut page) {
            (Some(None), Some(page)) => page.parts.push(Part::Failure { text: lack.into() }),
            (Some(pair), page) => self.save(pair.context(lack)?, path, page.as_mut())?,
            (None, None) => say("nothing differs, so -o writes nothing"),
            (None, Some(_)) => {}
        }
        if let Some((page, line)) = page.as_mut().zip(difference.and_then(|it| it.line.as_ref())) {
            page.parts.push(Part::Line {
                kernel_location: line.kernel_location.clone(),
                source: line.source.clone(),
                remark: line.lines().join("; "),
                files: vec![KernelFile::new(String::new(), line.file.join("\n").as_bytes())],
            });
        }
        page.map_or(Ok(()), |it| it.save(path))
    }
}
