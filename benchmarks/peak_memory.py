"""Wall time and peak memory of one `bridgezone train` command. Linux only.

python benchmarks/peak_memory.py EXPERIMENT [key=value ...]
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

TRIALS = ("ray::SeedTrial", "ray::ResourceTrainable")


def peak_memory(command, every):
    """Waits for a `Popen`. Returns the most bytes seen, for all its processes and a trial.

    They are proportional set sizes (PSS), in which a page that processes share counts once.
    """
    peaks, root = Counter(), psutil.Process(command.pid)
    while command.poll() is None:
        sizes = Counter()
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                size = process.memory_full_info().pss
                sizes["all processes"] += size
                if " ".join(process.cmdline()).startswith(TRIALS):
                    sizes |= Counter({"a trial": size})
        peaks |= sizes
        with suppress(subprocess.TimeoutExpired):
            command.wait(every)
    return peaks


def main():
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        program = Path(sys.executable).with_name("bridgezone")
        command = [program, "train", *sys.argv[1:], "--out", out]
        driver = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peaks = peak_memory(driver, every=0.5)
    print(f"exit code {driver.returncode} after {time.perf_counter() - started:.0f} s")
    for name, size in peaks.items():
        print(f"{name}: {size / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
