//! The schema that JSON Lines, CSV, SQLite and Parquet share: each column's name and type, and the
//! columns of each record. Scripts rely on it, so columns may be added but never changed.

use collector::format::metadata::{Bytes, Run};
use collector::read::ProcessStatus;
use model::{
    Command, FieldsOf, Launch, ListOf, Loss, Process, ProcessIds, Range, Site, StoredCall, Value,
    Visit, names,
};

/// What a column holds. In a table, arrays and objects are text, in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataType {
    Integer,
    Real,
    Text,
}

macro_rules! columns {
    ($($ty:ident: $($name:ident)*;)*) => {
        /// A key of `dump --json`, or a column of a table.
        #[allow(non_camel_case_types, reason = "they are spelt as users see them")]
        #[derive(Clone, Copy, PartialEq, Eq, strum::EnumCount)]
        pub enum Column { $($($name,)*)* record_type }

        impl Column {
            #[inline(always)]
            pub fn name(self) -> &'static str {
                match self { $($(Self::$name => stringify!($name),)*)* Self::record_type => "type" }
            }

            #[inline(always)]
            pub fn data_type(self) -> DataType {
                match self { $($(Self::$name)|* => DataType::$ty,)* Self::record_type => DataType::Text }
            }
        }
    };
}

columns! {
    Integer: pid tid id process rank call calls depth parent_pid exit_status signal bytes
        queued_ns submit_ns start_ns end_ns start_unix_ns duration_ns local_memory_bytes
        private_memory_bytes spill_bytes registers scalar_registers sub_group_size estimated_ns;
    Real: occupancy;
    Text: function status args result outcome return_address location caller module_offset stack
        queue command kernel reason direction device device_name context range program
        build_options global_size local_size global_offset occupancy_limit name host argv cwd exe
        env state modules readable_name overrides;
}

use Column as C;

/// The columns of each table, in order. New columns must come last, also in the combined tables.
#[rustfmt::skip]
pub mod tables {
    use super::Column::{self, *};

    pub const CALLS: &[Column] = &[
        pid, tid, id, function, start_ns, end_ns, status, args, result, outcome, return_address,
        process,
    ];
    pub const COMMANDS: &[Column] = &[
        pid, call, queue, command, kernel, bytes, queued_ns, submit_ns, start_ns, end_ns, reason,
        direction, device, device_name, context, process, program, build_options, args, global_size,
        local_size, global_offset, local_memory_bytes, private_memory_bytes, registers, spill_bytes,
        occupancy, occupancy_limit,
    ];
    /// These follow the other columns of calls and commands.
    pub const LOCATION: &[Column] = &[location, caller, module_offset, stack, rank];
    /// These follow the location columns of commands.
    pub const AFTER_LOCATION: &[Column] =
        &[range, scalar_registers, sub_group_size, readable_name, estimated_ns];
    pub const PROCESSES: &[Column] = &[
        pid, host, argv, cwd, exe, env, process, parent_pid, start_ns, start_unix_ns, state, rank,
    ];
    pub const RANGES: &[Column] = &[pid, tid, name, start_ns, end_ns, depth, process, rank];
    pub const LOSSES: &[Column] = &[pid, reason, calls];
}

/// Takes the fields of a record. Once `field` is inlined, what depends on the column is constant.
pub trait FieldWriter {
    fn field<'a>(&mut self, column: Column, value: impl Visit<'a>);
}

/// Something that is a line of `dump --json`, or a row of a table.
pub trait Record {
    /// Passes the fields to `out`, in the order of the keys in JSON.
    fn fields(&self, out: &mut impl FieldWriter);
}

/// Text of cltrace's own, which needs no escaping.
struct Plain(&'static str);

impl<'a> Visit<'a> for Plain {
    #[inline(always)]
    fn visit<V: model::ValueVisitor<'a>>(&self, visitor: &mut V) -> V::Output {
        visitor.scalar(&std::mem::ManuallyDrop::new(Value::Name(self.0.into())))
    }
}

fn text(text: Option<&str>) -> Value<'_> {
    text.map_or(Value::Null, |text| Value::Text(text.as_bytes()))
}

fn texts(list: &[Bytes]) -> impl Visit<'_> {
    ListOf(|| list.iter().map(|text| Value::Text(text)))
}

