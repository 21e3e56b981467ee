//! What the trace and the source tell of a captured launch that is to be tuned.

mod programs;
mod work_groups;

use crate::variant::Variant;
use anyhow::{Result, bail};
use collector::overrides::{Conditions, ProgramChange, defined_in_options};
use collector::preprocessor::{self, Place};
use kernel::syntax;
use model::Program;
use replay::numbers::element::Element;
use replay::program::recipe;
use replay::script::{Binding, Launch, Slice};
use replay::session::LaunchSession;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The position of the build options among a program's files. The source comes before, and the headers after.
const OPTIONS: u32 = 1;

/// An argument of unknown type is taken for an integer below this. As a float its bits would be subnormal.
const SMALL_INTEGER: u64 = 1 << 23;

pub struct Subject {
    pub slice: Slice,
    /// Whether the kernel's results may depend on the local size. False is certain.
    pub may_depend_on_groups: bool,
    /// The macros that have one value throughout the captured program.
    pub macros: Arc<BTreeMap<String, Macro>>,
}

pub struct Macro {
    pub body: String,
    /// The `FILE:LINE` of its `#define`. None if the options define it.
    pub location: Option<String>,
}

fn macros(tree: &syntax::Program, options: &[u8]) -> BTreeMap<String, Macro> {
    let (options, mut places) = (defined_in_options(options), BTreeMap::<_, Vec<_>>::new());
    tree.origins
        .macros
        .iter()
        .for_each(|(name, place)| places.entry(name).or_default().push(*place));
    let mut lines = BTreeMap::new();
    let each = places.into_iter().filter_map(|(name, places)| {
        let found = match places[..] {
            [Place { file: OPTIONS, .. }] => {
                Macro { body: options.get(&**name)?.clone(), location: None }
            }
            [place] => {
                let lines = lines.entry(place.file).or_insert_with(|| tree.lines(place.file));
                let line = lines
                    .get(place.line as usize - 1)
                    .filter(|it| !it.trim_end().ends_with('\\'))?;
                let (_, body) = ProgramChange::definitions(line.as_bytes(), name).pop()?;
                Macro { body, location: Some(tree.location(place)) }
            }
            _ => return None,
        };
        Some((name.to_string(), found))
    });
    each.collect()
}

/// Whether a name is one of a text's words.
fn mentions(text: &[u8], name: &str) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .any(|it| it == name.as_bytes())
}

impl Subject {
    /// The session's launch, with its program as the session's driver reads it.
    pub fn new(slice: Slice, session: &mut LaunchSession) -> Result<Self> {
        let (tree, options) =
            (session.syntax().ok(), session.program()?.options.as_deref().unwrap_or_default());
        Ok(Self {
            may_depend_on_groups: tree
                .as_ref()
                .is_none_or(|it| work_groups::may_matter(it, &slice.launch.name)),
            macros: Arc::new(tree.map(|it| macros(&it, options)).unwrap_or_default()),
            slice,
        })
    }

    /// Another launch of the same kernel and program.
    pub fn other(&self, slice: Slice) -> Result<Self> {
        slice.check()?;
        Ok(Self {
            slice,
            may_depend_on_groups: self.may_depend_on_groups,
            macros: self.macros.clone(),
        })
    }

    pub fn launch(&self) -> &Launch {
        &self.slice.launch
    }

    /// The whole program, which may be linked from several parts.
    pub fn program(&self) -> &Program {
        self.slice.program().expect("the slice has been checked")
    }

    /// The part of the program that has the kernel.
    pub fn part(&self) -> &Program {
        recipe::parts(self.program(), Some(&self.launch().name))[0]
    }

    /// The launch as it was captured.
    pub fn original(&self) -> Variant {
        Variant { sizes: self.launch().sizes.clone(), ..Variant::default() }
    }

    /// Whether a variant's source, its headers or its options have this name.
    pub fn mentions(&self, variant: &Variant, name: &str) -> Result<bool> {
        let part = programs::changed_part(self.program(), &self.launch().name, variant)?;
        let headers = part.headers.iter().flat_map(|it| &it.files).map(|(_, text)| &text[..]);
        let embedded = part.embedded.iter().filter_map(|(_, code)| code.source.as_deref());
        let options = defined_in_options(part.options.as_deref().unwrap_or_default());
        Ok(part
            .code
            .source
            .as_deref()
            .into_iter()
            .chain(headers)
            .chain(embedded)
            .any(|it| mentions(it, name))
            || options.iter().any(|(key, value)| key == name || mentions(value.as_bytes(), name)))
    }

    /// Fails if a variant's value of a macro would not reach the kernel.
    pub fn check_reaches(
        &self,
        variant: &Variant,
        name: &str,
        session: &mut LaunchSession,
    ) -> Result<()> {
        let part = programs::changed_part(self.program(), &self.launch().name, variant)?;
        let origins = session.ask_driver(&part, |build, files, macros, _| {
            Ok(preprocessor::run_for(build, files, macros, &[])?.map(|it| it.origins))
        });
        let Ok(Some(origins)) = origins else { return Ok(()) };
        match origins.macros.iter().rfind(|it| *it.0 == *name) {
            Some(&(_, Place { file, line })) if file > OPTIONS => bail!(
                "{}:{line} defines {name} whatever -D says; put #ifndef {name} around that line",
                origins.files[file as usize].path.display(),
            ),
            Some(_) => Ok(()),
            None => bail!("the source defines {name} only under an #if that does not hold"),
        }
    }

    /// The index, the name and the value of each argument that is an integer, or may be one.
    pub fn integer_arguments(&self) -> Vec<(usize, String, i64)> {
        let launch = self.launch();
        let each = launch.arguments.iter().enumerate().filter_map(|(index, argument)| {
            let value = Conditions::integer(argument.bytes()?)?;
            let declared =
                launch.kernel.parameters().get(index).and_then(|it| Element::parse(&it.ty));
            let is_integer =
                declared.map_or(value.unsigned_abs() < SMALL_INTEGER, |it| !it.is_float());
            is_integer.then(|| (index, launch.argument_name(index), value))
        });
        each.collect()
    }

    /// The index and the bytes of each `local` argument.
    pub fn local_arguments(&self) -> Vec<(usize, u64)> {
        let launch = self.launch();
        let each = launch.arguments.iter().enumerate().filter_map(|(index, argument)| {
            // A null buffer is set like 8 bytes of local memory.
            let is_local =
                || launch.kernel.parameters().get(index).is_some_and(|it| it.ty.contains("local "));
            match *argument {
                Binding::Size(size) if size != 8 || is_local() => Some((index, size)),
                _ => None,
            }
        });
        each.collect()
    }
}

/// The program that a variant of a launch runs.
pub fn program_of(slice: &Slice, variant: &Variant) -> Result<Program> {
    programs::changed(slice.program()?, &slice.launch.name, variant)
}
