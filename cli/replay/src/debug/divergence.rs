//! Finds the expression at which two devices part, on the way to one element of a launch's output.
//!
//! It records the work-item that wrote the element on both devices, with the value of each expression. The
//! first value that differs has equal operands. If that was read from memory, the search goes on with the
//! work-item that wrote it there.

use super::record::Record;
use super::{Debuggee, Host, Span, element_of};
use crate::script::{self, Slice, Store};
use anyhow::{Context, Result, bail, ensure};
use kernel::record::{Decoder, Event, Object, Pointer, Role, Value, ValueSite};
use machine::choice::Device;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::ops::Range;
use terminal::{Progress, units};

/// The most work-items that are recorded.
const MAX_RECORDED: usize = 32;

#[derive(Clone, Serialize)]
pub struct Operand {
    pub expression: String,
    pub value: String,
}

/// The names of the fields are keys of `bisect --json`.
#[derive(Clone, Serialize)]
pub struct Divergence {
    /// The work-item that wrote the element, and the one that evaluated the expression.
    pub writer: [u64; 3],
    pub work_item: [u64; 3],
    pub kernel_location: String,
    pub expression: String,
    pub r#type: String,
    pub lane: Option<usize>,
    pub expected: serde_json::Value,
    pub got: serde_json::Value,
    pub ulps: Option<u64>,
    /// They are the same on both devices.
    pub operands: Vec<Operand>,
    /// Its value also depends on other work-items, or on the order in which they run.
    pub depends_on_others: bool,
    pub step_command: String,
    #[serde(skip)]
    line: String,
    /// The lines of the file that the expression is in, and the text of its own line.
    #[serde(skip)]
    pub file: Vec<String>,
    #[serde(skip)]
    pub source: String,
}

/// The values of one work-item's expressions on one device, in order.
struct Results {
    record: Record,
    decoder: Decoder,
    taken: u64,
    /// By site.
    latest: FxHashMap<usize, Value>,
}

type Found = (ValueSite, Value, Pointer);

impl Results {
    fn new(debuggee: &mut Debuggee, item: u64) -> Result<Self> {
        Ok(Self {
            record: Record::new(debuggee, item)?,
            decoder: Decoder::default(),
            taken: 0,
            latest: FxHashMap::default(),
        })
    }

