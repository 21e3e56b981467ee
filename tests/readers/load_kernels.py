"""Profiles, tunes and watches a launch of 64 work-items, of which the odd ones return at once."""

import sys

import cltrace

cltrace._trace._command = lambda: sys.argv[1]
trace = cltrace.load(sys.argv[2])

profile = trace.profile(as_="sm_90")
lines = {line["kernel_location"]: line for line in profile["launches"][0]["lines"]}
assert lines["program1.cl:5"]["executions"] == 32, lines
assert profile._repr_html_().startswith("<iframe") and "<!doctype" in profile.page.html

tuned = trace.tune({"COST": [2, 4]}, local="64", output="best.toml")
assert tuned["best"]["defines"] == {"COST": "2"}, tuned
with open("best.toml") as overrides:
    assert "[[override]]" in overrides.read()

watch = trace.watch("5:3 * i")
assert watch["reached"] == 32 and watch["values"][:4].tolist() == [0, None, 6, None], watch

try:
    trace.profile(launch="missing")
except cltrace.Error as error:
    assert "no such launch" in str(error), error
else:
    sys.exit("a launch that does not exist was profiled")
