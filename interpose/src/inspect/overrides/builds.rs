//! Identifies the application's programs, and builds them again with an entry's changes.

use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::private::{self, Owned, Part};
use crate::inspect::programs::Program;
use crate::memory;
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::handles::{cl_device_id, cl_program};
use collector::api::{Query, Role};
use collector::build_options::{self, Item};
use collector::overrides::{Fingerprint, Override, ProgramChange};
use collector::rewriting::{Code, Unit};
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

/// The code behind each binary that the application has taken, by the binary's digest.
pub type Origins = Locked<BTreeMap<[u8; 16], Code>>;

type Built = Result<Arc<Owned<cl_program>>, String>;

/// One of the application's programs, as it was built for one device.
pub struct Build {
    pub device_name: String,
    /// That of its source comes first, if that is known.
    pub fingerprints: Vec<Fingerprint>,
    code: Code,
    /// The private programs, each with its change.
    changed: Locked<Vec<(ProgramChange, Built)>>,
}

#[derive(Default)]
struct State {
    /// Those of the latest build.
    options: Vec<u8>,
    constants: BTreeMap<u32, Vec<u8>>,
    by_device: BTreeMap<cl_device_id, Arc<Build>>,
}

/// What is kept with each of the application's programs.
pub struct Builds {
    il: Option<Vec<u8>>,
    state: Locked<State>,
}

fn fingerprint(code: &Code) -> Option<Fingerprint> {
    match code {
        Code::Source(_, unit) => {
            let files = unit.headers.files.iter().map(|(_, text)| &text[..]);
            let inputs = files.chain(unit.embedded.iter().map(|[_, text]| &text[..]));
            Some(Fingerprint::of(&unit.source, &unit.options, inputs.collect()))
        }
        Code::Linked(_, options) => {
            let parts: Option<Vec<_>> = parts(code).into_iter().map(fingerprint).collect();
            Some(Fingerprint::of_link(parts?.into_iter(), options))
        }
        Code::Binaries(digests) => digests.first().map(of_binary),
        Code::Opaque(_) => None,
    }
}

fn of_binary(digest: &[u8; 16]) -> Fingerprint {
    Fingerprint((u128::from_le_bytes(*digest) >> 64) as u64)
}

/// What a program was compiled from, through any libraries.
fn parts(code: &Code) -> Vec<&Code> {
    if let Code::Linked(all, _) = code { all.iter().flat_map(parts).collect() } else { vec![code] }
}

impl Builds {
    /// `args` are those of the call that has created the program.
    pub fn new(args: Args) -> Self {
        let il = args
            .get(Role::Il)
            .zip(args.count(Role::Il))
            .and_then(|(at, size)| memory::bytes(at, size));
        Self { il, state: Locked::default() }
    }

    pub fn begin_build(&self, args: Args) {
        let options = args.non_null(Role::Options).and_then(memory::text).unwrap_or_default();
        self.state.with(|state| (state.options, state.by_device) = (options, BTreeMap::new()));
    }

    pub fn set_constant(&self, args: Args) -> Option<()> {
        let id = args.get(Role::Index)? as u32;
        let value = memory::bytes(args.get(Role::Value)?, args.count(Role::Value)?)?;
        self.state
            .with(|state| state.constants.insert(id, [&id.to_le_bytes(), &value[..]].concat()));
        Some(())
    }
}

/// Has the compiler find the application's headers although the working directory may have changed, and those
/// that lie beside an entry's source.
fn with_directories(options: &[u8], unit: &Unit, entry: Option<&Override>) -> Vec<u8> {
    let beside = entry
        .and_then(|it| it.source_file.as_ref()?.parent())
        .map(|it| it.as_os_str().as_bytes().to_vec());
    let relative = build_options::parse(options).into_iter().filter_map(|item| match item {
        Item::Directory(it) if !it.starts_with(b"/") => Some(it),
        _ => None,
    });
    let relative = relative.chain([b".".into()]).filter(|_| !unit.headers.files.is_empty());
    let absolute = relative.map(|it| [&unit.headers.directory[..], b"/", &it].concat());
    absolute.chain(beside).fold(options.to_vec(), |all, directory| {
        let quote: &[u8] = if directory.contains(&b' ') { b"\"" } else { b"" };
        [&all[..], b" -I ", quote, &directory, quote].concat()
    })
}

