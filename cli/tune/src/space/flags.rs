//! The flags that say which variants there are.

use anyhow::{Context, Result, bail, ensure};
use collector::overrides::ProgramChange;
use std::path::PathBuf;
use std::sync::Arc;

/// The most values of one macro.
const MAX_VALUES: usize = 10_000;

#[derive(Clone, Default, clap::Args)]
pub struct SpaceFlags {
    /// Try these values of a macro. 1..8 stands for the integers from 1 to 8
    #[arg(short = 'D', long = "define", value_name = "NAME=A,B,...")]
    pub defines: Vec<Define>,
    /// Try this local size, such as TS,TS/WPT or 16x16 or auto [default: many, if the kernel allows]
    #[arg(long, value_name = "EXPR")]
    pub local: Vec<String>,
    /// Give each variant this global size, such as global0,global1/WPT [default: the captured one]
    #[arg(long, value_name = "EXPR")]
    pub global: Option<String>,
    /// Try only the variants for which this holds, such as 'local0*local1 <= 256'
    #[arg(long = "where", value_name = "EXPR")]
    pub conditions: Vec<String>,
    /// Give a `local` argument so many bytes [default: the captured number, more for a larger work-group]
    #[arg(long, value_name = "NAME=EXPR")]
    pub local_arg: Vec<String>,
    /// Try this source in the place of the captured one
    #[arg(long, value_name = "FILE", value_parser = SourceFile::read)]
    pub source: Vec<SourceFile>,
    /// Try adding these build options
    #[arg(long, allow_hyphen_values = true)]
    pub options: Vec<String>,
    /// Also try the options that loosen arithmetic. The outputs must still be within the tolerance
    #[arg(long)]
    pub fast_math: bool,
}

/// A macro, with the values to try.
#[derive(Clone)]
pub struct Define {
    pub name: String,
    /// Integers are in ascending order.
    pub values: Vec<String>,
    /// The same, if all are integers.
    pub integers: Option<Vec<i64>>,
}

impl std::str::FromStr for Define {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, list) =
            text.split_once('=').context("give a macro's values, as in TILE=8,16,32")?;
        let (name, mut values) = (name.trim(), Vec::new());
        for item in list.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            let ends = item.split_once("..");
            match ends
                .and_then(|(first, last)| Some((first.parse::<i64>().ok()?, last.parse().ok()?)))
            {
                Some((first, last)) if first > last => bail!("{item} ends before it begins"),
                Some((first, last)) => {
                    values.extend((first..=last).take(MAX_VALUES + 1).map(|it| it.to_string()))
                }
                None => values.push(item.to_owned()),
            }
            ensure!(values.len() <= MAX_VALUES, "{name} has over {MAX_VALUES} values");
        }
        ensure!(!values.is_empty(), "{name} has no values");
        let mut seen = rustc_hash::FxHashSet::default();
        values.retain(|it| seen.insert(it.clone()));
        let check = |value: &String| ProgramChange::check_define(name, value);
        values.iter().try_for_each(check).map_err(anyhow::Error::msg)?;
        if values.iter().all(|it| integer(it).is_some()) {
            values.sort_by_key(|it| integer(it));
        }
        let integers = values.iter().map(|it| integer(it)).collect();
        Ok(Self { name: name.into(), values, integers })
    }
}

/// The value of a macro whose body is a decimal integer, such as `16`, `16u` or `(16)`.
pub fn integer(body: &str) -> Option<i64> {
    let digits = body.trim_matches(['(', ')', ' ']).trim_end_matches(['u', 'U', 'l', 'L']);
    digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with('0'))
}

#[derive(Clone)]
pub struct SourceFile {
    /// As the user named it.
    pub path: PathBuf,
    pub text: Arc<[u8]>,
}

impl SourceFile {
    fn read(path: &str) -> Result<Self> {
        let text = collector::text_file::read(path.as_ref())?;
        ensure!(!text.trim_ascii().is_empty(), "it is empty");
        Ok(Self { path: path.into(), text: text.into() })
    }
}

impl SpaceFlags {
    /// Refuses what is wrong whatever the kernel.
    pub fn check(&self) -> Result<()> {
        for (position, Define { name, .. }) in self.defines.iter().enumerate() {
            let is_repeated = self.defines[..position].iter().any(|it| it.name == *name);
            ensure!(!is_repeated, "-D {name} is given twice; list all its values in one");
        }
        Ok(())
    }

    /// The sets of options to add. The first is empty.
    pub fn option_sets(&self) -> Vec<String> {
        let loose: &[&str] = match self.fast_math {
            true => &["", "-cl-mad-enable", "-cl-denorms-are-zero", "-cl-fast-relaxed-math"],
            false => &[""],
        };
        let mut all = Vec::new();
        for own in [""].into_iter().chain(self.options.iter().map(|it| it.trim())) {
            for set in loose.iter().map(|it| format!("{own} {it}").trim().to_owned()) {
                all.extend((!all.contains(&set)).then_some(set));
            }
        }
        all
    }
}
