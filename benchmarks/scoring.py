"""Time ``nblib score`` against a plain scorer, and measure how it grows with the file.

    python benchmarks/scoring.py --fasttext lid.176.ftz [--only speed|growth]

Both sides run as whole processes on LCB's published replies and compute LCB's three metrics.
The run stops if their figures differ. CPU time is printed beside wall time, since only it can be
trusted on a busy machine.
"""

import argparse
import csv
import io
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from nblib.data.downloads import LCB_MODELS, fetch

PLAIN_SCORER = Path(__file__).with_name("plain_scorer.py")
NBLIB = Path(sys.executable).with_name("nblib")
# An installed package has its bytecode, so a checkout is allowed to keep its own.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def run(*command: str | Path) -> Run:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=ENVIRONMENT)
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
    wall = time.perf_counter() - started
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def fasttext_options(model: Path) -> list[str | Path]:
    return ["--detector", "fasttext", "--detector-model", model, "--metrics", "lpr,acc,wpr"]


def check_agreement(plain: str, ours: str) -> None:
    figures = {
        (row["task"], row["source"], row["language"]): row
        for row in csv.DictReader(io.StringIO(ours))
    }
    for row in csv.DictReader(io.StringIO(plain)):
        other = figures[row["task"], row["source"], row["language"]]
        for metric in ("lpr", "acc", "wpr"):
            if abs(float(row[metric] or -1) - float(other[metric] or -1)) > 0.01:
                sys.exit(f"The scorers disagree on {metric}: {row} against {other}")


def speed(model: Path, repeats: int) -> None:
    print("file, plain cpu s, nblib cpu s, cpu ratio, plain wall s, nblib wall s, wall ratio")
    for name in LCB_MODELS:
        file = fetch(f"lcb/outputs/{name}.csv")
        pairs = [
            (
                run(sys.executable, PLAIN_SCORER, file, model, fetch("lcb/words")),
                run(NBLIB, "score", file, "--format", "csv", *fasttext_options(model)),
            )
            for _ in range(1 + repeats)
        ][1:]  # the first pair warms the caches, jieba's among them
        check_agreement(pairs[0][0].output, pairs[0][1].output)
        cells = []
        for clock in ("cpu", "wall"):
            plain, ours = (
                statistics.median(getattr(one, clock) for one in side)
                for side in zip(*pairs, strict=True)
            )
            cells += [plain, ours, plain / ours]
        print(name, *(f"{cell:.2f}" for cell in cells), sep=", ", flush=True)


def write_log(path: Path, size: int) -> None:
    """Published replies, drawn at random. Each line gets a number, so that no two are the same."""
    rows = []
    for name in LCB_MODELS:
        with fetch(f"lcb/outputs/{name}.csv").open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for number, row in enumerate(random.Random(0).choices(rows, k=size)):
            lines = [line and f"{line} {number}" for line in row["completion"].split("\n")]
            writer.writerow(row | {"completion": "\n".join(lines)})


def growth(model: Path) -> None:
    print("set-up, replies, cpu s, wall s, peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for size in (10_000, 100_000):
            write_log(log := Path(folder, "log.csv"), size)
            for name, options in (
                ("fasttext lpr acc wpr", fasttext_options(model)),
                ("default", []),
            ):
                wall, cpu, megabytes, _ = run(NBLIB, "score", log, "--format", "csv", *options)
                print(f"{name}, {size}, {cpu:.1f}, {wall:.1f}, {megabytes:.0f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fasttext", type=Path, help="a fastText model; by default lid.176.bin")
    parser.add_argument("--only", choices=["speed", "growth"])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    fasttext_model = arguments.fasttext or fetch("fasttext/lid.176.bin")
    if arguments.only != "growth":
        speed(fasttext_model, arguments.repeats)
    if arguments.only != "speed":
        growth(fasttext_model)
