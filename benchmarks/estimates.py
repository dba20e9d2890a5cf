"""The time that a sample predicts for the full scan, beside the time that the full scan takes.

python benchmarks/estimates.py FOLDER [FOLDER ...] [--sample 5%]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def scan(folder, home, *options):
    command = [sys.executable, "-m", "pixsift", "scan", folder, "--json", *options]
    environment = os.environ | {"PIXSIFT_HOME": home}
    return json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sample", default="5%")
    options = parser.parse_args()
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as home:
            estimate = scan(folder, home, "--sample", options.sample)["estimate"]
            started_at = time.perf_counter()
            scan(folder, home)
            taken = time.perf_counter() - started_at
        predicted = "{seconds:.1f} s ({low:.1f} to {high:.1f})".format(**estimate["full_scan"])
        print(f"{folder.name}, {estimate['total']:,}: predicted {predicted}, taken {taken:.1f} s")


if __name__ == "__main__":
    main()
