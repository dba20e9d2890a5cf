"""Scan folders from a disk and from S3 with a delay, and compare the times and the results.

    python benchmarks/object_storage.py PHOTOGRAPHS [MORE...] [--runs 3] [--delay 30]

It needs SeaweedFS's `weed` on the PATH. The server and the proxy that adds the delay run on
loopback, and take their share of the same cores. Every scan starts with an empty store and cache.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from buckets import PROVIDERS, Prefix, gateway, providers_settings, seaweed
from servers import PIXSIFT

DELAY_MS = 30


@contextmanager
def delayed_s3(milliseconds: float = DELAY_MS):
    """Gives a maker of empty prefixes. From here on, all providers are this server."""
    for name in [name for name in os.environ if name.startswith(PROVIDERS)]:
        del os.environ[name]
    with seaweed() as port, gateway(port, delay=milliseconds / 1000) as server:
        os.environ.update(providers_settings(server.url))
        yield lambda: Prefix(port, server)


def run(home: Path, *words: object) -> tuple[float, float]:
    """The command's wall time, and the CPU time of all its processes."""
    env = os.environ | {"PIXSIFT_HOME": str(home)}
    before, started_at = os.times(), time.monotonic()
    done = subprocess.run([*PIXSIFT, *map(str, words)], env=env, capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.monotonic() - started_at, sum(os.times()[2:4]) - sum(before[2:4])


def exported(home: Path, dataset: object) -> dict[str, bytes]:
    """The summary, and every file of the cleaned dataset but the record, which has a date."""
    run(home, "export", dataset, out := home.with_name(f"{home.name}-out"), "--format", "copies")
    run(home, "export", dataset, out / "summary.csv", "--table", "issues_summary")
    files = (path for path in out.rglob("*") if path.is_file())
    found = {str(path.relative_to(out)): path.read_bytes() for path in files}
    return {
        name: data for name, data in found.items() if name not in (".pixsift-output", "export.json")
    }


def compare(folder: Path, prefix: Prefix, runs: int, scratch: Path) -> None:
    url, server = prefix.upload(folder), prefix.gateway
    local, remote = [], []
    for number in range(runs):
        local.append(run(here := scratch / f"local{number}", "scan", folder))
        server.log = []
        remote.append(run(there := scratch / f"remote{number}", "scan", url))
    requests, server.log = server.log, []
    run(there, "scan", url)
    again = server.log[:]
    ours, theirs = exported(here, folder), exported(there, url)

    images = ours["summary.csv"].count(b"\n") - 1
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    sent = sum(request.sent for request in requests)
    (wall, cpu), (far_wall, far_cpu) = (
        map(statistics.median, zip(*t, strict=True)) for t in (local, remote)
    )
    different = sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
    print(
        f"{folder}: {images:,} images in {len(sizes):,} files\n"
        f"  disk {wall:.1f} s, bucket {far_wall:.1f} s: {far_wall / wall:.2f} times "
        f"(CPU {cpu:.1f} s and {far_cpu:.1f} s)\n"
        f"  for each image, {len(requests) / images:.2f} requests and {sent / images:,.0f} bytes, "
        f"{sent / sum(sizes):.2f} times the files' size\n"
        f"  unchanged rescan: {len(again)} requests, "
        f"of which {sum(request.is_listing for request in again)} are listings\n"
        f"  results and export: {f'DIFFERENT {different[:5]}' if different else 'equal'}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=3, help="the median is given")
    parser.add_argument("--delay", type=float, default=DELAY_MS, help="ms added to each request")
    options = parser.parse_args()
    with delayed_s3(options.delay) as new_prefix:
        for folder in options.folders:
            with tempfile.TemporaryDirectory() as scratch:
                compare(folder, new_prefix(), options.runs, Path(scratch))


if __name__ == "__main__":
    main()
