//! The value of an expression in every work-item at once, just before a line runs.

use super::runs::Request;
use super::{Debuggee, element_of};
use crate::arrays::Array;
use crate::arrays::statistics::Statistics;
use anyhow::{Context, Result};
use kernel::record::{Plan, Usage};
use serde::Serialize;
use terminal::units;

/// Which of the times that a work-item runs a line.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Nth {
    Last,
    /// From 1.
    #[serde(untagged)]
    Number(u32),
}

impl std::str::FromStr for Nth {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.parse().ok().filter(|&it| it > 0).map(Self::Number);
        number
            .or((text == "last").then_some(Self::Last))
            .ok_or(format!("{text:?} is no number from 1 up, and not `last`"))
    }
}

/// `LINE:EXPR`, or `FILE:LINE:EXPR`.
#[derive(Clone)]
pub struct WatchRequest {
    line: String,
    expression: String,
}

impl std::str::FromStr for WatchRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_number = |it: &str| it.trim().parse::<u32>().is_ok();
        let mut splits =
            text.match_indices(':').map(|(at, _)| (&text[..at], text[at + 1..].trim()));
        let found = splits.find(|(line, _)| line.rsplit(':').next().is_some_and(is_number));
        let found =
            found.filter(|(line, expression)| !line.contains(['?', '[']) && !expression.is_empty());
        let (line, expression) =
            found.ok_or(format!("{text:?} is not LINE:EXPR or FILE:LINE:EXPR, such as 12:sum"))?;
        Ok(Self { line: line.trim().into(), expression: expression.into() })
    }
}

/// The names of the fields are keys of `replay --watch --json`.
#[derive(Clone, Serialize)]
pub struct Watch {
    pub kernel: String,
    pub launch: u64,
    pub device: String,
    pub kernel_location: String,
    pub expression: String,
    pub r#type: String,
    pub nth: Nth,
    pub global_size: Vec<u64>,
    pub work_items: u64,
    /// The work-items that ran the line often enough to have a value.
    pub reached: u64,
    /// The most times that any work-item ran the line.
    pub most_executions: u32,
    #[serde(flatten)]
    pub statistics: Statistics,
    /// False if loops were cut off, after which values are not the kernel's.
    pub is_complete: bool,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub values: Array,
    /// The lines of the file that has the watched line, and the text of that line.
    #[serde(skip)]
    pub file: Vec<String>,
    pub source: String,
}

impl Debuggee {
    pub fn watch(&mut self, request: &WatchRequest, nth: Nth) -> Result<Watch> {
        let line = self.line(&request.line)?;
        let (stop, expression) =
            self.expression_on(&request.expression, &line, Usage::Watch)?.remove(0);
        let element = element_of(&expression.ty).context("a watch takes a number or a vector")?;
        let r#type = self.outline.program().describe(&expression.ty.value());
        let mut build = self.build(Plan::Watch(stop, expression))?;
        let visit = if let Nth::Number(number) = nth { number } else { 0 };
        let wanted = Request {
            visit: visit.into(),
            bits_per_item: 32,
            bytes_per_value: element.stride() as u64,
            ..Request::default()
        };
        let log = self.run(&mut build, &wanted)?;
        self.check_outputs(&log)?;
        self.session.release(build.kernel)?;

        let counts = log.items.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
        let is_present: Vec<_> = counts.clone().map(|it| it >= visit.max(1)).collect();
        let reached = is_present.iter().filter(|&&it| it).count() as u64;
        let values = Array {
            origin: self.grid.offset.clone(),
            is_present: Some(is_present).filter(|_| reached < self.grid.count),
            ..Array::new(element, self.grid.size.clone(), log.values)
        };
        let place = self.outline[stop].place;
        let (file, source) = self.file_and_line(place);
        Ok(Watch {
            kernel: self.slice().launch.name.to_string(),
            launch: self.slice().launch.ordinal,
            device: self.device_name().into(),
            kernel_location: self.outline.program().location(place),
            expression: request.expression.clone(),
            r#type,
            nth,
            global_size: self.grid.size.clone(),
            work_items: self.grid.count,
            reached,
            most_executions: counts.max().unwrap_or(0),
            statistics: Statistics::of(&values),
            is_complete: !log.was_cut,
            notes: self.take_notes(),
            values,
            file,
            source,
        })
    }
}

impl Watch {
    pub fn lines(&self) -> Vec<String> {
        let Self { expression, r#type, kernel_location, .. } = self;
        let (reached, all) =
            (units::count(self.reached), units::counted(self.work_items, "work-item"));
        let most = units::counted(self.most_executions.into(), "time");
        let mut lines = vec![format!(
            "`{expression}` ({type}) before {kernel_location}, in {reached} of {all}"
        )];
        lines.extend(match (self.nth, self.most_executions) {
            (_, 0) => Some("no work-item runs the line".into()),
            (Nth::Number(1) | Nth::Last, 1) => None,
            (Nth::Last, _) => Some(format!("the line runs up to {most} in a work-item, and this is the last")),
            (Nth::Number(nth), _) => Some(format!("the line runs up to {most} in a work-item, and this is number {nth}; --nth chooses another")),
        });
        lines.extend(self.statistics.lines().into_iter().filter(|_| self.reached > 0));
        lines.extend(self.notes.iter().map(|it| format!("note: {it}")));
        lines.extend((!self.is_complete).then(|| {
            "INCOMPLETE: values from after a loop was cut off are not the kernel's".into()
        }));
        lines
    }
}
