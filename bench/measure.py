"""Measures `fugato optimize` or `compile`, and `fugato run` with the referee, and prints Markdown. See README.md."""

from __future__ import annotations

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "referee"))

from kernel import Failure, Kernel, run  # noqa: E402
from referee import CAP, Row  # noqa: E402
from simulation import derive_call, simulated_cycles  # noqa: E402
from targets import TARGETS, Emulated  # noqa: E402

DEFAULT_TARGETS = ["cortex-a55", "hexagon-v67", "hexagon-v67-hvx"]
SMALL_SIZE = 8
TIMED_RUNS = 3


@dataclass
class Measurement:
    """One kernel on one target. A figure that could not be measured is absent, and `failures` says why."""

    timed: Row
    small: Row
    deviations: dict[str, float] = field(default_factory=dict)
    milliseconds: float | None = None
    megabytes: float | None = None
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Subject:
    """The program, and which of its commands is measured."""

    program: Path
    verb: str

    @property
    def compiles(self) -> bool:
        return self.verb == "compile"

    def arguments(self, kernel: Kernel, work: Path) -> list[str]:
        return [str(kernel.path), *kernel.flags] if self.compiles else [str(work / "input.s")]


def shell_word(program: Path) -> str:
    """The path as it must stand in the referee's `--with`, which is a format string for a shell command."""
    return shlex.quote(str(program)).replace("{", "{{").replace("}", "}}")


def referee_command(target: str, paths: list[Path], line: str, figures: Path) -> list[str]:
    referee = [sys.executable, str(HERE / "referee/referee.py")]
    return [*referee, target, *map(str, paths), "--with", line, "--json", str(figures)]


def read_rows(figures: Path) -> list[Row]:
    return [Row(**row) for row in json.loads(figures.read_text())]


def run_referee(subject: Subject, target: str, paths: list[Path], size: int | None, folder: Path) -> list[Row]:
    print(f"{target}: refereeing {len(paths)} kernels at size {size or 'as given'}", file=sys.stderr)
    figures = folder / "figures.json"
    source = "{c} {flags}" if subject.compiles else "{s}"
    line = f"{shell_word(subject.program)} {subject.verb} {source} --target {target} -o {{out}}"
    command = referee_command(target, paths, line, figures)
    command += ["--keep", str(folder), *([f"--size={size}"] if size else [])]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if not figures.exists():
        raise Failure(f"the referee stopped: {done.stdout.strip().splitlines()[-1:]}")
    return read_rows(figures)


def measure_resources(measurement: Measurement, subject: Subject, target: str, kernel: Kernel, work: Path) -> None:
    """GNU time reads the peak, because a child of this process would inherit Python's."""
    peak = work / "peak.txt"
    command = ["time", "--format=%M", f"--output={peak}", str(subject.program), subject.verb]
    command += subject.arguments(kernel, work)
    seconds = []
    for _ in range(TIMED_RUNS):
        started = time.perf_counter()
        run([*command, "--target", target, "-o", str(work / "timed.s")])
        seconds.append(time.perf_counter() - started)
    measurement.milliseconds = 1000 * statistics.median(seconds)
    measurement.megabytes = int(peak.read_text()) * 1024 / 1e6


def measure_simulator(measurement: Measurement, fugato: Path, target: str, kernel: Kernel, work: Path) -> None:
    call = derive_call(kernel, TARGETS[target], work)
    row = measurement.timed
    for when, name, cycles in [("before", "input.s", row.peers.get("input")), ("after", "output.s", row.cost)]:
        if cycles:
            measurement.deviations[when] = simulated_cycles(fugato, work / name, target, call) / cycles - 1


def measure_target(
    subject: Subject, target: str, paths: list[Path], size: int | None, folder: Path
) -> list[Measurement]:
    timed = run_referee(subject, target, paths, size, folder / "timed")
    small = timed if size == SMALL_SIZE else run_referee(subject, target, paths, SMALL_SIZE, folder / "small")
    measurements = [Measurement(*rows) for rows in zip(timed, small, strict=True)]
    for path, measurement in zip(paths, measurements, strict=True):
        work, kernel = folder / "timed" / path.stem, Kernel.read(path, not subject.compiles, size)
        if wrong := [row for row in (measurement.timed, measurement.small) if not row.speedup]:
            measurement.failures.append(f"referee: {wrong[0].failure or 'no peer has a cost'}")
        try:
            measure_resources(measurement, subject, target, kernel, work)
        except Failure as failure:
            measurement.failures.append(f"{subject.verb}: {failure}")
        try:
            measure_simulator(measurement, subject.program, target, kernel, work)
        except Failure as failure:
            measurement.failures.append(f"run: {failure}")
    return measurements


