"""A second build with nothing changed, against the first.

    python benchmarks/rebuild.py [--params laptop] [--cache NEW_FOLDER]

The second build finds its chapters up to date. A third executes them all again from the cache, as
after a change to the library. The models should be downloaded already. The run stops if the builds'
tables differ.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import report

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--params", default="laptop")
parser.add_argument("--cache", type=Path, help="keep the cache here; it must not exist yet")
options = parser.parse_args()

with TemporaryDirectory() as scratch:
    cache, out = options.cache or Path(scratch, "cache"), Path(scratch, "out")
    cache.mkdir()
    seconds, tables = [], []
    command = [sys.executable, "-m", "nblib", "build", "--params", options.params, "--out", out]
    for more in ([], [], ["--rerun"]):
        started = time.perf_counter()
        subprocess.run(command + more, env=os.environ | {"NBLIB_CACHE": str(cache)}, check=True)
        seconds.append(time.perf_counter() - started)
        tables.append({path.name: path.read_bytes() for path in (out / "results").iterdir()})
for index, work in enumerate(["a second build", "a build with --rerun"], start=1):
    if changed := [name for name in tables[0] if tables[0][name] != tables[index].get(name)]:
        sys.exit(f"{work} changed {', '.join(changed)}.")
    report(work, seconds[index], "the first", seconds[0], f"{len(tables[0])} identical tables.")