    fn next(&mut self, debuggee: &mut Debuggee) -> Result<Option<Found>> {
        while let Some(entry) = self.record.entry(debuggee, self.taken)? {
            self.taken += 1;
            match self.decoder.take(&self.record.sites, entry) {
                Some(Event::Value(index, site, value, address))
                    if !site.text.is_empty() && element_of(&site.ty).is_some() =>
                {
                    self.latest.insert(index, value.clone());
                    return Ok(Some((site.clone(), value, address)));
                }
                Some(Event::Cut) => bail!("the kernel does not end"),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Takes the values that a site was computed from. An operand of `?:` or `&&` may have none.
    fn operands(&mut self, site: &ValueSite, debuggee: &Debuggee) -> Vec<Operand> {
        let mut all = Vec::<Operand>::new();
        for index in &site.operands {
            let (kernel::record::Site::Value(own), Some(value)) =
                (&self.record.sites[*index], self.latest.remove(index))
            else {
                continue;
            };
            if !all.iter().any(|it| it.expression == own.text) {
                all.push(Operand {
                    expression: own.text.clone(),
                    value: debuggee.show(&own.ty, &value.into()),
                });
            }
        }
        all
    }

    fn drop_operands(&mut self, site: &ValueSite) {
        site.operands.iter().for_each(|it| _ = self.latest.remove(it));
    }
}

/// The first value of a work-item that differs, and the byte from which it was read, if it was.
fn compare(sides: &mut [Debuggee; 2], item: u64) -> Result<Option<(Divergence, Option<Pointer>)>> {
    let [reference, tested] = sides;
    let (mut expected, mut got) = (Results::new(reference, item)?, Results::new(tested, item)?);
    while let (Some((wanted, old, _)), Some((site, new, address))) =
        (expected.next(reference)?, got.next(tested)?)
    {
        let (outline, element) =
            (&tested.outline, element_of(&site.ty).context("it is no number")?);
        let line = || outline.line_name(site.place);
        ensure!(
            wanted.text == site.text && wanted.size == site.size,
            "the drivers' macros give the devices different code: one evaluates `{}` where the other evaluates `{}`, at {}",
            wanted.text,
            site.text,
            line()
        );
        let lanes = old.bytes.chunks(element.size).zip(new.bytes.chunks(element.size)).enumerate();
        // Devices may choose the bits of a NaN.
        let is_nan = |bytes: &[u8]| element.read(bytes).to_f64().is_nan();
        let Some((lane, (old, new))) =
            lanes.into_iter().find(|(_, (old, new))| old != new && !(is_nan(old) && is_nan(new)))
        else {
            got.drop_operands(&site);
            continue;
        };
        let source = match &site.role {
            // A compound assignment reads its target too.
            Role::Loaded { lanes } | Role::Stored { lanes } => {
                let offset = lanes.get(lane).map_or(lane, |&it| it.into()) * element.size;
                Some(Pointer { offset: address.offset.saturating_add(offset as i64), ..address })
            }
            _ => None,
        };
        let (id, slice, kernel_location) =
            (tested.grid.id(item), tested.slice(), outline.program().location(site.place));
        let [old_sample, new_sample] = element.samples([old, new]);
        let is_finite = [old, new].iter().all(|it| element.read(it).to_f64().is_finite());
        let (file, source_line) = tested.file_and_line(site.place);
        let divergence = Divergence {
            writer: id,
            work_item: id,
            step_command: script::step_command_at(
                &slice.script.step_command(&slice.launch),
                id,
                &kernel_location,
            ),
            kernel_location,
            expression: site.text.clone(),
            r#type: outline.program().describe(&site.ty),
            lane: (element.lanes[0] > 1).then_some(lane),
            expected: old_sample.to_json(),
            got: new_sample.to_json(),
            ulps: element.ulps(old, new).filter(|_| is_finite),
            operands: got.operands(&site, tested),
            depends_on_others: matches!(
                site.role,
                Role::Loaded { .. } | Role::Result { is_shared: true }
            ),
            line: line(),
            file,
            source: source_line,
        };
        return Ok(Some((divergence, source)));
    }
    Ok(None)
}

/// Where a byte of a region is for the kernel.
fn span(slice: &Slice, region: usize, byte: u64) -> Result<Span> {
    let region = &slice.regions[region];
    let &(argument, start) = region
        .arguments
        .iter()
        .min_by_key(|it| it.1)
        .context("no argument leads to that memory")?;
    let Some(image) = slice.memory(region).image else {
        let offset = byte as i64 - start as i64;
        return Ok(Span { object: Object::Argument(argument), bytes: offset..offset + 1 });
    };
    let (pixel, [width, height, _]) = (byte / image.pixel, image.sides);
    Ok(Span::pixel(argument, &[pixel % width, pixel / width % height, pixel / width / height]))
}

/// `devices` are the reference and the one under test. The error says why the expression cannot be told.
pub fn find(
    (slice, store): (&Slice, &mut Store),
    devices: [&Device; 2],
    (region, bytes): (usize, Range<usize>),
    host: Host,
    progress: &Progress,
) -> Result<Divergence> {
    let element = span(slice, region, bytes.start as u64)?;
    let mut open = |device, done| -> Result<_> {
        progress.progress("finding the line", done, 3);
        let mut debuggee = Debuggee::open(slice, store, device, host)?;
        debuggee.record_also(true, None)?;
        let object = debuggee.id_of(element.object).context("no argument leads to that memory")?;
        let writers = debuggee.writers(object, element.bytes.start, 0)?;
        let left = debuggee.session.outputs()?[region].get(bytes.clone()).map(<[u8]>::to_vec);
        Ok((debuggee, writers, left))
    };
    let ((reference, others, expected), (tested, writers, got)) =
        (open(devices[0], 0)?, open(devices[1], 1)?);
    progress.progress("finding the line", 2, 3);
    let (mut sides, mut recorded, mut read) = ([reference, tested], Vec::new(), None);
    let writers: Vec<_> =
        writers.iter().take(MAX_RECORDED).chain(others.iter().take(MAX_RECORDED)).collect();
    let first = sides[1].grid.name(*writers.first().context("no work-item is seen to write it")?);
    ensure!(
        expected != got,
        "work-item {first} writes it, but the devices agree once each expression is recorded; so a compiler has fused or reordered operations across expressions"
    );

    // Each work-item to record, with the one that wrote the element.
    let mut pending: Vec<_> = writers.iter().rev().map(|&it| (it, it)).collect();
    while let Some((item, writer)) = pending.pop().filter(|_| recorded.len() < MAX_RECORDED) {
        if recorded.contains(&item) {
            continue;
        }
        recorded.push(item);
        let Some((divergence, source)) = compare(&mut sides, item)? else { continue };
        let divergence = Divergence { writer: sides[1].grid.id(writer), ..divergence };
        let Some(Pointer { object: Some(object), offset }) = source else { return Ok(divergence) };
        read = Some(divergence);
        let earlier = sides[1].writers(object, offset, item)?;
        pending.extend(
            earlier
                .iter()
                .take(MAX_RECORDED)
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .map(|it| (it, writer)),
        );
    }
    read.with_context(|| format!("work-item {first} writes it, and all of its expressions are equal; so the store itself converts or orders the value differently"))
}

impl Divergence {
    pub fn lines(&self) -> Vec<String> {
        let name = crate::arrays::statistics::coordinates;
        let who = match self.writer == self.work_item {
            true => format!("work-item {} wrote it", name(&self.writer)),
            false => format!(
                "work-item {} wrote it, from a value of work-item {}",
                name(&self.writer),
                name(&self.work_item)
            ),
        };
        let ulps = match self.ulps {
            None => String::new(),
            Some(1) => ", one ulp".into(),
            Some(ulps) => format!(", {}", units::counted(ulps, "ulp")),
        };
        let lane = self.lane.map_or(String::new(), |it| format!(" in lane {it}"));
        let [expected, got] = [&self.expected, &self.got].map(|it| it.to_string().replace('"', ""));
        let operands: Vec<_> =
            self.operands.iter().map(|it| format!("{} = {}", it.expression, it.value)).collect();
        let mut lines = vec![
            format!(
                "{who}; the first expression that differs is `{}` at {}{ulps}",
                self.expression, self.line
            ),
            format!("expected {expected}, got {got}{lane}"),
        ];
        lines[1].extend((!operands.is_empty()).then(|| format!(", from {}", operands.join(", "))));
        lines.extend(self.depends_on_others.then(|| {
            "its value depends on other work-items, or on the order in which they run".into()
        }));
        lines
    }
}
