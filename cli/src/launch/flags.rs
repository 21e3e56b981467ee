//! The flags of `run` that come from the table of recording options.

use clap::{Arg, ArgMatches, Command, value_parser};
use collector::options::{SETTINGS, SWITCH, Settings};
use std::ffi::OsString;

/// The recording options that were given as flags.
#[derive(Default)]
pub struct SettingFlags(pub Settings);

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().map(|setting| {
            let flag = Arg::new(setting.name)
                .long(setting.name)
                .short(setting.short)
                .value_name(setting.value)
                .value_parser(value_parser!(OsString))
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
