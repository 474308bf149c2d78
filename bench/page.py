"""Measures all that the benchmark page reports, and writes that page with its chart. See README.md."""

from __future__ import annotations

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "referee"))

import measure  # noqa: E402
from kernel import Failure  # noqa: E402
from measure import Measurement, Subject, table  # noqa: E402
from referee import CAP, Row  # noqa: E402

DOCS = HERE.parent / "docs"
METHODS = ["auto", "superloop"]
COLOURS = ["#2f7ed8", "#e08a1e", "#2e9e62"]
ROW_HEIGHT, LEFT, TOP, OCTAVE = 15, 110, 52, 150
LEAST_SHOWN, MOST_SHOWN = 0.8, 12.0

Results = dict[str, list[Measurement]]


def speedups(rows: Iterable[Row]) -> list[float]:
    return [row.speedup or 0.0 for row in rows]


def mean(rows: Iterable[Row]) -> str:
    return f"{statistics.geometric_mean(min(value, CAP) for value in speedups(rows)):.2f}x"


def summary(results: Results) -> str:
    def times(items: list[Measurement]) -> list[float]:
        return [item.milliseconds or 0.0 for item in items]

    def deviation(items: list[Measurement]) -> float:
        return max(abs(value) for item in items for value in item.deviations.values())

    figures: dict[str, Callable[[list[Measurement]], str]] = {
        "Geometric mean": lambda items: mean(item.timed for item in items),
        "Worst kernel": lambda items: f"{min(speedups(item.timed for item in items)):.2f}x",
        "Geometric mean at n = 8": lambda items: mean(item.small for item in items),
        "Median wall time": lambda items: f"{statistics.median(times(items)):.0f} ms",
        "Longest wall time": lambda items: f"{max(times(items)):.0f} ms",
        "Peak memory": lambda items: f"{max(item.megabytes or 0.0 for item in items):.0f} MB",
        "`fugato run` off the referee by at most": lambda items: f"{deviation(items):.1%}",
    }
    return table(["", *results], ([title, *map(figure, results.values())] for title, figure in figures.items()))


def kernel_table(compiled: Results, optimized: Results) -> str:
    titles = [f"{target}: {column}" for target in compiled for column in ("cycles", "`compile`", "`optimize`")]

    def row(at: int) -> list[str]:
        pairs = [(compiled[target][at].timed, optimized[target][at].timed) for target in compiled]
        cells = [[f"{ours.cost:.0f}", f"{ours.speedup:.2f}x", f"{again.speedup:.2f}x"] for ours, again in pairs]
        return [pairs[0][0].kernel, *(cell for group in cells for cell in group)]

    count = len(next(iter(compiled.values())))
    return "The cycles are those of `compile`.\n\n" + table(["Kernel", *titles], map(row, range(count)))


def chart(results: Results) -> str:
    """One row for each kernel and one dot for each core, on a scale of powers of two."""

    def x(speedup: float) -> int:
        return LEFT + round(OCTAVE * math.log2(min(max(speedup, LEAST_SHOWN), MOST_SHOWN) / LEAST_SHOWN))

    rows = sorted(zip(*results.values(), strict=True), key=lambda row: -math.prod(speedups(it.timed for it in row)))
    width, bottom = x(MOST_SHOWN) + 16, TOP + ROW_HEIGHT * len(rows)
    shapes = [f'<rect width="{width}" height="{bottom + 8}" fill="#fff"/>']
    for tick in (1, 2, 4, 8):
        shapes.append(f'<path d="M{x(tick)} {TOP - 8}V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        shapes.append(f'<text x="{x(tick)}" y="{TOP - 12}" text-anchor="middle">{tick}x</text>')
    for at, (target, colour) in enumerate(zip(results, COLOURS, strict=False)):
        shapes.append(f'<text x="{LEFT + 170 * at}" y="16" fill="{colour}">● {target}</text>')
    for at, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * at + 4
        shapes.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{row[0].timed.kernel}</text>')
        shapes.append(f'<path d="M{LEFT} {y}H{width - 16}" stroke="#eee"/>')
        dots = zip(speedups(item.timed for item in row), COLOURS, strict=False)
        shapes += [f'<circle cx="{x(speedup)}" cy="{y}" r="4" fill="{colour}"/>' for speedup, colour in dots]
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 8}"'
    return "\n".join([f'<svg {frame} font-family="sans-serif" font-size="12">', *shapes, "</svg>\n"])


def measure_kernels(subject: Subject) -> Results:
    results, paths = {}, measure.kernel_files([HERE / "kernels"])
    for target in measure.DEFAULT_TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            results[target] = measure.measure_target(subject, target, paths, None, Path(scratch))
        if failures := [f"{item.timed.kernel}: {failure}" for item in results[target] for failure in item.failures]:
            raise Failure(f"{subject.verb} on {target}: {'; '.join(failures)}")
    return results


def measure_nests(fugato: Path, method: str) -> list[Row]:
    line = f"{measure.shell_word(fugato)} superloop {{c}} {{flags}} --method {method} -o {{out}}"
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch) / "figures.json"
        command = measure.referee_command("host", sorted((HERE / "nests").glob("*.c")), line, figures)
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            raise Failure(f"the referee rejects a nest under --method {method}")
        return measure.read_rows(figures)


def nest_table(runs: list[list[Row]]) -> str:
    rows = [[own[0].kernel, *(f"{value:.2f}x" for value in speedups(own))] for own in zip(*runs, strict=True)]
    return table(
        ["Nest", *(f"`--method {method}`" for method in METHODS)], [*rows, ["Geometric mean", *map(mean, runs)]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fugato", type=Path, required=True, help="the program to measure")
    parser.add_argument("--shares", type=Path, required=True, help="what `cargo xtask shares` printed")
    args = parser.parse_args()
    fugato = args.fugato.resolve()
    compiled, optimized = (measure_kernels(Subject(fugato, verb)) for verb in ("compile", "optimize"))
    template = (HERE / "page.template").read_text(encoding="utf-8")
    page = template.format(
        cap=CAP,
        cores=os.cpu_count(),
        compiled=summary(compiled),
        optimized=summary(optimized),
        kernels=kernel_table(compiled, optimized),
        nests=nest_table([measure_nests(fugato, method) for method in METHODS]),
        shares=args.shares.read_text().strip(),
    )
    (DOCS / "performance.svg").write_text(chart(compiled), encoding="utf-8")
    (DOCS / "performance.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
