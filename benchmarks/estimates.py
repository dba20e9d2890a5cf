"""Each time that pixsift predicts, beside the time that was then taken.

    python benchmarks/estimates.py FOLDER [FOLDER ...] [--sample 5%] [--deep]

A `!` marks a range that missed, or a single figure that was off by more than a third. The time left
in a step is judged while at least three seconds of it remain.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from pixsift.db import scans
from pixsift.jobs.tasks import task_state
from pixsift.services.deep_pass import pass_state
from pixsift.settings import Settings, usable_cores
from pixsift.workspace import open_workspace

LOOK_SECONDS, LEAST_LEFT = 0.2, 3


def scan(workspace, folder, *options):
    """Its JSON, its seconds, and by step each time left that it told, over the true one."""
    command = [sys.executable, "-m", "pixsift", "scan", folder, "--json", *options]
    env = os.environ | {"PIXSIFT_HOME": str(workspace.settings.home)}
    seen, started_at = defaultdict(list), time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with workspace.database.read() as connection:
                for each in scans.with_status(connection, "running"):
                    seen[each.step].append((each.read_at, each.seconds_left))
            time.sleep(LOOK_SECONDS)
        taken = time.perf_counter() - started_at
        output.seek(0)
        printed = json.load(output)
    ratios = {
        step: [
            left / true for at, left in looks if left and (true := looks[-1][0] - at) >= LEAST_LEFT
        ]
        for step, looks in seen.items()
    }
    return printed, taken, {step: each for step, each in ratios.items() if each}


def is_near(ratio):
    return np.abs(np.asarray(ratio) - 1) <= 1 / 3


def print_progress(ratios):
    for step, each in ratios.items():
        share = is_near(each).mean()
        print(
            f"  {step}: {share:.0%} of {len(each)} within a third{'!' * int(share < 0.9)}, "
            f"from {min(each):.2f} to {max(each):.2f} times the truth"
        )


def measure(workspace, folder, sample, deep):
    estimate = scan(workspace, folder, "--sample", sample)[0]["estimate"]
    (_, taken, ratios), told = scan(workspace, folder), estimate["full_scan"]
    predicted = "{seconds:.1f} s ({low:.1f} to {high:.1f})".format(**told)
    mark = "" if told["low"] <= taken <= told["high"] else "!"
    print(f"{folder.name}, {estimate['total']:,}: predicted {predicted}, taken {taken:.1f} s{mark}")
    print_progress(ratios)
    if deep:
        seconds = pass_state(workspace, 1, processes=usable_cores()).seconds
        ratios = scan(workspace, folder, "--deep")[2]
        task = task_state(workspace, 1, "deep").finished
        taken = task.finished_at - task.started_at
        mark = "" if is_near(seconds / taken) else "!"
        print(f"  the deep pass: predicted {seconds:.1f} s, taken {taken:.1f} s{mark}")
        print_progress(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sample", default="5%")
    parser.add_argument("--deep", action="store_true", help="also run the deep pass")
    options = parser.parse_args()
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as home, open_workspace(Settings(Path(home))) as opened:
            measure(opened, folder, options.sample, options.deep)


if __name__ == "__main__":
    main()
