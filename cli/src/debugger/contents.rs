//! `print` and `save`: what is in a buffer, an image or an SVM allocation.

use super::channel::Channel;
use super::expression::Expression;
use super::save::SaveRequest;
use super::view::Scene;
use anyhow::{Context, Result, anyhow, bail, ensure};
use collector::api::Type;
use collector::control::{Contents, Link, MAX_READ, Request};
use collector::format::capture::{Region, Shape};
use model::{Argument, Object};
use output::listing::{self, Limits};
use replay::arrays::Layout;
use replay::numbers::element::Element;
use replay::script::Image;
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

pub fn image(region: &Region) -> Option<Image> {
    let Shape::Image { ty, format, sides } = region.shape else { return None };
    let pixel = region.size / sides.iter().product::<u64>().max(1);
    Some(Image { ty, format, sides, pixel, row_pitch: 0 })
}

/// Whether a word names what can be shown without a device: an object, an address, or a parameter of the
/// current kernel. A struct needs its type, unless the source is unknown.
pub fn is_readable(scene: &Scene, word: &str) -> bool {
    let state = scene.kernel().and_then(|kernel| scene.state.programs.kernel(kernel));
    let is_parameter = state.is_some_and(|state| {
        let has_source =
            state.kernel.program.as_ref().is_some_and(|it| it.why_no_source().is_none());
        let mut named =
            state.kernel.parameters().iter().enumerate().filter(|(_, it)| it.name == word);
        named.any(|(index, it)| {
            let is_struct = Element::parse(&it.ty).is_none()
                && matches!(state.arguments.get(index), Some(Argument::Bytes(_)));
            !(is_struct && has_source)
        })
    });
    is_parameter
        || word.parse::<Object>().is_ok()
        || word.parse::<usize>().is_ok()
        || word.starts_with("0x")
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
        let own = image(&region).map(|it| it.element()).or(self.element);
        let element = wanted.element.or(own).unwrap_or(Element::BYTES);
        let (first, count, stride) = (
            wanted.first.unwrap_or(0),
            wanted.count.unwrap_or(DEFAULT_COUNT),
            element.stride() as u64,
        );
        let all = region.size.saturating_sub(self.handle - region.handle) / stride;
        let total = format!("{} of {element}", units::counted(all, "element"));
        ensure!(first < all, "{} has only {total}", self.name);

        let bytes = self.read(first * stride, count.saturating_mul(stride))?.bytes;
        let values = bytes.chunks_exact(stride as usize).map(|it| element.show_value(it));
        let values: Vec<_> = values.collect();
        let per_line = (NUMBERS_PER_LINE / element.lanes[1]).max(1);
        let lines = (first..)
            .step_by(per_line)
            .zip(values.chunks(per_line))
            .map(|(index, line)| format!("  [{index}] {}\n", line.join(" ")));
        Ok(format!("{}{}: {total}\n{}", self.caveat(), self.name, lines.collect::<String>()))
    }

    /// Its description, and all of its bytes from its address on.
    pub fn read_all(&mut self) -> Result<Contents> {
        let mut all = self.read(0, MAX_READ)?;
        let mut latest = all.bytes.len() as u64;
        while latest == MAX_READ {
            let more = self.read(all.bytes.len() as u64, MAX_READ)?.bytes;
            all.bytes.extend_from_slice(&more);
            latest = more.len() as u64;
        }
        Ok(all)
    }

    /// `global_size` is that of the current launch, if there is one.
    pub fn save(mut self, request: &SaveRequest, global_size: &[u64]) -> Result<String> {
        let Contents { region, bytes } = self.read_all()?;
        let layout =
            Layout { element: self.element, shape: None, image: image(&region), global_size };
        Ok(self.caveat().to_owned() + &request.write(&self.name, bytes.into_vec(), layout)?)
    }
}
