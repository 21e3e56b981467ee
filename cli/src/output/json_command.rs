//! The `command` record of `dump --json`.

use super::json::{Record, exact};
use crate::analysis::kernels::Shape;
use crate::model::{Command, Launch, Value};
use serde::Serialize;
use serde::ser::SerializeMap;

#[derive(Serialize)]
struct Argument<'a> {
    name: Option<&'a str>,
    r#type: Option<&'a str>,
    value: Value<'a>,
}

fn arguments(launch: &Launch) -> Vec<Argument<'_>> {
    let described = launch.arguments().map(|(declared, value)| Argument {
        name: declared.map(|declared| declared.name.as_str()),
        r#type: declared.map(|declared| declared.ty.as_str()),
        value,
    });
    described.collect()
}

impl Record for Command {
    const TYPE: &'static str = "command";

    fn keys<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let (times, launch) = (self.times.as_ref().ok(), self.launch.as_ref());
        map.serialize_entry("pid", &self.process.pid)?;
        map.serialize_entry("call", &self.call)?;
        map.serialize_entry("queue", &self.queue)?;
        map.serialize_entry("command", self.name())?;
        map.serialize_entry("kernel", &self.kernel())?;
        map.serialize_entry("bytes", &self.bytes)?;
        map.serialize_entry("queued_ns", &times.map(|times| times.queued))?;
        map.serialize_entry("submit_ns", &times.map(|times| times.submit))?;
        map.serialize_entry("start_ns", &times.map(|times| times.start))?;
        map.serialize_entry("end_ns", &times.map(|times| times.end))?;
        map.serialize_entry("reason", &self.times.as_ref().err().map(|untimed| untimed.reason()))?;
        map.serialize_entry("direction", &self.work.direction())?;
        map.serialize_entry("device", &self.device.as_ref().map(|device| device.object))?;
        map.serialize_entry("device_name", &self.device.as_ref().map(|device| &device.name))?;
        map.serialize_entry("context", &self.context)?;
        map.serialize_entry("process", &self.process.index)?;
        super::json_finding::location(map, &self.site)?;
        map.serialize_entry("rank", &self.process.recording.rank)?;
        map.serialize_entry("range", &self.range)?;
        let Some(launch) = launch else { return Ok(()) };

        let (program, shape) = (launch.kernel.program.as_ref(), Shape::of(self));
        let options = program.and_then(|program| program.options.as_deref());
        map.serialize_entry("program", &program.map(|program| program.object))?;
        exact(map, "build_options", &options.map_or(Value::Null, Value::Text))?;
        map.serialize_entry("args", &arguments(launch))?;
        map.serialize_entry("global_size", &shape.global_size)?;
        map.serialize_entry("local_size", &shape.local_size)?;
        map.serialize_entry("global_offset", &launch.offset)?;
        map.serialize_entry("local_memory_bytes", &shape.local_memory_bytes)?;
        map.serialize_entry("private_memory_bytes", &shape.private_memory_bytes)?;
        map.serialize_entry("registers", &shape.registers)?;
        map.serialize_entry("spill_bytes", &shape.spill_bytes)?;
        map.serialize_entry("occupancy", &shape.occupancy)?;
        map.serialize_entry("occupancy_limit", &shape.occupancy_limit)?;
        map.serialize_entry("scalar_registers", &shape.scalar_registers)?;
        map.serialize_entry("sub_group_size", &shape.sub_group_size)
    }
}
