//! The commands of the two prompts: each one's usage, its short form, and what it does.

pub type Entry = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
pub const AT_A_CALL: &[Entry] = &[
    ("continue", "c", "run to the next breakpoint"),
    ("next", "n", "run to the next OpenCL call"),
    ("step", "s", "at a launch: enter the kernel, with its real inputs"),
    ("break [WHAT]", "b", "stop at a function or glob, kernel:NAME[:N] or error; alone, list the breakpoints"),
    ("delete [NUMBER...]", "d", "remove these breakpoints, or all"),
    ("backtrace", "bt", "show how the application came here"),
    ("call", "args", "show this call's arguments, whole"),
    ("objects [KIND]", "o", "list the objects that the application holds"),
    ("kernel [KERNEL]", "k", "show a kernel's arguments"),
    ("print NAME [TYPE] [FIRST [COUNT]]", "p", "show a parameter, buffer#N, image#N or an address; also NAME[3] and NAME[3:8]"),
    ("save MEMORY FILE", "", "write all of its bytes to a file"),
    ("check", "", "explain the errors so far"),
    ("gdb [ARGUMENT...]", "", "hand the process to gdb; unless gdb lets it run, it is still stopped afterwards"),
    ("detach", "", "let the application run to its end"),
    ("quit", "q", "kill the application"),
    ("help [COMMAND]", "h", "show this"),
];

#[rustfmt::skip]
pub const IN_KERNEL: &[Entry] = &[
    ("break [[FILE:]LINE]", "b", "stop at a line, in every work-item"),
    ("delete [NUMBER]", "d", "remove a breakpoint, or all"),
    ("continue", "c", "run to the next breakpoint or fault; Ctrl-C interrupts"),
    ("step", "s", "run this work-item to its next line"),
    ("next", "n", "the same, over function calls"),
    ("print NAME [FIRST [COUNT]]", "p", "show a variable or a parameter; also NAME[3] and NAME[3:8]"),
    ("workitem X [Y [Z]]", "wi", "switch to the work-item with this global id"),
    ("backtrace", "bt", "show this work-item's calls"),
    ("list [[FILE:]LINE]", "l", "show the source"),
    ("info [break]", "i", "show the launch and the work-item, or the breakpoints"),
    ("gmem|lmem|pmem [ADDRESS [SIZE]]", "", "show global, local or private memory"),
    ("quit", "q", "leave the kernel"),
    ("help [COMMAND]", "h", "show this"),
];

fn names_of(usage: &str) -> impl Iterator<Item = &str> {
    usage.split(' ').take(1).flat_map(|first| first.split('|'))
}

pub fn names(entries: &[Entry]) -> Vec<String> {
    entries.iter().flat_map(|(usage, ..)| names_of(usage)).map(Into::into).collect()
}

/// The entry for a command's name or short form.
pub fn find<'a>(entries: &'a [Entry], word: &str) -> Option<&'a Entry> {
    entries
        .iter()
        .find(|(usage, short, _)| *short == word || names_of(usage).any(|name| name == word))
}

pub fn text(entries: &[Entry], topic: Option<&str>) -> String {
    let chosen = topic.and_then(|word| find(entries, word)).map_or(entries, std::slice::from_ref);
    chosen.iter().map(|(usage, short, what)| format!("{usage:36}{short:6}{what}\n")).collect()
}