fn sizes<'a>(sizes: &[u64]) -> impl Visit<'a> {
    ListOf(|| sizes.iter())
}

/// Adds where a call was made.
#[inline(always)]
pub fn location(site: &Site, out: &mut impl FieldWriter) {
    let location = site.location();
    let frames = || {
        location.frames.iter().map(|frame| {
            FieldsOf(|| {
                let line = frame.line.map_or(Value::Null, |line| Value::Uint(line.into()));
                [
                    ("function", text(frame.function.as_deref())),
                    ("file", text(frame.file.as_deref())),
                    ("line", line),
                    ("module", text(frame.module.as_deref())),
                    ("offset", Value::Uint(frame.offset)),
                ]
                .into_iter()
            })
        })
    };
    out.field(C::location, location.file_and_line.as_deref());
    out.field(C::caller, location.frame().function.as_deref());
    out.field(C::module_offset, location.module_and_offset.as_str());
    out.field(C::stack, location.is_whole.then_some(ListOf(frames)));
}

impl Record for StoredCall<'_> {
    fn fields(&self, out: &mut impl FieldWriter) {
        let Self { head, site, .. } = *self;
        out.field(C::record_type, Plain("call"));
        out.field(C::pid, site.process.pid);
        out.field(C::tid, head.tid);
        out.field(C::id, head.id);
        out.field(C::function, site.function.as_str());
        out.field(C::start_ns, head.start);
        out.field(C::end_ns, head.outcome.end());
        out.field(C::status, head.status.map(|it| Value::Name(names::status(it))));
        out.field(C::args, self);
        out.field(C::result, self.result());
        out.field(C::outcome, Plain(head.outcome.label()));
        out.field(C::return_address, Value::Address(site.return_address));
        out.field(C::process, site.process.index);
        location(&site.site, out);
        out.field(C::rank, site.process.rank);
    }
}

fn arguments(launch: &Launch) -> impl Visit<'_> {
    ListOf(|| {
        launch.arguments().map(|(declared, value)| {
            let (name, ty) = declared.map(|it| (it.name.as_str(), it.ty.as_str())).unzip();
            FieldsOf(move || {
                [("name", text(name)), ("type", text(ty)), ("value", value.clone())].into_iter()
            })
        })
    })
}

impl Record for Command {
    fn fields(&self, out: &mut impl FieldWriter) {
        let (times, device) = (self.times.as_ref().ok(), self.device.as_deref());
        out.field(C::record_type, Plain("command"));
        out.field(C::pid, self.process.pid);
        out.field(C::call, self.call);
        out.field(C::queue, self.queue);
        out.field(C::command, self.name());
        out.field(C::kernel, self.kernel().map(|name| &**name));
        out.field(C::bytes, self.bytes);
        out.field(C::queued_ns, times.map(|times| times.queued));
        out.field(C::submit_ns, times.map(|times| times.submit));
        out.field(C::start_ns, times.map(|times| times.start));
        out.field(C::end_ns, times.map(|times| times.end));
        out.field(C::reason, self.times.as_ref().err().map(|it| it.reason()).as_deref());
        out.field(C::direction, self.work.direction().map(Plain));
        out.field(C::device, device.map(|device| device.object));
        out.field(C::device_name, device.and_then(|device| device.identity.name.as_deref()));
        out.field(C::context, self.context);
        out.field(C::process, self.process.index);
        location(&self.site, out);
        out.field(C::rank, self.process.recording.rank);
        out.field(C::range, self.range.as_deref());
        out.field(C::estimated_ns, self.estimate);
        let Some(launch) = &self.launch else { return };

        let (program, needs) = (launch.kernel.program.as_ref(), &launch.resources);
        let occupancy = self.occupancy().ok();
        out.field(C::program, program.map(|program| program.object));
        out.field(C::build_options, program.and_then(|it| it.options.as_deref()).map(Value::Text));
        out.field(C::args, arguments(launch));
        out.field(C::global_size, sizes(&launch.global));
        out.field(C::local_size, launch.local.as_deref().map(sizes));
        out.field(C::global_offset, launch.offset.as_deref().map(sizes));
        out.field(C::local_memory_bytes, needs.local_memory);
        out.field(C::private_memory_bytes, needs.private_memory);
        out.field(C::registers, needs.registers);
        out.field(C::spill_bytes, needs.spills);
        out.field(C::occupancy, occupancy.map(|it| it.share).filter(|share| share.is_finite()));
        out.field(C::occupancy_limit, occupancy.map(|it| it.limit));
        out.field(C::scalar_registers, needs.scalar_registers);
        out.field(C::sub_group_size, needs.sub_group_size);
        out.field(C::readable_name, self.kernel().map(model::readable).as_deref());
    }
}

