"""Writes the fuzz target's seeded corpus: each given trace or OpenCL C source, and mutations of it.

    make_corpus.py DIRECTORY FILE...
"""

import random
import re
import struct
import sys
import zlib
from pathlib import Path

import pyarrow

# The mutations of each trace. Changed records reach the most code, so they get the most.
DAMAGED_FILES = 10
CHANGED_RECORDS = 40
CHANGED_SOURCES = 100

# What tells the fuzz target that a file is a source, with the options to read it under.
SOURCE_START = b"//cl -cl-std=CL2.0\n"

# The layout is in docs/format.md.
FRAME_MAGIC = b"\xc1FRM"
FRAME_HEADER = struct.Struct("<4s34sHIIII")
CODECS = {1: "zstd", 2: "lz4_raw"}


def unpack_frames(trace):
    """Yields each frame's start and end, its fields from `process` to `flags`, and its records."""
    start = trace.find(FRAME_MAGIC)
    while start >= 0:
        _, fields, codec, stored, length, _, _ = FRAME_HEADER.unpack_from(trace, start)
        end = start + FRAME_HEADER.size + stored
        records = trace[end - stored : end]
        if codec:
            records = pyarrow.decompress(records, length, CODECS[codec], asbytes=True)
        if records:
            yield start, end, fields, records
        start = trace.find(FRAME_MAGIC, end)


def pack_frame(fields, payload):
    size = len(payload)
    checked = fields + struct.pack("<HIII", 0, size, size, zlib.crc32(payload))
    return FRAME_MAGIC + checked + struct.pack("<I", zlib.crc32(checked)) + payload


def mutate(data, rng):
    """Overwrites a few bytes, or removes a stretch, or cuts off the end."""
    data = bytearray(data)
    at = rng.randrange(len(data))
    how = rng.choices(["overwrite", "remove", "cut"], [6, 1, 1])[0]
    if how == "overwrite":
        for _ in range(rng.randint(1, 8)):
            # From 251 on, a byte begins a long integer.
            data[rng.randrange(len(data))] = rng.choice([0, 1, 250, 251, 253, rng.randrange(256)])
    elif how == "remove":
        del data[at : at + rng.randint(1, 64)]
    else:
        del data[at:]
    return bytes(data)


def variants(trace, rng):
    yield trace
    for _ in range(DAMAGED_FILES):
        yield mutate(trace, rng)
    # The reader drops a frame whose checksum is wrong, so these get valid ones.
    frames = list(unpack_frames(trace))
    for _ in range(CHANGED_RECORDS):
        start, end, fields, records = rng.choice(frames)
        yield trace[:start] + pack_frame(fields, mutate(records, rng)) + trace[end:]


def source_variants(source, rng):
    """Replaces a few tokens by others of the source, or removes them."""
    yield SOURCE_START + source
    tokens = re.findall(rb"\s*(?:\w+|\S)", source)
    for _ in range(CHANGED_SOURCES):
        changed = list(tokens)
        for _ in range(rng.randint(1, 12)):
            at, other = rng.randrange(len(changed)), rng.randrange(len(tokens))
            changed[at : at + rng.randint(0, 2)] = tokens[other : other + rng.randint(0, 2)]
        yield SOURCE_START + b"".join(changed)


def main(directory, *files):
    directory.mkdir(parents=True, exist_ok=True)
    for file in files:
        make = source_variants if file.suffix == ".cl" else variants
        # Seeded by name, so that a new trace leaves the others' mutations as they were.
        for number, data in enumerate(make(file.read_bytes(), random.Random(file.name))):
            (directory / f"{file.stem}-{number:02}").write_bytes(data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
