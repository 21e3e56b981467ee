//! Formats the lines of `dump`.

use collector::format::metadata::Run;
use collector::read::ProcessStatus;
use collector::secrets;
use model::{
    Call, Command, Fields, Process, Range, StoredCall, Time, Value, ValueVisitor, Visit, names,
};
use std::fmt::Write;
use terminal::append::{self, Append};
use terminal::{escape, units};

/// How much of a long value is shown.
#[derive(Clone, Copy)]
pub struct Limits {
    text: usize,
    items: usize,
}

impl Limits {
    pub const SHORT: Self = Self { text: 200, items: 32 };
    pub const FULL: Self = Self { text: usize::MAX, items: usize::MAX };
}

/// A command line, without the passwords and tokens in it.
pub fn command_line(argv: &[impl AsRef<[u8]>]) -> String {
    escape::command_line(&secrets::mask_arguments(argv))
}

pub fn process(process: &Process) -> String {
    let who = &process.recording.process;
    let mut text = format!(
        "process {} on {}, in {}: {}",
        process.pid,
        escape::line(&who.host),
        escape::command_line(&[&who.cwd]),
        command_line(&who.argv)
    );
    text.extend(process.recording.rank.map(|rank| format!("\n    is rank {rank}")));
    text += match process.recording.status {
        ProcessStatus::Running => "\n    is still running",
        ProcessStatus::Vanished => "\n    ended without calling exit",
        ProcessStatus::Exited | ProcessStatus::Unknown => "",
    };
    for (name, value) in &who.env {
        let value = if secrets::is_secret(name) { secrets::MASK } else { &value[..] };
        let _ = write!(text, "\n    {}={}", escape::line(name), command_line(&[value]));
    }
    for (position, (entry, uses)) in process.recording.overrides.iter().enumerate() {
        let is_complete = process.recording.status == ProcessStatus::Exited;
        let line = crate::overrides::line(position, entry, uses, is_complete);
        let _ = write!(text, "\n    {}", escape::line(line.as_bytes()));
    }
    text
}

/// How the application of `cltrace run` ended.
pub fn run(run: &Run) -> String {
    let ending = match (run.signal, run.status) {
        (Some(signal), _) => format!("was killed by {}", names::signal(signal)),
        (None, status) => format!("exited with status {}", status.unwrap_or_default()),
    };
    let program = escape::command_line(run.argv.get(..1).unwrap_or_default());
    format!("{program} {ending} after {}", units::duration(run.duration))
}

/// Seconds, to the nanosecond.
pub fn time(time: Time) -> String {
    append::string(|out| push_time(out, time, 0))
}

/// With at least `width` places before the point.
#[inline]
fn push_time(out: &mut Vec<u8>, time: Time, width: u32) {
    let seconds = time.0 / 1_000_000_000;
    (seconds.max(1).ilog10() + 1..width).for_each(|_| out.push(b' '));
    out.integer(seconds);
    // Adding 1,000,000,000 keeps the leading zeroes, and the decimal point then overwrites its 1.
    let point = out.len();
    out.integer(1_000_000_000 + time.0 % 1_000_000_000);
    out[point] = b'.';
}

pub fn shown(what: &Value, limits: Limits) -> String {
    append::string(|out| what.visit(&mut Listing { out, limits }))
}

/// A call with its arguments, and its result if it has one.
pub fn invocation(call: &Call, limits: Limits) -> String {
    append::string(|out| {
        Listing { out, limits }.invocation(
            call.function(),
            call.args(),
            call.result(),
            call.status(),
        )
    })
}

/// Like [`invocation`], for a stored copy of a call.
pub fn stored_invocation(call: &StoredCall, limits: Limits) -> String {
    let (function, status) = (&call.site.function, call.head.status);
    append::string(|out| {
        Listing { out, limits }.invocation(function, call.args(), call.result(), status)
    })
}

/// A command with its arguments and sizes.
pub fn work(command: &Command, limits: Limits) -> String {
    append::string(|out| Listing { out, limits }.work(command))
}

/// Appends the lines of calls, commands and ranges, without their newlines.
pub struct Listing<'o> {
    pub out: &'o mut Vec<u8>,
    pub limits: Limits,
}

