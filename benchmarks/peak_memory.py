"""Wall time and peak resident memory of one `bridgezone train` command.

python benchmarks/peak_memory.py EXPERIMENT [key=value ...]
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

TRIALS = ("ray::SeedTrial", "ray::ResourceTrainable")


def main():
    peaks, started = defaultdict(int), time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        program = Path(sys.executable).with_name("bridgezone")
        command = [program, "train", *sys.argv[1:], "--out", out]
        driver = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while driver.poll() is None:
            total = 0
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.Error):
                    size = process.memory_info().rss
                    total += size
                    if " ".join(process.cmdline()).startswith(TRIALS):
                        peaks["a trial"] = max(peaks["a trial"], size)
            peaks["all processes"] = max(peaks["all processes"], total)
            time.sleep(0.1)
    print(f"exit code {driver.returncode} after {time.perf_counter() - started:.0f} s")
    for name, size in peaks.items():
        print(f"{name}: {size / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
