"""Time and peak memory of each feature, through the interface that users call, on usual and large inputs.

    python benchmarks/interfaces.py [--only envs agents commands first-use] [--match REGEX] [--cpu]

Each row is a fresh process. A large row names its job as a multiple of a usual row's, and then gives its time
and memory as multiples too: neither should be the larger.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator

import interface_calls
import interface_commands
from interface_cases import CLOCK, Group, Measurement

GROUPS = {
    "envs": interface_calls.ENVS,
    "agents": interface_calls.AGENTS,
    "commands": interface_commands.COMMANDS,
    "first-use": interface_commands.FIRST_USE,
}


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def show(group: Group, match: str) -> Iterator[str]:
    """Print a table, a row at a time, and yield the causes of failures. Growth is that of the last time."""
    wanted = [case for case in group.cases if re.search(match, case.name)]
    if not wanted:
        return
    header = [group.title, *group.times, "Peak, MB", "Job ×", "Time ×", "Memory ×"]
    header = header if any(case.usual for case in group.cases) else header[:-3]
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    group.prepare()
    found: dict[str, Measurement] = {}
    for case in group.cases:
        if case in wanted or any(each.usual is case for each in wanted):
            try:
                own = found[case.name] = case.measure()
            except ChildProcessError as error:
                yield str(error)
                continue
            growth = [None] * 3
            if case.usual and (usual := found.get(case.usual.name)):
                growth = [case.job, own.times[-1] / usual.times[-1], own.peak_mb / usual.peak_mb]
            cells = [case.name, *map(number, [*own.times, own.peak_mb, *growth])]
            print(f"| {' | '.join(cells[: len(header)])} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="these tables")
    parser.add_argument("--match", default="", metavar="REGEX", help="only rows whose names match")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    sys.dont_write_bytecode = False  # Children inherit it.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        os.environ[CLOCK] = "process_time" if options.cpu else "perf_counter"
        failures = [cause for name in options.only for cause in show(GROUPS[name], options.match)]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
