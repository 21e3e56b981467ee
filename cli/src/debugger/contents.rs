//! `print` and `save`: what is in a buffer, an image or an SVM allocation.

use super::channel::Channel;
use super::expression::Expression;
use super::view::Scene;
use anyhow::{Context, Result, anyhow, bail, ensure};
use collector::api::Type;
use collector::control::{Contents, Link, MAX_READ, Request};
use collector::format::capture::Shape;
use model::{Argument, Object};
use output::listing::{self, Limits};
use replay::numbers::element::Element;
use std::io::Write;
use std::path::Path;
use terminal::units;

/// How many values are shown unless the user gives a count.
pub const DEFAULT_COUNT: u64 = 32;
const NUMBERS_PER_LINE: usize = 8;

pub struct Memory<'a> {
    channel: &'a Channel,
    link: &'a mut Link,
    name: String,
    handle: u64,
    queue: u64,
    /// What the kernel's parameter says that it holds.
    element: Option<Element>,
    /// The read on the application's queue did not finish, so it was repeated without that queue.
    bypassed_queue: bool,
}

/// Prints a by-value or local parameter of the current kernel. `word` is its name or its index.
pub fn value(scene: &Scene, word: &str) -> Option<String> {
    let state = scene.state.programs.kernel(scene.kernel()?)?;
    let index =
        state.kernel.parameters().iter().position(|it| it.name == word).or(word.parse().ok())?;
    matches!(state.arguments.get(index)?, Argument::Bytes(_) | Argument::Local(_)).then_some(())?;
    let (_, value) = state.kernel.describe(&state.arguments).nth(index)?;
    Some(format!("{word} = {}\n", listing::shown(&value, Limits::FULL)))
}

impl<'a> Memory<'a> {
    /// `word` is an object, an address, or a parameter of the current kernel by name or number.
    pub fn find(
        scene: &Scene,
        channel: &'a Channel,
        link: &'a mut Link,
        word: &str,
    ) -> Result<Self> {
        let state = scene.kernel().and_then(|kernel| scene.state.programs.kernel(kernel));
        let (parameters, arguments) =
            state.map_or((&[][..], &[][..]), |it| (it.kernel.parameters(), &it.arguments[..]));
        let index = parameters.iter().position(|it| it.name == word).or_else(|| word.parse().ok());
        let address =
            || u64::from_str_radix(word.strip_prefix("0x")?, 16).ok().map(Argument::Pointer);
        let named = word
            .parse()
            .ok()
            .map(Argument::Object)
            .or_else(address)
            .or_else(|| arguments.get(index?).cloned());
        let (handle, context, name) = match named {
            Some(Argument::Object(object)) if matches!(object.kind, Type::Buffer | Type::Image) => {
                let entry = scene.state.ledger.get(object).filter(|entry| entry.references > 0);
                let entry =
                    entry.with_context(|| format!("the application does not hold {object}"))?;
                let context = entry.context.map(|(context, _)| context);
                (scene.call.handle_of(object), context, object.to_string())
            }
            Some(Argument::Pointer(address)) => (
                Some(address),
                scene.state.memory.allocation(address).and_then(|it| it.context),
                format!("{address:#x}"),
            ),
            Some(_) if index.is_some() => bail!("{word} is no memory; `kernel` shows its value"),
            _ => bail!(
                "{word} is no buffer, image, SVM address or parameter; `objects` and `kernel` list them"
            ),
        };
        let is_it = |argument: &Argument| matches!(argument, Argument::Object(it) if name.parse::<Object>() == Ok(*it));
        let parameter = index
            .or_else(|| arguments.iter().position(is_it))
            .and_then(|index| parameters.get(index));
        let queue =
            scene.queue_in(context).and_then(|queue| scene.call.handle_of(queue)).unwrap_or(0);
        let element = parameter.and_then(|it| Element::parse(&it.ty));
        let handle = handle.context("its handle is unknown")?;
        Ok(Self { channel, link, name, handle, queue, element, bypassed_queue: false })
    }

    fn read(&mut self, first: u64, most: u64) -> Result<Contents> {
        let request =
            Request::Read { handle: self.handle, queue: self.queue, range: [first, most] };
        match self.channel.ask(self.link, &request)? {
            Err(_) if self.queue != 0 => {
                (self.queue, self.bypassed_queue) = (0, true);
                self.read(first, most)
            }
            answer => answer.map_err(|problem| anyhow!("cannot read {}: {problem}", self.name)),
        }
    }

    fn caveat(&self) -> &'static str {
        if self.bypassed_queue {
            "Commands that were enqueued before this have not run yet.\n"
        } else {
            ""
        }
    }

    pub fn print(mut self, wanted: &Expression) -> Result<String> {
        let region = self.read(0, 0)?.region;
        let element = match region.shape {
            Shape::Image { format, sides, .. } => {
                Element::of_image(format[1], region.size / sides.iter().product::<u64>().max(1))
            }
            _ => self.element.unwrap_or(Element::BYTES),
        };
        let element = wanted.element.unwrap_or(element);
        let (first, count, stride) = (
            wanted.first.unwrap_or(0),
            wanted.count.unwrap_or(DEFAULT_COUNT),
            element.stride() as u64,
        );
        let all = region.size.saturating_sub(self.handle - region.handle) / stride;
        let total = format!("{} of {element}", units::counted(all, "element"));
        ensure!(first < all, "{} has only {total}", self.name);

        let bytes = self.read(first * stride, count.saturating_mul(stride))?.bytes;
        let show = |value: &[u8]| {
            let lanes: Vec<_> = value
                .chunks(element.size)
                .take(element.lanes[0])
                .map(|lane| element.show(element.read(lane)))
                .collect();
            if let [only] = &lanes[..] { only.clone() } else { format!("({})", lanes.join(", ")) }
        };
        let values: Vec<_> = bytes.chunks_exact(stride as usize).map(show).collect();
        let per_line = (NUMBERS_PER_LINE / element.lanes[1]).max(1);
        let lines = (first..)
            .step_by(per_line)
            .zip(values.chunks(per_line))
            .map(|(index, line)| format!("  [{index}] {}\n", line.join(" ")));
        Ok(format!("{}{}: {total}\n{}", self.caveat(), self.name, lines.collect::<String>()))
    }

    /// An existing file is replaced only by a complete one.
    pub fn save(mut self, path: &Path) -> Result<String> {
        let cannot = || format!("cannot write {path:?}");
        let destination =
            output::export::destination::Destination::open(path).with_context(cannot)?;
        let (mut file, mut written) = (destination.writer().with_context(cannot)?, 0);
        loop {
            let bytes = self.read(written, MAX_READ)?.bytes;
            file.write_all(&bytes).with_context(cannot)?;
            written += bytes.len() as u64;
            if (bytes.len() as u64) < MAX_READ {
                break;
            }
        }
        file.flush().with_context(cannot)?;
        destination.commit().with_context(cannot)?;
        let size = units::exact_bytes(written);
        Ok(format!("{}Wrote {size} of {} to {path:?}.", self.caveat(), self.name))
    }
}
