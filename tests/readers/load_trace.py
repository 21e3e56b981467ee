"""Reads the trace of programs/uses_the_module.py with the module of the wheel."""

import sys

import cltrace

trace = cltrace.load(sys.argv[1])
assert sorted(trace.ranges["name"].to_pylist()) == ["all"] + ['step "<b>'] * 5
launches = [row for row in trace.commands.to_pylist() if row["kernel"]]
assert [row["caller"] for row in launches] == ["step"] * 5
assert trace.calls.num_rows == trace.summary()["calls"]
assert trace.summary(range="all")["wall_ns"] < trace.summary()["wall_ns"]
assert "findings" in trace.check()
told = trace.explain(what_if=["build=0", "host=0.5"])
assert told["predicted_ns"] < told["wall_ns"]
frame = trace.report()._repr_html_()
assert frame.count("<") == 2 and "&lt;script" in frame

try:
    cltrace.load(__file__).summary()
except cltrace.Error as error:
    assert "not a cltrace trace" in str(error), error
else:
    sys.exit("a script passed for a trace")