impl Record for Process {
    fn fields(&self, out: &mut impl FieldWriter) {
        let who = &self.recording.process;
        let env = who.env.iter().map(|(name, value)| {
            (String::from_utf8_lossy(name).into_owned().into(), Value::Text(value))
        });
        let modules = self.recording.modules.iter().map(|module| {
            Value::Fields(vec![
                ("path".into(), Value::Text(&module.path)),
                ("build_id".into(), Value::Bytes(&module.build_id)),
                ("bias".into(), Value::Address(module.bias)),
                ("start".into(), Value::Address(module.start)),
                ("end".into(), Value::Address(module.end)),
            ])
        });
        let state = match self.recording.status {
            ProcessStatus::Running => "running",
            ProcessStatus::Exited => "exited",
            ProcessStatus::Vanished => "vanished",
            ProcessStatus::Unknown => "unknown",
        };
        out.field(C::record_type, "process");
        out.field(C::pid, self.pid);
        out.field(C::host, Value::Text(&who.host));
        out.field(C::argv, texts(&who.argv));
        out.field(C::cwd, Value::Text(&who.cwd));
        out.field(C::exe, Value::Text(&who.exe));
        out.field(C::env, Value::Fields(env.collect()));
        out.field(C::process, self.index);
        out.field(C::parent_pid, who.parent);
        out.field(C::start_ns, self.start);
        out.field(C::start_unix_ns, self.start_unix);
        out.field(C::state, state);
        out.field(C::rank, self.recording.rank);
        out.field(C::modules, Value::List(modules.collect()));
        let overrides = self.recording.overrides.iter().map(|(entry, uses)| {
            Value::Fields(vec![
                ("kernel".into(), Value::Text(entry.kernel.as_bytes())),
                ("change".into(), Value::Text(entry.change.as_bytes())),
                ("source".into(), entry.source.as_ref().map_or(Value::Null, |it| Value::Text(it))),
                ("applied".into(), Value::Uint(uses.applied)),
                ("passed_over".into(), Value::Uint(uses.passed_over)),
                (
                    "reason".into(),
                    uses.reason.as_ref().map_or(Value::Null, |it| Value::Text(it.as_bytes())),
                ),
            ])
        });
        if !self.recording.overrides.is_empty() {
            out.field(C::overrides, Value::List(overrides.collect()));
        }
    }
}

impl Record for (ProcessIds, Range) {
    fn fields(&self, out: &mut impl FieldWriter) {
        let (process, range) = self;
        out.field(C::record_type, "range");
        out.field(C::pid, process.pid);
        out.field(C::tid, range.tid);
        out.field(C::name, &*range.name);
        out.field(C::start_ns, range.start);
        out.field(C::end_ns, range.end);
        out.field(C::depth, range.depth);
        out.field(C::process, process.index);
        out.field(C::rank, process.rank);
    }
}

impl Record for Loss {
    fn fields(&self, out: &mut impl FieldWriter) {
        out.field(C::record_type, "loss");
        out.field(C::pid, self.pid);
        out.field(C::reason, self.reason.as_str());
        out.field(C::calls, self.calls);
    }
}

impl Record for Run {
    fn fields(&self, out: &mut impl FieldWriter) {
        out.field(C::record_type, "run");
        out.field(C::pid, self.pid);
        out.field(C::argv, texts(&self.argv));
        out.field(C::exit_status, self.status);
        out.field(C::signal, self.signal);
        out.field(C::duration_ns, self.duration);
    }
}

impl<T: Record> Record for &T {
    fn fields(&self, out: &mut impl FieldWriter) {
        T::fields(self, out);
    }
}
