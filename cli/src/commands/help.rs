//! The text of `cltrace --help`, which lists the commands under the questions that they answer.

use std::fmt::Write;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Record a run", &["run", "top", "pause", "resume", "lib-path"]),
    ("Why is it slow?", &["explain", "summary", "report", "diff"]),
    ("Why is this kernel slow?", &["profile", "tune"]),
    ("Where is the fault, the overrun or the NaN?", &["check", "sanitize", "debug", "replay"]),
    ("Why do two drivers differ?", &["bisect", "reproduce"]),
    ("Take the data elsewhere", &["dump", "convert", "extract", "recover"]),
    ("Set up", &["info", "doctor", "completions", "man", "help"]),
];

/// A command with its subcommands in groups, for which clap has no setting.
pub fn grouped(command: clap::Command) -> clap::Command {
    let mut built = command.clone();
    built.build();
    let (heading, literal) = (*built.get_styles().get_header(), *built.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        _ = writeln!(template, "\n{heading}{title}{heading:#}");
        for subcommand in names.iter().filter_map(|name| built.find_subcommand(name)) {
            let (name, about) =
                (subcommand.get_name(), subcommand.get_about().cloned().unwrap_or_default());
            _ = writeln!(template, "  {literal}{name:11}{literal:#}  {about}");
        }
    }
    _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_one_group_and_fits_a_line() {
        let mut command = crate::commands::Cli::command();
        command.build();
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
        let mut names: Vec<_> = shown
            .inspect(|it| assert!(it.get_about().unwrap().to_string().len() <= 85, "{it}"))
            .map(|it| it.get_name())
            .collect();
        let mut grouped: Vec<_> = super::GROUPS.iter().flat_map(|it| it.1).copied().collect();
        names.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(names, grouped);
    }
}
