//! `print`, `save` and the dumps of memory, in a kernel.

use super::{KernelPrompt, split_word};
use crate::debugger::contents::DEFAULT_COUNT;
use crate::debugger::expression::{self, Expression as Wanted};
use crate::debugger::save::SaveRequest;
use anyhow::{Context, Result, bail, ensure};
use kernel::record::{Object, Query, Usage};
use kernel::syntax::{AddressSpace, Expression, ExpressionKind, Storage, Type};
use replay::arrays::Layout;
use replay::debug::{Contents, Debuggee, Moment, element_of};
use terminal::units;

/// The most elements that one range prints.
const MAX_PRINTED: u64 = 1 << 16;

const DUMPED_BYTES: u64 = 256;
const BYTES_PER_LINE: usize = 16;

/// How many bytes there are from a pointer or an array to the end of its memory, if that is known.
fn room(debuggee: &mut Debuggee, moment: &Moment, base: &Expression) -> Result<Option<u64>> {
    if base.ty.is_array() {
        return Ok(debuggee.outline.program().size_of(&base.ty));
    }
    if let ExpressionKind::AddressOf(whole) = &base.kind
        && let ExpressionKind::Variable(_) = whole.kind
    {
        return Ok(debuggee.outline.program().size_of(&whole.ty));
    }
    let pointer = debuggee.value(base, moment)?.pointer().context("the pointer has no value")?;
    ensure!(pointer != Default::default(), "the pointer is null");
    let object = pointer.object.and_then(|it| debuggee.outline.object(it));
    Ok(object.map(|it| debuggee.size_of(it).saturating_add_signed(pointer.offset.saturating_neg())))
}

fn read(
    debuggee: &mut Debuggee,
    moment: &Moment,
    base: &Expression,
    first: u64,
    length: u64,
) -> Result<Contents> {
    Ok(debuggee
        .ask(vec![Query::Memory(base.clone(), first.try_into()?, length)], moment)?
        .remove(0))
}

fn elements(
    debuggee: &mut Debuggee,
    moment: &Moment,
    wanted: &Wanted,
    base: &Expression,
) -> Result<Vec<String>> {
    let (name, given) =
        (wanted.name, wanted.element.and_then(|it| Type::numbers_named(&it.to_string())));
    let own = base.ty.pointee().with_context(|| format!("{name} is no pointer and no array"))?;
    let ty = given.as_ref().unwrap_or(own);
    let stride = debuggee.outline.program().size_of(ty).filter(|&it| it > 0);
    let stride = stride.with_context(|| {
        format!("the type of its elements is unknown; give one, as in `print {name} float`")
    })?;
    let (first, length) = (
        wanted.first.unwrap_or(0),
        room(debuggee, moment, base)?.map_or(u64::MAX, |it| it) / stride,
    );
    ensure!(first < length, "{name} has only {}", units::counted(length, "element"));
    let count = wanted.count.unwrap_or(DEFAULT_COUNT).min(MAX_PRINTED).min(length - first);
    ensure!(count > 0, "the range is empty");
    let all = read(debuggee, moment, base, first * stride, count * stride)?;
    let each = (0..count).filter_map(|at| {
        let part = all.part((at * stride) as usize..((at + 1) * stride) as usize)?;
        Some(format!("{name}[{}] = {}", first + at, debuggee.show(ty, &part)))
    });
    Ok(each.collect())
}

/// Whether it is a parameter of the kernel that leads to memory with elements to show.
fn is_buffer(debuggee: &Debuggee, expression: &Expression) -> bool {
    let (ExpressionKind::Variable(id), outline) = (&expression.kind, &debuggee.outline) else {
        return false;
    };
    let Storage::Parameter(index) = outline.program()[*id].storage else { return false };
    outline.program()[outline.kernel].parameters.contains(id)
        && debuggee.size_of(Object::Argument(index as usize)) > 0
        && expression.ty.pointee().and_then(|it| outline.program().size_of(it)).is_some()
}

/// A text is one expression if it can be read so, and else a list of words as the host's prompt takes them.
fn parse<'a>(
    debuggee: &mut Debuggee,
    moment: &Moment,
    text: &'a str,
) -> Result<Vec<(Wanted<'a>, Expression)>> {
    let mut read = |wanted: Wanted<'a>| {
        debuggee.expression(wanted.name, moment.stop, Usage::Print).map(|it| (wanted, it))
    };
    let error = match Wanted::of_text(text).and_then(&mut read) {
        Ok(whole) => return Ok(vec![whole]),
        Err(error) => error,
    };
    let words: Vec<_> = text.split_whitespace().collect();
    let begins_operand = |word: &&str| {
        word.starts_with(|it: char| it.is_alphanumeric() || it == '_' || it == '*') && *word != "*"
    };
    if words.len() == 1 || !words.iter().all(begins_operand) || text.contains('(') {
        return Err(error);
    }
    Wanted::list_with(&words, Wanted::of_text)?.into_iter().map(read).collect()
}

