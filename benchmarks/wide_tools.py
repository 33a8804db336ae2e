"""Time and memory of everything but training, on small and large inputs. Linux only.

python -m benchmarks.wide_tools [PATTERN]

PATTERN is a regular expression, and picks rows by "table, case". The first table starts each
command afresh on a small input. The others run in one process, after the imports: milliseconds of
CPU time, and the rise of the peak memory in MB. Growth is from the middle size to the largest,
beside the growth of the work that the job must do.
"""

import argparse
import ctypes
import gc
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from benchmarks import wide_commands, wide_functions

TABLES = {
    "Graphs": wide_functions.graphs,
    "Envs": wide_functions.envs,
    "Policies": wide_functions.policies,
    "Stock RLlib": wide_functions.stock_rllib,
    "Playing": wide_commands.playing,
    "Reports": wide_commands.reports,
    "Networks": wide_commands.networks,
}
STATUS = Path("/proc/self/status")
TELL = f"import atexit, os; atexit.register(lambda: os.write(2, open('{STATUS}', 'rb').read()))"


def megabytes(status):
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def afresh(name, code):
    cpu, wall = cpu_seconds(), time.perf_counter()
    command = [sys.executable, "-c", f"{TELL}; {code}"]
    status = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    return f"| {name} | {wall:.2f} | {cpu:.2f} | {megabytes(status):,.0f} |"


def measured(call):
    """Milliseconds and megabytes."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, started = megabytes(STATUS.read_text()), cpu_seconds()
    call()
    return 1e3 * (cpu_seconds() - started), megabytes(STATUS.read_text()) - before


def row(case):
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        case.prepare(case.sizes[1])()  # Imports and compiles.
        gc.freeze()  # Or a collection would go through all that was imported.
        times, peaks = zip(*(measured(case.prepare(size)) for size in case.sizes), strict=True)
    cells = [
        case.name,
        " / ".join(f"{size:,}" for size in case.sizes) + f" {case.unit}",
        " / ".join(f"{each:,.{0 if each >= 10 else 1}f}" for each in times),
        " / ".join(f"{each:,.0f}" for each in peaks),
        f"{times[-1] / times[-2]:.1f}",
        f"{(case.sizes[-1] / case.sizes[-2]) ** case.power:,.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def print_table(columns, rows):
    for number, line in enumerate(rows):
        if not number:
            print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    wanted = re.compile(parser.parse_args().pattern).search
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["BRIDGEZONE_CACHE"] = f"{folder}/cache"
        print_table(
            ["Start-up", "Wall s", "CPU s", "MB"],
            (afresh(*each) for each in wide_commands.starts() if wanted(f"Start-up, {each[0]}")),
        )
        for title, cases in TABLES.items():
            print_table(
                [title, "Size", "ms", "MB", "Growth", "Of the work"],
                (row(case) for case in cases() if wanted(f"{title}, {case.name}")),
            )


if __name__ == "__main__":
    main()
