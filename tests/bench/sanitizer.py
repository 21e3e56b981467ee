"""Measures `cltrace sanitize` on any program: what its checks cost, and how many planted faults they find.

    sanitizer.py cost CLTRACE [--checks LIST]... -- PROGRAM ARGUMENTS
    sanitizer.py mutations CLTRACE [--count N] [--seed N] -- PROGRAM ARGUMENTS
"""

import argparse
import collections
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Each has a pattern, and what takes its place.
MUTATIONS = {
    "subscript + 1": (r"(?<=\w)\[([^][]*[a-zA-Z][^][]*)\]", r"[(\1) + 1]"),
    "subscript - 1": (r"(?<=\w)\[([^][]*[a-zA-Z][^][]*)\]", r"[(\1) - 1]"),
    "subscript * 2": (r"(?<=\w)\[([^][]*[a-zA-Z][^][]*)\]", r"[(\1) * 2]"),
    "limit + 1": (r"(?<![<>])<(?![<=])", "<="),
    "no barrier": (r"\bbarrier\s*\([^()]*\)", "(void)0"),
    "barrier for some": (r"\bbarrier\s*\([^()]*\)", r"({ if (get_local_id(0) % 2 == 0) \g<0>; })"),
}
# Seconds after which a replay of a mutant counts as one that never ends.
TIME_LIMIT = 60


def run(*argv):
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def kernel_times(cltrace, trace, recording, program):
    """Each kernel's nanoseconds, and the last line that cltrace printed."""
    outcome = run(cltrace, *recording, "--device-timing", "all", "-o", trace, "--", *program)
    summary = json.loads(run(cltrace, "summary", "--json", trace).stdout)
    times = collections.Counter()
    for kernel in summary["kernels"]:
        times[kernel["kernel"]] += kernel["total_ns"]
    return times, outcome.stderr.splitlines()[-1]


def cost(options, trace):
    plain, _ = kernel_times(options.cltrace, trace, ["run"], options.program)
    print(f"plain: {plain.total() / 1e6:.2f} ms in {len(plain)} kernels")
    for checks in options.checks or ["default", "all"]:
        checked, last_line = kernel_times(options.cltrace, trace, ["sanitize", "--checks", checks], options.program)
        ratios = {name: checked[name] / time for name, time in plain.items() if time and checked[name]}
        worst = max(ratios, key=ratios.get)
        print(
            f"{checks}: {checked.total() / plain.total():.1f} times in all, "
            f"at most {ratios[worst]:.1f} ({worst})\n  {last_line}"
        )


def finds_fault(cltrace, trace, kernel, tool, *edit):
    """None if it could not be judged."""
    outcome = run("timeout", str(TIME_LIMIT), cltrace, "replay", trace, "--launch", kernel, tool, *edit)
    return {0: False, 1: True}.get(outcome.returncode)


def mutants(source, kernel):
    """The kind, the line and the text of each mutation in a kernel's body."""
    head = re.search(rf"\bvoid\s+{kernel}\s*\([^{{;]*{{", source)
    if not head:
        return
    end, depth = head.end(), 1
    while depth and end < len(source):
        depth += {"{": 1, "}": -1}.get(source[end], 0)
        end += 1
    for kind, (pattern, replacement) in MUTATIONS.items():
        for match in re.compile(pattern).finditer(source, head.end(), end):
            line = source[source.rfind("\n", 0, match.start()) + 1 : source.find("\n", match.end())].strip()
            if not line.startswith(("#", "//", "*")):
                yield kind, line, source[: match.start()] + match.expand(replacement) + source[match.end() :]


def mutations(options, trace):
    cltrace, tools, chance = options.cltrace, ["--sanitize", "--simulate"], random.Random(options.seed)
    run(cltrace, "run", "--capture", "*:1", "-o", trace, "--", *options.program)
    by_kind = collections.defaultdict(list)
    for kernel in {it["kernel"]: 0 for it in json.loads(run(cltrace, "summary", "--json", trace).stdout)["kernels"]}:
        source = run(cltrace, "replay", trace, "--launch", kernel, "--print-source").stdout
        for kind, line, text in mutants(source, kernel):
            by_kind[kind].append((kernel, kind, line, text))
    file, totals, originals = Path(trace).with_suffix(".cl"), collections.Counter(), {}
    for number in range(options.count):
        kernel, kind, line, text = chance.choice(list(by_kind.values())[number % len(by_kind)])
        if kernel not in originals:
            originals[kernel] = [finds_fault(cltrace, trace, kernel, tool) for tool in tools]
        if originals[kernel] != [False, False]:
            print(f"{kernel} is left out, since its original gives {originals[kernel]}")
            continue
        file.write_text(text)
        verdicts = tuple(finds_fault(cltrace, trace, kernel, tool, "--source", file) for tool in tools)
        totals[verdicts] += 1
        print(f"{verdicts} {kernel}, {kind}: {line[:100]}", flush=True)
    for (checked, simulated), count in totals.most_common():
        print(f"{count:4} sanitize: {checked}, Oclgrind: {simulated}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["cost", "mutations"])
    parser.add_argument("cltrace")
    parser.add_argument("--checks", action="append")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    split = sys.argv.index("--") if "--" in sys.argv else parser.error("name a program after --")
    options = parser.parse_args(sys.argv[1:split])
    options.program = sys.argv[split + 1 :]
    with tempfile.TemporaryDirectory() as folder:
        {"cost": cost, "mutations": mutations}[options.measure](options, f"{folder}/t.cltrace")


if __name__ == "__main__":
    main()
