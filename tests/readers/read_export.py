"""Reads an export with somebody else's reader, and prints what that found as JSON."""

import collections
import csv
import json
import sys

import pyarrow.parquet
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema


def read_perfetto(path):
    """Pairs up slices as Perfetto does: by time, with a stack for each track."""
    trace = schema.Trace()
    with open(path, "rb") as file:
        trace.ParseFromString(file.read())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "some fields are not in the schema"
    tracks = {p.track_descriptor.uuid: p.track_descriptor for p in trace.packet}
    events = sorted((p for p in trace.packet if p.HasField("track_event")), key=lambda p: p.timestamp)
    stacks, rows = collections.defaultdict(list), []
    for packet in events:
        event = packet.track_event
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        if event.type == event.TYPE_SLICE_END:
            stack.pop()["end_ns"] = packet.timestamp
            continue
        row = {
            "type": event.categories[0] if event.categories else "counter",
            "name": event.name,
            "track": track.name or track.thread.tid,
            "start_ns": packet.timestamp,
            "depth": len(stack),
            "value": event.counter_value,
            "leaves": list(event.flow_ids),
            "arrives": list(event.terminating_flow_ids),
            "args": {a.name: a.string_value or a.uint_value for a in event.debug_annotations},
        }
        rows.append(row)
        if event.type == event.TYPE_SLICE_BEGIN:
            stack.append(row)
    return rows


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def read_parquet(path):
    return pyarrow.parquet.read_table(path).to_pylist()


READERS = {"pftrace": read_perfetto, "csv": read_csv, "parquet": read_parquet}
json.dump(READERS[sys.argv[1].rsplit(".", 1)[1]](sys.argv[1]), sys.stdout)
