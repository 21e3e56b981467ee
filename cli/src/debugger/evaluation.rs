//! `print` of an expression at the host's prompt. The current kernel's device evaluates it at the kernel's
//! start, with the arguments as they are set and with copies of their memory.

use super::channel::Channel;
use super::contents::{self, Memory};
use super::stepper;
use super::view::Scene;
use anyhow::{Context, Result, bail, ensure};
use collector::api::constants::*;
use collector::api::{Placement, Type};
use collector::control::{Contents, Link};
use machine::choice::Device;
use model::{Argument, Object};
use replay::debug::{Debuggee, Moment};
use replay::script::{self, Binding, Circumstances, Data, Launch, Region, Script, Slice, Store};

/// Whether an expression may use a parameter. Any name that is neither a field nor a function may be a macro.
fn may_use(text: &str, parameters: &[&str], index: usize) -> bool {
    static NAME: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        regex_lite::Regex::new(r"(\.|->)?\b([A-Za-z_]\w*)").expect("it is valid")
    });
    let mut names =
        NAME.captures_iter(text).filter(|it| it.get(1).is_none()).filter_map(|it| it.get(2));
    names.any(|name| {
        parameters.iter().position(|it| *it == name.as_str()).is_none_or(|it| it == index)
    })
}

/// A launch of one work-group of the current kernel.
fn slice(scene: &Scene, channel: &Channel, link: &mut Link, text: &str) -> Result<Slice> {
    let state = scene.kernel().and_then(|it| scene.state.programs.kernel(it));
    let state = state.context(
        "an expression needs a kernel's parameters and macros, and no call has had a kernel yet",
    )?;
    let names: Vec<_> = state.kernel.parameters().iter().map(|it| &it.name[..]).collect();
    let (mut source, mut arguments, mut contents) = (Script::default(), Vec::new(), Vec::new());
    for index in 0..names.len().max(state.arguments.len()) {
        let own = |kind| Object { kind, number: index as u64 + 1 };
        arguments.push(match state.arguments.get(index).cloned().unwrap_or_default() {
            Argument::Unset => {
                bail!("argument {index} of kernel `{}` is not set yet", state.kernel.label())
            }
            Argument::Bytes(bytes) => Binding::Bytes(bytes),
            Argument::Local(size) => Binding::Size(size),
            Argument::Pointer(0) => Binding::Size(size_of::<usize>() as u64),
            Argument::Object(object) if object.kind == Type::Sampler => {
                let is_named = names.get(index).is_some_and(|name| {
                    text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == *name)
                });
                ensure!(!is_named, "a sampler can be used only in the kernel; `step` enters it");
                source.samplers.insert(object, [0, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST]);
                Binding::Object(object)
            }
            Argument::Object(Object { kind: Type::Buffer, .. }) | Argument::Pointer(_)
                if !may_use(text, &names, index) =>
            {
                Binding::Size(size_of::<usize>() as u64)
            }
            argument => {
                let Contents { region, bytes } =
                    Memory::find(scene, channel, link, &index.to_string())?.read_all()?;
                let memory = script::Memory {
                    size: bytes.len() as u64,
                    image: contents::image(&region),
                    ..Default::default()
                };
                let (name, memory, binding) = match argument {
                    Argument::Pointer(recorded) => {
                        let memory =
                            script::Memory { recorded, placement: Some(Placement::Svm), ..memory };
                        (own(Type::Allocation), memory, Binding::Pointer(own(Type::Allocation), 0))
                    }
                    _ => {
                        let name =
                            own(if memory.image.is_some() { Type::Image } else { Type::Buffer });
                        (name, memory, Binding::Object(name))
                    }
                };
                source.memories.insert(name, memory);
                contents.push((name, Data::own(bytes.into_vec())));
                binding
            }
        });
    }
    let required = state.kernel.resources.values().find_map(|it| it.required_group);
    let size = required.map_or(vec![1], Vec::from);
    let launch = Launch {
        object: Object { kind: Type::Kernel, number: 1 },
        name: state.kernel.name.clone().context("the kernel's name is unknown")?,
        kernel: state.kernel.clone(),
        ordinal: 0,
        arguments: arguments.into(),
        hints: Default::default(),
        sizes: [Vec::new(), size.clone(), size],
    };
    let regions = contents.into_iter().map(|(name, data)| Region {
        contents: [data.clone(), data],
        ..Region::new(name, None, &launch)
    });
    let regions = regions.collect();
    source.device = scene.device();
    Ok(Slice::new(&source, launch, regions, Circumstances::default()))
}

pub fn print(
    scene: &Scene,
    channel: &Channel,
    link: &mut Link,
    device: &Device,
    text: &str,
) -> Result<String> {
    let mut debuggee = Debuggee::open(
        &slice(scene, channel, link, text)?,
        &mut Store::default(),
        device,
        stepper::HOST,
    )?;
    let moment = Moment { item: 0, stop: debuggee.outline.start(), visit: 1, state: None };
    Ok(stepper::print(&mut debuggee, &moment, text)?.join("\n"))
}
