"""Kernel files, and the records that harness.c writes when it calls one."""

from __future__ import annotations

import re
import struct
import subprocess
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SIZES = [*range(21), 23, 31, 32, 33, 47, 63, 64, 65, 127, 128, 129, 257, 391, 777]
LAYOUTS = ["after a guard page", "before a guard page", "staggered", "staggered more"]
TOLERANCE = {"f": 1e-4, "d": 1e-10}  # relative to the largest magnitude in the buffer


class Failure(Exception):
    """A step that went wrong, in one line."""


def run(command: list[str], stdin: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if check and done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        raise Failure(next((line for line in lines if "error" in line), lines[0])[:200])
    return done


@dataclass(frozen=True)
class Kernel:
    path: Path
    calls: list[str]
    size: int
    flags: list[str]
    exact: bool  # whether results must match the reference bit for bit

    @property
    def name(self) -> str:
        return self.path.stem

    @staticmethod
    def read(path: Path, exact: bool, size: int | None = None) -> Kernel:
        def lines(key: str) -> list[str]:
            return re.findall(rf"^// {key}: (.*)$", path.read_text(), re.MULTILINE)

        flags = ["-ffp-contract=fast", *" ".join(lines("flags")).split()]
        return Kernel(path.resolve(), lines("call"), size or int((lines("size") or ["1024"])[0]), flags, exact)

    def cases_header(self, entry: str, sizes: list[int]) -> str:
        """C text that declares `entry` with the kernel's type and calls it as the file's comments say."""
        calls = "".join(f"  if (call == {index}) {{ {call}; }}\n" for index, call in enumerate(self.calls))
        return (
            f'#define {self.name} only_for_its_type\n#include "{self.path}"\n#undef {self.name}\n'
            f'extern __typeof__(only_for_its_type) {self.name} __asm__("{entry}");\n'
            f"#define SIZES {', '.join(map(str, sizes))}\n#define CALLS {len(self.calls)}\n"
            f"static void run_call(int call, int n) {{\n{calls}}}\n"
        )


def records(output: bytes) -> Iterator[tuple[str, bytes]]:
    at = 0
    while at + 5 <= len(output):
        (length,) = struct.unpack_from("<I", output, at + 1)
        yield chr(output[at]), output[at + 5 : at + 5 + length]
        at += 5 + length


def close(kind: str, expected: bytes, actual: bytes) -> bool:
    if kind not in TOLERANCE or len(expected) != len(actual):
        return False
    wanted, found = array(kind, expected), array(kind, actual)
    allowed = TOLERANCE[kind] * max(1.0, *map(abs, wanted))
    return all(abs(a - b) <= allowed for a, b in zip(wanted, found, strict=True))


def compare(expected: bytes, actual: bytes, exact: bool) -> None:
    """Raises Failure, naming the case, at the first record that differs."""
    found = (record for record in records(actual) if record[0] != "T")
    case = "start-up"
    for kind, wanted in records(expected):
        if kind == "T":
            continue
        found_kind, got = next(found, ("!", b"a crash"))
        if found_kind == "!":
            raise Failure(f"{got.decode()} ({case})")
        if kind == "C":
            call, size, layout = struct.unpack("<3i", wanted)
            case = f"call {call + 1}, n = {size}, buffers {LAYOUTS[layout]}"
        if got != wanted and (exact or not close(kind, wanted, got)):
            raise Failure(f"a wrong result ({case})")