/// `text` has expressions with commas between them.
pub fn print(debuggee: &mut Debuggee, moment: &Moment, text: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for piece in expression::split_at_commas(text) {
        all.extend(parse(debuggee, moment, piece)?);
    }
    let plain: Vec<_> = all.iter().filter(|it| !it.0.is_range()).map(|it| it.1.clone()).collect();
    let (mut values, mut lines) = (debuggee.values(&plain, moment)?.into_iter(), Vec::new());
    for (wanted, expression) in &all {
        let mut show = || {
            if let Some(value) = (!wanted.is_range()).then(|| values.next()).flatten() {
                lines.push(format!("{} = {}", wanted.name, debuggee.show(&expression.ty, &value?)));
            }
            if wanted.is_range() || is_buffer(debuggee, expression) {
                lines.extend(elements(debuggee, moment, wanted, expression)?);
            }
            anyhow::Ok(())
        };
        if let Err(error) = show() {
            lines.push(format!("error: {error:#}"));
        }
    }
    Ok(lines)
}

impl KernelPrompt<'_> {
    /// The launch's memory is saved as the launch leaves it, and an array as it is at this moment.
    pub fn save(&mut self, operands: &str) -> Result<()> {
        let words = shell_words::split(operands)?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let [name, file, ref layout @ ..] = words[..] else {
            bail!("usage: save MEMORY FILE [TYPE] [SHAPE]")
        };
        let (request, slice) = (SaveRequest::parse(file, layout)?, self.debuggee.slice().clone());
        let (outline, program) = (&self.debuggee.outline, self.debuggee.outline.program());
        let argument =
            program[outline.kernel].parameters.iter().position(|&it| *program[it].name == *name);
        let of_argument = argument
            .and_then(|it| self.debuggee.region_of(it))
            .map(|(index, _, offset)| (index, offset));
        let named = || Some((slice.regions.iter().position(|it| name.parse() == Ok(it.name))?, 0));
        let text = if let Some((index, offset)) = of_argument.or_else(named) {
            let (region, element) = (&slice.regions[index], slice.elements(&[])[index]);
            let bytes = self.debuggee.plain_outputs()?[index]
                .get(offset as usize..)
                .unwrap_or_default()
                .to_vec();
            let layout = Layout {
                element,
                shape: None,
                image: slice.memory(region).image,
                global_size: &slice.launch.sizes[1],
            };
            format!(
                "{} is saved as the launch leaves it.\n{}",
                region.title,
                request.write(&region.title, bytes, layout)?
            )
        } else {
            let base = self.expression(name)?;
            let element = base
                .ty
                .pointee()
                .with_context(|| format!("{name} is no pointer and no array"))?
                .innermost();
            let dimensions =
                std::iter::successors(Some(&base.ty), |it| it.pointee().filter(|it| it.is_array()));
            let lengths = dimensions.filter_map(|it| {
                if let kernel::syntax::TypeKind::Array(_, length) = it.kind { length } else { None }
            });
            let sides: Vec<_> = lengths.collect::<Vec<_>>().into_iter().rev().take(3).collect();
            let (debuggee, moment) = self.moment();
            let length = room(debuggee, &moment, &base)?
                .filter(|&it| it > 0)
                .context("the size of that memory is unknown")?;
            let bytes = read(debuggee, &moment, &base, 0, length)?.bytes;
            request.write(
                name,
                bytes,
                Layout {
                    element: element_of(element),
                    shape: None,
                    image: None,
                    global_size: &sides,
                },
            )?
        };
        self.say(&text);
        Ok(())
    }

    /// `gmem`, `lmem` and `pmem`. Without operands they show the start of each visible object of their space.
    pub fn dump(&mut self, command: &str, operands: &str) -> Result<()> {
        let space = match command {
            "gmem" => AddressSpace::Global,
            "lmem" => AddressSpace::Local,
            _ => AddressSpace::Private,
        };
        let ((address, size), (debuggee, moment)) = (split_word(operands), self.moment());
        let size = if size.is_empty() {
            DUMPED_BYTES
        } else {
            size.parse().with_context(|| format!("{size:?} is no size"))?
        };
        let program = debuggee.outline.program();
        let visible = debuggee.outline.visible(moment.stop).into_iter().map(|it| &program[it]);
        let names = visible.filter_map(|it| match it.ty.pointee().and_then(Type::space) {
            Some(own) if own == space => Some(it.name.to_string()),
            _ => (it.ty.space() == Some(space) && program.size_of(&it.ty).is_some())
                .then(|| format!("&{}", it.name)),
        });
        let (names, mut lines): (Vec<_>, _) =
            (if address.is_empty() { names.collect() } else { vec![address.into()] }, Vec::new());
        for name in names {
            let mut base = debuggee.expression(&name, moment.stop, Usage::Print)?;
            if base.ty.pointee().is_none() {
                base = debuggee.expression(
                    &format!("({} uchar *)({name})", space.name()),
                    moment.stop,
                    Usage::Print,
                )?;
            }
            let length =
                size.min(room(debuggee, &moment, &base)?.unwrap_or(size)).clamp(1, MAX_PRINTED);
            let bytes = read(debuggee, &moment, &base, 0, length)?.bytes;
            lines.push(format!("{name}:"));
            lines.extend((0..).step_by(BYTES_PER_LINE).zip(bytes.chunks(BYTES_PER_LINE)).map(
                |(at, row): (u64, _)| {
                    format!(
                        "  {at:04x}:{}",
                        row.iter().map(|it| format!(" {it:02X}")).collect::<String>()
                    )
                },
            ));
        }
        self.say(&if lines.is_empty() {
            format!("No {} memory is visible here.", space.name())
        } else {
            lines.join("\n")
        });
        Ok(())
    }
}
