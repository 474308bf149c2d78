"""Optimizes or compiles the kernels in several ways, and compares the results under QEMU. See README.md."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "referee"))

from kernel import Failure, Kernel, compare, run  # noqa: E402
from targets import CLANG, TARGETS, AArch64  # noqa: E402

Way = TypeVar("Way")
GCC = "aarch64-linux-gnu-gcc"
# For each of the referee's targets, the cores that its harness can run, each with a compiler for it.
BUILDS = {
    "cortex-a55": [
        ("cortex-a55", [CLANG, *AArch64("cortex-a55").clang_flags]),
        ("cortex-a53", [CLANG, *AArch64("cortex-a53").clang_flags]),
        ("cortex-a55", [GCC, "-mcpu=cortex-a55", "-ffreestanding"]),
    ],
    "hexagon-v67": [("hexagon-v67", [CLANG, *TARGETS["hexagon-v67"].clang_flags])],
    # clang's vector combiner reads past the end of arrays.
    "hexagon-v67-hvx": [
        (
            "hexagon-v67-hvx",
            [CLANG, *TARGETS["hexagon-v67-hvx"].clang_flags, "-fvectorize", "-mllvm", "-hexagon-vector-combine=false"],
        )
    ],
}
LEVELS = [None, "-O1", "-O2"]


@dataclass
class Tally:
    loops: int = 0
    pipelined: int = 0
    least: int = 0
    problems: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        self.loops += other.loops
        self.pipelined += other.pipelined
        self.least += other.least
        self.problems += other.problems
        self.failures += other.failures


def rewrite(fugato: Path, arguments: list[str], core: str, work: Path) -> Tally:
    command = [str(fugato), *arguments, "--target", core, "-o", str(work / "output.s")]
    account = run([*command, "--remarks", str(work / "remarks.json"), "--dump", "modulo"]).stderr.decode().splitlines()
    loops = json.loads((work / "remarks.json").read_text())["loops"]
    pipelined = [loop for loop in loops if loop["status"] == "pipelined"]
    return Tally(
        loops=len(loops),
        pipelined=len(pipelined),
        least=sum(loop["optimal"] for loop in pipelined),
        problems=[line for line in account if line.startswith("{")],
        failures=[line for line in account if line.startswith("warning")]
        + [f"the loop on line {loop['line']} is not proven" for loop in pipelined if not loop["proven"]],
    )


def chosen(ways: list[Way], turn: int | None) -> list[Way]:
    """All the ways to build a kernel, or the one whose turn it is."""
    return ways if turn is None else [ways[turn % len(ways)]]


def verify_optimize(fugato: Path, target_name: str, kernel: Kernel, work: Path, turn: int | None) -> dict[str, Tally]:
    target = TARGETS[target_name]
    work.mkdir(parents=True)
    target.build_harness(kernel, work)

    def results(compiler: list[str], name: str) -> bytes:
        run([*compiler, "-w", "-c", str(work / f"{name}.s"), "-o", str(work / f"{name}.o")])
        return target.results(target.link(work / f"{name}.o"), kernel)

    tallies = {}
    for core, compiler in chosen(BUILDS[target_name], turn):
        build, tally = f"{compiler[0]} for {core}", Tally()
        try:
            run([*compiler, "-O3", *kernel.flags, "-S", str(kernel.path), "-o", str(work / "input.s")])
            tally = rewrite(fugato, ["optimize", str(work / "input.s")], core, work)
            compare(results(compiler, "input"), results(compiler, "output"), True)
        except Failure as failure:
            tally.failures.append(str(failure))
        tally.failures = [f"{kernel.name}, {build}: {failure}" for failure in tally.failures]
        tallies[build] = tally
    return tallies


def verify_compile(fugato: Path, core: str, kernel: Kernel, work: Path, turn: int | None) -> dict[str, Tally]:
    """From the C and from clang's LLVM IR, against the referee's reference and within its tolerances."""
    target = TARGETS[core]
    work.mkdir(parents=True)
    target.build_harness(kernel, work)
    clang = [CLANG, *target.clang_flags, str(kernel.path)]
    run([*clang, "-O0", "-c", "-o", str(work / "reference.o")])
    expected = target.results(target.link(work / "reference.o"), kernel)

    tallies = {}
    for level in chosen(LEVELS, turn):
        build, tally = f"{f'LLVM IR at {level}' if level else 'C'} for {core}", Tally()
        try:
            source = [str(work / "input.ll")] if level else [str(kernel.path), *kernel.flags]
            if level:
                run([*clang, level, *kernel.flags, "-S", "-emit-llvm", "-o", *source])
            tally = rewrite(fugato, ["compile", *source], core, work)
            compare(expected, target.results(target.link(work / "output.s"), kernel), False)
        except Failure as failure:
            tally.failures.append(str(failure))
        tally.failures = [f"{kernel.name}, {build}: {failure}" for failure in tally.failures]
        tallies[build] = tally
    return tallies


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of kernel files")
    parser.add_argument("--fugato", type=Path, required=True, help="the program to test")
    parser.add_argument("--problems", type=Path, help="write each pipelined loop's scheduling problem here")
    parser.add_argument("--compile", action="store_true", help="test `compile`, and not `optimize`")
    parser.add_argument("--sample", action="store_true", help="build each kernel in one way, and take turns")
    args = parser.parse_args()

    verify = verify_compile if args.compile else verify_optimize
    paths = [path for folder in args.folders for path in sorted(folder.glob("*.c"))]
    kernels = [Kernel.read(path, not args.compile) for path in paths]
    totals: dict[str, Tally] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(TARGETS["cortex-a55"].jobs) as pool:
        pairs = [(target, kernel) for kernel in kernels for target in BUILDS]
        if args.sample:
            pairs = [(list(BUILDS)[at % len(BUILDS)], kernel) for at, kernel in enumerate(kernels)]
        jobs = [
            (target, kernel, Path(scratch, target, kernel.name), at // len(BUILDS) if args.sample else None)
            for at, (target, kernel) in enumerate(pairs)
        ]
        for tallies in pool.map(lambda job: verify(args.fugato.resolve(), *job), jobs):
            for build, tally in tallies.items():
                totals.setdefault(build, Tally()).add(tally)

    for build, total in totals.items():
        print(f"{build}: {total.loops} loops, {total.pipelined} pipelined, {total.least} at a proven least II")
        print("".join(f"FAILED {failure}\n" for failure in total.failures), end="")
    if args.problems:
        args.problems.write_text("".join(f"{line}\n" for total in totals.values() for line in total.problems))
    return int(not totals or any(total.failures or not total.pipelined for total in totals.values()))


if __name__ == "__main__":
    sys.exit(main())
