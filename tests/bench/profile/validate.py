"""Holds the output of `cltrace profile --json` against measurements, and prints tables.

validate.py gains FILE...     the gain predicted for each kernel NAME, and that of NAME_mended
validate.py counts FILE...    each line's counts, and those of `--counters`
"""

import json
import sys
from typing import Any

TOLERANCE = 0.1

Launch = dict[str, Any]


def gains(launches: list[Launch]) -> None:
    by_name = {launch["kernel"]: launch for launch in launches}
    print(
        "| Kernel | Rule | Before, µs | After, µs | Predicted saving | Measured saving |"
    )
    for name, before in by_name.items():
        if after := by_name.get(name + "_mended"):
            times = before["time_ns"], after["time_ns"]
            first: dict[str, Any] = next(iter(before["findings"]), {})
            saving = first.get("saving_ns")
            predicted = f"{saving / times[0]:.0%}" if saving else "no figure"
            print(
                f"| {name} | {first.get('rule')} | {times[0] / 1000:.0f} | {times[1] / 1000:.0f} "
                f"| {predicted} | {1 - times[1] / times[0]:.0%} |"
            )


def counts(launches: list[Launch]) -> None:
    keys = ["global_sectors", "local_passes", "active_lane_share"]
    tallies = {key: [0, 0] for key in keys}
    launches = [launch for launch in launches if launch["counters"] and launch["lines"]]
    for launch in launches:
        measured = {
            line["kernel_location"]: line for line in launch["counters"]["lines"]
        }
        for line in launch["lines"]:
            theirs = measured.get(line["kernel_location"], {})
            for key in keys:
                ours, truth = line[key] or 0, theirs.get(key)
                # A line without instructions has no lanes.
                if not (ours or truth) or (
                    truth is None and key == "active_lane_share"
                ):
                    continue
                is_close = abs(ours - (truth or 0)) <= TOLERANCE * (truth or 0)
                tallies[key][0] += is_close
                tallies[key][1] += 1
                if not is_close:
                    print(
                        launch["kernel"],
                        line["kernel_location"],
                        key,
                        ours,
                        "for",
                        truth,
                    )
    for key, (close, total) in tallies.items():
        print(
            f"{key}: {close} of {total} lines are within 10%, in {len(launches)} kernels"
        )


def read(path: str) -> list[Launch]:
    with open(path) as file:
        return list(json.load(file)["launches"])


if __name__ == "__main__":
    table = {"gains": gains, "counts": counts}[sys.argv[1]]
    table([launch for path in sys.argv[2:] for launch in read(path)])
