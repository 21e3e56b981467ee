//! Gives the value of a user's expression at one moment of a work-item.
//!
//! A private variable, or a fixed part of one, comes from the record. For all else the launch runs again,
//! and the device evaluates the expression when the work-item comes to that moment.

use super::runs::Request;
use super::{Contents, Debuggee, Span, State};
use anyhow::{Context, Result, bail, ensure};
use kernel::record::log::Entry;
use kernel::record::{Decoder, Event, Object, Plan, Pointer, Query, Role, Site, StopId, Value};
use kernel::rewrite::Lvalue;
use kernel::syntax::{AddressSpace, Expression, ExpressionKind as Kind, TypeKind, VariableId};
use std::ops::Range;

/// How many builds are kept for the next time that the same is printed at the same stop.
const KEPT_BUILDS: usize = 16;

/// Room for the entries that are not answers.
const SPARE_ENTRIES: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub item: u64,
    pub stop: StopId,
    pub visit: u64,
    /// What the record has at this moment, or later in a call that began at it.
    pub state: Option<&'a State>,
}

/// What a probe has logged at one visit.
#[derive(Default)]
pub(super) struct Visit {
    pub number: u64,
    pub variables: Vec<(VariableId, Value)>,
    pub answers: Vec<(usize, Value)>,
}

pub(super) fn visits(entries: &[Entry], sites: &[Site]) -> Vec<Visit> {
    let (mut decoder, mut all) = (Decoder::default(), Vec::<Visit>::new());
    for event in entries.iter().filter_map(|&it| decoder.take(sites, it)) {
        match (event, all.last_mut()) {
            (Event::Met(number), _) => all.push(Visit { number, ..Visit::default() }),
            (Event::Value(_, site, value, _), Some(visit)) => match site.role {
                Role::Variable { id, .. } => visit.variables.push((id, value)),
                Role::Answer(index) => visit.answers.push((index, value)),
                _ => {}
            },
            (Event::Cut, _) => break,
            _ => {}
        }
    }
    all
}

impl<'a> Moment<'a> {
    /// That of one of a state's frames.
    pub fn of(item: u64, state: &'a State, frame: usize) -> Self {
        Self {
            item,
            stop: state.frames[frame].stop,
            visit: state.frames[frame].visit,
            state: Some(state),
        }
    }
}

impl Debuggee {
    /// The variable that an expression is a fixed part of, and where each of the expression's lanes is in it.
    fn fixed_part(&self, expression: &Expression) -> Option<(VariableId, Vec<Range<usize>>)> {
        let program = self.outline.program();
        let size = program.size_of(&expression.ty)? as usize;
        let (base, offsets): (_, Vec<usize>) = match &expression.kind {
            Kind::Variable(id) => return Some((*id, std::iter::once(0..size).collect())),
            Kind::Member(base, index) => {
                let TypeKind::Record(id) = base.ty.kind else { return None };
                (base, vec![program[id].fields[*index as usize].offset as usize])
            }
            Kind::Index(base, index) if !base.ty.is_pointer() => {
                let offset =
                    usize::try_from(program.integer_value(index)?).ok()?.checked_mul(size)?;
                (
                    base,
                    vec![Some(offset).filter(|&it| Some(it as u64) < program.size_of(&base.ty))?],
                )
            }
            Kind::Swizzle(base, _) => {
                let lane = base.ty.as_numbers()?.0.size() as usize;
                (
                    base,
                    expression
                        .selected_components()?
                        .into_iter()
                        .map(|it| usize::from(it) * lane)
                        .collect(),
                )
            }
            _ => return None,
        };
        let (id, within) = self.fixed_part(base).filter(|it| it.1.len() == 1)?;
        let size =
            if offsets.len() > 1 { expression.ty.as_numbers()?.0.size() as usize } else { size };
        Some((
            id,
            offsets
                .into_iter()
                .map(|it| within[0].start + it..within[0].start + it + size)
                .collect(),
        ))
    }

    fn recorded(&self, expression: &Expression, moment: &Moment) -> Option<Contents> {
        let (id, parts) = self.fixed_part(expression)?;
        let (variable, mut all) = (moment.state?.variable(id)?, Contents::default());
        for part in parts {
            all.append(variable.part(part)?);
        }
        all.is_recorded().then_some(all)
    }

    /// Notes if a probe's run has other values than the record at the same moment.
    pub(super) fn compare_with_record(&mut self, visit: &Visit, state: &State) {
        let differs = |(id, value): &&(VariableId, Value)| {
            state.variable(*id).is_some_and(|it| it.contradicts(&value.bytes))
        };
        let Some((id, value)) = visit.variables.iter().rev().find(differs) else { return };
        let variable = &self.outline.program()[*id];
        let recorded =
            state.variable(*id).map(|it| self.show(&variable.ty, it)).unwrap_or_default();
        let own = self.show(&variable.ty, &value.clone().into());
        self.note(format!("this took another run, and the two runs disagree: {} is {own} there, and {recorded} in the record", variable.name));
    }