impl Listing<'_> {
    #[inline]
    fn begin(&mut self, time: Time, pid: u32) {
        push_time(self.out, time, 3);
        self.out.text(" ").integer(pid).text("/");
    }

    pub fn call(&mut self, call: &StoredCall) {
        self.begin(call.head.start, call.site.process.pid);
        self.out.integer(call.head.tid).text(" ");
        self.invocation(&call.site.function, call.args(), call.result(), call.head.status);
        match call.head.outcome.end() {
            Some(end) => self.out.text(" <").duration(end.since(call.head.start)).text(">"),
            None => self.out.text(" = ? <").text(call.head.outcome.label()).text(">"),
        };
    }

    #[inline]
    fn invocation<'a>(
        &mut self,
        function: &str,
        args: impl Fields<'a>,
        result: Option<impl Visit<'a>>,
        status: Option<i32>,
    ) {
        escape::push_line(self.out, function.as_bytes());
        self.enclose(b"()", args, |this, (name, value)| this.named(name.as_ref(), value));
        if let Some(result) = &result {
            self.out.text(" = ");
            result.visit(self);
        }
        if let Some(status) = status.filter(|&status| status != 0 || result.is_none()) {
            self.out.text(if result.is_some() { " " } else { " = " }).text(&names::status(status));
        }
    }

    pub fn range(&mut self, pid: u32, range: &Range) {
        self.begin(range.start, pid);
        escape::push_quoted(self.out.integer(range.tid).text(" range "), range.name.as_bytes());
        match range.end {
            Some(end) => self.out.text(" <").duration(end.since(range.start)).text(">"),
            None => self.out.text(" <never ended>"),
        };
    }

    pub fn command(&mut self, command: &Command) {
        let start = command.times.as_ref().map_or(command.enqueue[0], |times| times.start);
        self.begin(start, command.process.pid);
        command.queue.map_or(Value::Unwritten, Value::Object).visit(self);
        self.out.text(if command.times.is_ok() { " ran " } else { " got " });
        self.work(command);
        match &command.times {
            Ok(times) => {
                self.out.text(", ").duration(times.start.since(times.queued));
                self.out.text(" after it was queued <").duration(times.end.since(times.start))
            }
            Err(untimed) => self.out.text(" <no times: ").text(&untimed.reason()),
        }
        .text(">");
    }

    fn work(&mut self, command: &Command) {
        escape::push_line(self.out, command.readable_label().as_bytes());
        if let Some(launch) = &command.launch {
            self.enclose(b"()", launch.arguments(), |this, (declared, argument)| match declared {
                Some(declared) => this.named(&declared.name, argument),
                None => argument.visit(this),
            });
            self.out.text(" over ");
            self.sizes(&launch.global);
            if let Some(local) = &launch.local {
                self.out.text(" in groups of ");
                self.sizes(local);
            }
        }
        if let Some(bytes) = command.bytes {
            self.out.text(" of ").text(&units::bytes(bytes));
        }
    }

    fn sizes(&mut self, sizes: &[u64]) {
        for (index, &size) in sizes.iter().enumerate() {
            self.out.text(if index == 0 { "" } else { "x" }).integer(size);
        }
    }

    #[inline]
    fn named<'a>(&mut self, name: &str, value: impl Visit<'a>) {
        escape::push_line(self.out, name.as_bytes());
        self.out.push(b'=');
        value.visit(self);
    }

    /// Writes items with commas between them, inside a pair of brackets.
    #[inline]
    fn enclose<T>(
        &mut self,
        brackets: &[u8; 2],
        items: impl Iterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.out.push(brackets[0]);
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.out.text(", ");
            }
            write(self, item);
        }
        self.out.push(brackets[1]);
    }

    fn cut(&mut self, bytes: &[u8], limit: usize, show: impl FnOnce(&mut Vec<u8>, &[u8])) {
        show(self.out, &bytes[..bytes.len().min(limit)]);
        if bytes.len() > limit {
            self.out.text("... (").integer(bytes.len()).text(" bytes)");
        }
    }
}

impl<'a> ValueVisitor<'a> for Listing<'_> {
    type Output = ();

    #[inline(always)]
    fn scalar(&mut self, value: &Value<'a>) {
        let out = &mut *self.out;
        match *value {
            Value::Text(text) => self.cut(text, self.limits.text, escape::push_quoted),
            Value::Bytes(bytes) => {
                self.cut(bytes, self.limits.items, |out, it| _ = out.text("<").hex(it).text(">"))
            }
            Value::Null | Value::List(_) | Value::Fields(_) => _ = out.text("NULL"),
            Value::Unwritten => _ = out.text("?"),
            Value::Unreadable(at) => _ = out.text("<unreadable at ").address(at).text(">"),
            Value::Bool(truth) => _ = out.text(if truth { "CL_TRUE" } else { "CL_FALSE" }),
            Value::Int(number) => _ = out.integer(number),
            Value::Uint(number) => _ = out.integer(number),
            Value::Float(number) => out.display(format_args!("{number:?}")),
            Value::Address(address) => _ = out.address(address),
            Value::Name(ref name) => _ = out.text(name),
            Value::Object(object) => _ = object.append_to(out),
        }
    }

    fn list(&mut self, mut items: impl Iterator<Item: Visit<'a>>) {
        let limit = self.limits.items;
        self.enclose(b"[]", items.by_ref().take(limit), |this, item| item.visit(this));
        if items.next().is_some() {
            self.out.text("... (").integer(limit + 1 + items.count()).text(" items)");
        }
    }

    fn fields(&mut self, all: impl Fields<'a>) {
        self.enclose(b"{}", all, |this, (name, value)| this.named(name.as_ref(), value));
    }
}
