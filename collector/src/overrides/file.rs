//! Parses and checks a file of overrides.

use super::{Conditions, Override, ProgramChange};
use crate::selector::Selector;
use crate::text_file;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    r#override: Vec<toml::Spanned<Entry>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    kernel: String,
    when: Conditions,
    source: Option<PathBuf>,
    options: Option<String>,
    add_options: String,
    defines: BTreeMap<String, Value>,
    global_size: Option<Vec<u64>>,
    #[serde(deserialize_with = "local_size")]
    local_size: Option<Vec<u64>>,
    #[serde(deserialize_with = "by_index")]
    local_arguments: BTreeMap<usize, u64>,
}

pub(super) fn one_or_more<'a, D: Deserializer<'a>, T: DeserializeOwned>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    let value = Value::deserialize(input)?;
    let list = if value.is_array() { value } else { Value::Array(vec![value]) };
    list.try_into().map_err(|error| D::Error::custom(error.message()))
}

pub(super) fn local_size<'a, D: Deserializer<'a>>(input: D) -> Result<Option<Vec<u64>>, D::Error> {
    match Value::deserialize(input)? {
        Value::String(text) if text.eq_ignore_ascii_case("auto") => Ok(Some(Vec::new())),
        value => value
            .try_into()
            .map_err(|_| D::Error::custom("a local size is like [16, 16], or \"auto\"")),
    }
}

pub(super) fn by_index<'a, D: Deserializer<'a>, T: Deserialize<'a>>(
    input: D,
) -> Result<BTreeMap<usize, T>, D::Error> {
    let each = BTreeMap::<String, T>::deserialize(input)?.into_iter().map(|(key, value)| {
        let problem = || format!("{key:?} is not the index of an argument; they count from 0");
        Ok((key.parse().map_err(|_| D::Error::custom(problem()))?, value))
    });
    each.collect()
}

impl Entry {
    fn check_sizes(&self) -> Result<(), String> {
        let sizes =
            [&self.global_size, &self.local_size, &self.when.global_size, &self.when.local_size];
        let given: Vec<_> = sizes.into_iter().flatten().filter(|it| !it.is_empty()).collect();
        let has_zero = given.iter().any(|it| it.contains(&0) || it.len() > 3)
            || [&self.global_size, &self.when.global_size].contains(&&Some(Vec::new()));
        if has_zero || self.local_arguments.values().any(|&size| size == 0) {
            return Err("a size has one to three numbers, each from 1 up".into());
        }
        if given.iter().any(|it| it.len() != given[0].len()) {
            return Err("its sizes differ in their dimensions".into());
        }
        if self.global_size.is_some() && self.when.global_size.is_none() {
            return Err("global_size needs when.global_size, the size that it replaces".into());
        }
        Ok(())
    }

    /// `directory` is the file's.
    fn resolve(self, directory: &Path) -> Result<Override, String> {
        if self.kernel.trim().is_empty() {
            return Err("it has no `kernel`; give a name, or \"*\" for all".into());
        }
        let kernel: Selector = self.kernel.trim().parse()?;
        if kernel.ordinals.is_some() {
            return Err("`kernel` takes no launch's number; `when` chooses launches".into());
        }
        self.check_sizes()?;
        let mut defines = BTreeMap::new();
        for (name, value) in self.defines {
            let value = match value {
                Value::String(text) => text,
                Value::Integer(number) => number.to_string(),
                _ => return Err(format!("the value of {name} must be a string or an integer")),
            };
            ProgramChange::check_define(&name, &value)?;
            defines.insert(name, value);
        }
        if self.options.iter().chain([&self.add_options]).any(|it| it.contains('\0')) {
            return Err("its options hold a NUL character".into());
        }
        let source_file = self.source.map(|it| directory.join(it));
        let source = source_file.as_ref().map(|path| match text_file::read(path) {
            Ok(text) if text.trim_ascii().is_empty() => Err(format!("{path:?} is empty")),
            Ok(text) => Ok(text.into()),
            Err(error) => Err(format!("cannot read {path:?}: {error}")),
        });
        let (source, options, add_options) = (source.transpose()?, self.options, self.add_options);
        let entry = Override {
            kernel,
            when: self.when,
            source_file,
            program: ProgramChange { source, options, add_options, defines },
            global_size: self.global_size,
            local_size: self.local_size,
            local_arguments: self.local_arguments,
        };
        if entry.describe().is_empty() { Err("it changes nothing".into()) } else { Ok(entry) }
    }
}

/// The entries of a file, in order, with the sources that they name.
pub fn read(path: &Path) -> Result<Vec<Override>, String> {
    let read = || {
        let directory = std::path::absolute(path).map_err(|it| it.to_string())?.with_file_name("");
        let (file, bytes): (File, _) = text_file::read_toml(path)?;
        let each = file.r#override.into_iter().enumerate().map(|(index, entry)| {
            let line = text_file::line_at(&bytes, entry.span().start);
            let entry = entry.into_inner().resolve(&directory);
            entry.map_err(|problem| format!("override {}, at line {line}: {problem}", index + 1))
        });
        each.collect::<Result<_, String>>()
    };
    read().map_err(|problem| format!("overrides file {path:?}: {problem}"))
}
