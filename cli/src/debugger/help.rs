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
    ("print NAME [TYPE] [FIRST [COUNT]]", "p", "show a parameter, buffer#N, image#N or an address; also NAME[3:8], or an expression of OpenCL C"),
    ("save MEMORY FILE [TYPE] [SHAPE]", "", "write it as .png, .npy or .csv, or else as raw bytes; a SHAPE is like 640x480"),
    ("check", "", "explain the errors so far"),
    ("gdb [ARGUMENT...]", "", "hand the process to gdb; unless gdb lets it run, it is still stopped afterwards"),
    ("detach", "", "let the application run to its end"),
    ("quit", "q", "kill the application"),
    ("help [COMMAND]", "h", "show this"),
];

#[rustfmt::skip]
pub const IN_KERNEL: &[Entry] = &[
    ("step [COUNT]", "s", "run this work-item to its next line"),
    ("next [COUNT]", "n", "the same, over function calls"),
    ("finish", "fin", "run to the end of this function, and show what it returns"),
    ("continue", "c", "run to the next breakpoint, in this work-item or a later one; Ctrl-C interrupts a run"),
    ("reverse-step [COUNT]", "rs", "go back one line"),
    ("reverse-next [COUNT]", "rn", "the same, over function calls"),
    ("reverse-continue", "rc", "go back to the last breakpoint, or to the last write of what is watched"),
    ("break [[FILE:]LINE] [if COND]", "b", "stop at a line or a function; a condition is tested in all work-items, and leads to the first"),
    ("watch VARIABLE|LINE:EXPR", "w", "stop where a variable is written; or sum EXPR up over all work-items, with [--nth N] [-o FILE]"),
    ("delete [NUMBER...]", "d", "remove these breakpoints and watchpoints, or all"),
    ("workitem X [Y [Z]]", "wi", "go to the start of the work-item with this global id"),
    ("writer ELEMENT|IMAGE X Y", "", "go to the work-item and the line that write out[37], or a pixel"),
    ("print EXPR[, EXPR]...", "p", "show expressions of OpenCL C; also NAME[3:8] and NAME [TYPE] [FIRST [COUNT]]"),
    ("save MEMORY FILE [TYPE] [SHAPE]", "", "write an argument as the launch leaves it, or an array as it is, as .png, .npy or .csv"),
    ("info [locals|args|break]", "i", "show the launch and the work-item, its variables, or the breakpoints"),
    ("backtrace", "bt", "show this work-item's calls"),
    ("frame|up|down [NUMBER]", "f", "choose the call whose variables are shown"),
    ("list [[FILE:]LINE]", "l", "show the source"),
    ("gmem|lmem|pmem [POINTER [SIZE]]", "", "show the bytes of global, local or private memory"),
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