impl Build {
    pub fn of(
        driver: &Driver,
        program: &Program<Builds>,
        device: cl_device_id,
        origins: &Origins,
    ) -> Arc<Self> {
        let Builds { il, state } = &program.own;
        if let Some(known) = state.with(|state| state.by_device.get(&device).cloned()) {
            return known;
        }
        let (mut code, mut binaries) = (program.code(Some(device)), Vec::new());
        if let Code::Binaries(digests) = &code {
            binaries.extend(digests.iter().map(of_binary));
            code = origins.with(|all| all.get(digests.first()?).cloned()).unwrap_or(code);
        }
        let of_il = |il| {
            state.with(|it| {
                Fingerprint::of(il, &it.options, it.constants.values().map(Vec::as_slice).collect())
            })
        };
        let fingerprints = il
            .as_deref()
            .map(of_il)
            .or_else(|| fingerprint(&code))
            .into_iter()
            .chain(binaries)
            .collect();
        let device_name = driver.info_text(Query::Device(device), CL_DEVICE_NAME);
        let build = Arc::new(Self { device_name, fingerprints, code, changed: Locked::default() });
        state.with(|state| state.by_device.entry(device).or_insert(build).clone())
    }

    /// The parts to compile, of which that with the kernel has the entry's changes.
    fn changed_parts(
        &self,
        program: &Program<Builds>,
        entry: &Override,
        kernel: &str,
    ) -> Result<Vec<Part>, String> {
        let source_of =
            |code: &Code| if let Code::Source(_, unit) = code { Some(unit.clone()) } else { None };
        let units =
            match parts(&self.code).into_iter().map(source_of).collect::<Option<Vec<_>>>() {
                Some(units) => units,
                None if entry.program.source.is_some() => {
                    let options = program.own.state.with(|it| it.options.clone()).into();
                    vec![Arc::new(Unit { options, ..Unit::default() })]
                }
                None => return Err(
                    "the application gave no source for its program, so the entry needs a `source`"
                        .into(),
                ),
            };
        let has_kernel = |unit: &Arc<Unit>| {
            let mut words =
                unit.source.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
            units.len() == 1 || words.any(|it| it == kernel.as_bytes())
        };
        if units.iter().filter(|it| has_kernel(it)).count() != 1 {
            return Err("it is not clear which part of its linked program has the kernel".into());
        }
        let each = units.iter().map(|unit| {
            let entry = Some(entry).filter(|_| has_kernel(unit));
            let unchanged = || (unit.source.to_vec(), unit.options.to_vec());
            let (source, options) =
                entry.map_or_else(unchanged, |it| it.program.apply(&unit.source, &unit.options));
            Part {
                source,
                options: with_directories(&options, unit, entry),
                headers: unit.embedded.clone(),
            }
        });
        Ok(each.collect())
    }

    /// The program with an entry's changes. It is built once, whether that succeeds or not.
    pub fn changed(
        &self,
        driver: &Driver,
        (program, device): (&Program<Builds>, cl_device_id),
        entry: &Override,
        kernel: &str,
    ) -> Built {
        let known =
            self.changed.with(|all| Some(all.iter().find(|it| it.0 == entry.program)?.1.clone()));
        known.unwrap_or_else(|| {
            let target = (program.context, device);
            let built = self.changed_parts(program, entry, kernel).and_then(|parts| {
                let built = match (&self.code, &parts[..]) {
                    (Code::Linked(_, options), _) => private::link(driver, target, &parts, options),
                    (_, parts) => {
                        private::build(driver, target, &parts[0].source, &parts[0].options)
                    }
                };
                built.map(Arc::new).map_err(|log| {
                    format!("its program does not build: {}", private::first_error(&log))
                })
            });
            self.changed.with(|all| all.push((entry.program.clone(), built.clone())));
            built
        })
    }
}