    /// Has the device answer the queries.
    pub fn ask(&mut self, queries: Vec<Query>, moment: &Moment) -> Result<Vec<Contents>> {
        let (program, count) = (self.outline.program(), queries.len());
        let each = queries.iter().map(|query| match query {
            Query::Value(it) => (program.quote(it), program.size_of(&it.ty).unwrap_or(0)),
            Query::Memory(it, first, length) => {
                (format!("{}@{first}+{length}", program.quote(it)), *length)
            }
        });
        let (texts, sizes): (Vec<_>, Vec<_>) = each.unzip();
        let (key, room) = (
            format!("{:?} {texts:?}", moment.stop),
            sizes.iter().map(|it| it / 8 + 16).sum::<u64>(),
        );
        let mut build = match self.evaluations.iter().position(|it| it.0 == key) {
            Some(at) => self.evaluations.remove(at).1,
            None => self.build(Plan::Print(moment.stop, queries))?,
        };
        let request = Request {
            item: Some(moment.item),
            entries: 0..room + SPARE_ENTRIES,
            visit: moment.visit,
            ..Request::default()
        };
        let log = self.run(&mut build, &request).context("the run that evaluates it has failed")?;
        let visit = visits(&log.entries, &build.sites).pop();
        self.evaluations.push((key, build));
        if self.evaluations.len() > KEPT_BUILDS {
            self.session.release(self.evaluations.remove(0).1.kernel)?;
        }
        let visit = visit.context("this takes another run, and the two runs disagree: in that one the work-item does not come here")?;
        if let Some(state) = moment.state.filter(|it| it.frame().stop == moment.stop) {
            self.compare_with_record(&visit, state);
        }
        ensure!(visit.answers.len() == count, "it has no value to show");
        Ok(visit.answers.into_iter().map(|it| it.1.into()).collect())
    }

    fn address_of(&self, expression: &Expression) -> Option<(Expression, Range<u64>)> {
        let program = self.outline.program();
        let (object, bytes) = match Lvalue::of(program, expression) {
            Some(it) => (it.object, it.bytes.first()?.start..it.bytes.last()?.end),
            None => {
                (Some(expression).filter(|it| it.is_lvalue())?, 0..program.size_of(&expression.ty)?)
            }
        };
        Some((object.derived(Kind::AddressOf(object.clone().into()), object.ty.pointer()), bytes))
    }

    /// Refuses an element that lies outside its memory, whose value would be arbitrary.
    fn check_bounds(
        &self,
        expression: &Expression,
        pointer: Option<Pointer>,
        bytes: &Range<u64>,
    ) -> Result<()> {
        let may_be_foreign =
            matches!(expression.ty.space(), Some(AddressSpace::Constant | AddressSpace::Generic));
        let Some(why) = pointer.and_then(|it| self.beyond(it, bytes, may_be_foreign)) else {
            return Ok(());
        };
        bail!("`{}` is out of bounds: {why}", self.outline.program().quote(expression))
    }

    /// The value of each expression. They share one run.
    pub fn values(&mut self, all: &[Expression], moment: &Moment) -> Result<Vec<Result<Contents>>> {
        let recorded: Vec<_> = all.iter().map(|it| self.recorded(it, moment)).collect();
        // A variable to which the kernel makes no pointer is no object, so an address in it says nothing.
        let is_located =
            |it: &Expression| it.root().map_or(true, |id| self.outline.object_of(id).is_some());
        let address_of = |it: &Expression| {
            self.address_of(it).filter(|_| self.fixed_part(it).is_none() && is_located(it))
        };
        let addresses: Vec<_> = all.iter().map(address_of).collect();
        let mut queries = Vec::new();
        for ((expression, address), _) in
            all.iter().zip(&addresses).zip(&recorded).filter(|it| it.1.is_none())
        {
            queries.push(Query::Value(expression.clone()));
            queries.extend(address.iter().map(|it| Query::Value(it.0.clone())));
        }
        let mut answers =
            if queries.is_empty() { Vec::new() } else { self.ask(queries, moment)? }.into_iter();
        let each =
            all.iter().zip(addresses).zip(recorded).map(|((expression, address), recorded)| {
                let Some(value) = recorded else {
                    let value = answers.next().unwrap_or_default();
                    let check = |(_, bytes)| {
                        self.check_bounds(
                            expression,
                            answers.next().and_then(|it| it.pointer()),
                            &bytes,
                        )
                    };
                    return address.map_or(Ok(()), check).map(|()| value);
                };
                Ok(value)
            });
        Ok(each.collect())
    }

    pub fn value(&mut self, expression: &Expression, moment: &Moment) -> Result<Contents> {
        self.values(std::slice::from_ref(expression), moment)?.remove(0)
    }

    /// The bytes that an lvalue names. It has several spans if a swizzle leaves gaps.
    pub fn spans(&mut self, expression: &Expression, moment: &Moment) -> Result<Vec<Span>> {
        if let Some((id, parts)) = self.fixed_part(expression) {
            let span = |it: Range<usize>| Span {
                object: Object::Variable(id),
                bytes: it.start as i64..it.end as i64,
            };
            return Ok(parts.into_iter().map(span).collect());
        }
        let quoted = self.outline.program().quote(expression);
        let (address, bytes) = self
            .address_of(expression)
            .with_context(|| format!("`{quoted}` is no variable and no element of memory"))?;
        let span = self.value(&address, moment)?.pointer().and_then(|it| self.span_at(it, &bytes));
        Ok(vec![span.with_context(|| format!("`{quoted}` is in no variable and no argument"))?])
    }
}
