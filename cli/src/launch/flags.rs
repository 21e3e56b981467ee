//! The flags of `run` that come from the table of recording options.

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, ArgMatches, Command};
use collector::options::{SETTINGS, SWITCH, Settings};
use std::ffi::{OsStr, OsString};

/// The recording options that were given as flags.
#[derive(Default)]
pub struct SettingFlags(pub Settings);

/// Offers values to a shell's completion, and takes any. They are checked with those of variables
/// and of the configuration file.
#[derive(Clone)]
struct CompletionHints(&'static [&'static str]);

impl TypedValueParser for CompletionHints {
    type Value = OsString;

    fn parse_ref(
        &self,
        _: &Command,
        _: Option<&Arg>,
        value: &OsStr,
    ) -> Result<OsString, clap::Error> {
        Ok(value.into())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let values = self.0.iter().map(|value| PossibleValue::new(*value));
        (!self.0.is_empty()).then(|| Box::new(values) as _)
    }
}

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().map(|setting| {
            let flag = Arg::new(setting.name)
                .long(setting.name)
                .short(setting.short)
                .value_name(setting.value)
                .value_parser(CompletionHints(setting.choices))
                .hide_possible_values(true)
                .help(format!("{} [env: {}]", setting.help, setting.variable()));
            match setting.choices {
                SWITCH => flag.num_args(0..=1).require_equals(true).default_missing_value("on"),
                _ => flag,
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for setting in SETTINGS {
            if let Some(value) = matches.get_one::<OsString>(setting.name) {
                self.0.set(setting, value.clone());
            }
        }
        Ok(())
    }
}