def table(titles: list[str], rows: Iterable[list[str]]) -> str:
    lines = [titles, ["---"] + ["--:"] * (len(titles) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell(value: float | None, style: str) -> str:
    return "-" if value is None else style.format(value)


def speedup_cells(row: Row) -> list[str]:
    best = min(row.peers.values(), default=None)
    return [cell(best, "{:.0f}"), cell(row.cost, "{:.0f}"), cell(row.speedup, "{:.2f}x")]


def print_table(subject: Subject, measurements: list[Measurement]) -> None:
    timed = ["Best peer" if subject.compiles else "Input", "Ours", "Speed-up"]
    small = [f"{title}, n = {SMALL_SIZE}" for title in timed]
    titles = ["Kernel", *timed, *small, "`run` before", "`run` after"]
    rows = []
    for item in measurements:
        deviations = [cell(item.deviations.get(when), "{:+.1%}") for when in ("before", "after")]
        rows.append([item.timed.kernel, *speedup_cells(item.timed), *speedup_cells(item.small), *deviations])
    print(table(titles, rows))


def print_summary(subject: Subject, measurements: list[Measurement]) -> None:
    def figures(pick: Callable[[Measurement], float | None]) -> list[tuple[float, str]]:
        return [(value, item.timed.kernel) for item in measurements if (value := pick(item)) is not None]

    def label(title: str, found: list[tuple[float, str]]) -> str:
        return f"- {title}" + (f" ({len(found)} of {len(measurements)})" if len(found) < len(measurements) else "")

    timed, small = figures(lambda item: item.timed.speedup), figures(lambda item: item.small.speedup)
    for title, found in [("Speed-up", timed), (f"Speed-up at n = {SMALL_SIZE}", small)]:
        if found:
            mean = statistics.geometric_mean(min(value, CAP) for value, _ in found)
            print(f"{label(title, found)}: geomean {mean:.2f}x, worst {min(found)[0]:.2f}x ({min(found)[1]})")
    times, peaks = figures(lambda item: item.milliseconds), figures(lambda item: item.megabytes)
    for title, unit, found in [("Wall time", "ms", times), ("Peak memory", "MB", peaks)]:
        if found:
            median, (most, name) = statistics.median(value for value, _ in found), max(found)
            heading = label(f"{title} of `{subject.verb}`", found)
            print(f"{heading}: median {median:.0f} {unit}, maximum {most:.0f} {unit} ({name})")
    if found := figures(lambda item: max(map(abs, item.deviations.values()), default=None)):
        print(f"{label('Worst deviation of `run` from the referee', found)}: {max(found)[0]:.1%} ({max(found)[1]})")
    for item in measurements:
        for failure in item.failures:
            print(f"- FAILED {item.timed.kernel}: {failure}")


def kernel_files(places: list[Path]) -> list[Path]:
    paths = [path for place in places for path in (sorted(place.glob("*.c")) if place.is_dir() else [place])]
    if not paths:
        raise Failure("no kernel files there")
    for path in paths:
        if not path.is_file() or not Kernel.read(path, True).calls:
            raise Failure(f"{path} is not a file with a `// call:` comment")
    if len({path.stem for path in paths}) < len(paths):
        raise Failure("two kernels have the same name")
    return paths


def main() -> int:
    emulated = [name for name, target in TARGETS.items() if isinstance(target, Emulated)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", type=Path, default=[HERE / "kernels"], help="files, or folders of them")
    parser.add_argument("--fugato", type=Path, required=True, help="the program to measure")
    parser.add_argument("--target", action="append", choices=emulated, help="may repeat")
    parser.add_argument("--size", type=int, help="time every kernel at this size")
    parser.add_argument("--compile", action="store_true", help="compile the C, against the best peer")
    args = parser.parse_args()
    subject = Subject(args.fugato.resolve(), "compile" if args.compile else "optimize")

    paths, failed = kernel_files(args.kernels), False
    for target in args.target or DEFAULT_TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            measurements = measure_target(subject, target, paths, args.size, Path(scratch))
        print(f"### {target}, modelled cycles\n")
        print_table(subject, measurements)
        print()
        print_summary(subject, measurements)
        print(flush=True)
        failed |= any(item.failures for item in measurements)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
