"""Runs the call that the referee timed in fugato's simulator."""

from __future__ import annotations

import json
import re
import struct
from contextlib import chdir
from pathlib import Path

from calls import Buffer, arguments, evaluate, parameter_types
from kernel import Failure, Kernel, records, run
from targets import CLANG, Target


def npy(buffer: Buffer, data: bytes) -> bytes:
    """A one-dimensional array in version 1.0 of NumPy's format."""
    width = int(buffer.element[1:]) // 8
    if len(data) != width * buffer.count:
        raise Failure(f"{buffer} does not match the referee's buffer of {len(data)} bytes")
    header = f"{{'descr': '<{buffer.element[0]}{width}', 'fortran_order': False, 'shape': ({buffer.count},), }}"
    header += " " * (-(len(header) + 11) % 64) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def referee_data(kernel: Kernel, target: Target, work: Path, count: int) -> list[bytes]:
    """The buffers on entry to the timed call: what the harness records when the kernel does nothing."""
    source, built = work / "idle.c", work / "idle.o"
    source.write_text(f"void {kernel.name}(void) {{}}\n")
    run([CLANG, *target.clang_flags, "-c", str(source), "-o", str(built)])
    output = target.results(target.link(built), kernel)
    timed_case = struct.pack("<3i", 0, kernel.size, 0)
    case, found = b"", []
    for kind, data in records(output):
        case = data if kind == "C" else case
        if kind != "C" and case == timed_case:
            found.append(data)
    return found[-count:]  # a recorded result comes before the buffers


def derive_call(kernel: Kernel, target: Target, work: Path) -> str:
    """The text of `--call`. Files that it names are written to `work`, where the referee kept its own."""
    source = kernel.path.read_text()
    if overlapping := re.search(r"^// overlap: (.*)$", source, re.MULTILINE):
        return re.sub(r"\{(.*?)\}", lambda braced: str(evaluate(braced[1], kernel.size)), overlapping[1])
    statement = [*re.findall(r"^// run: (.*)$", source, re.MULTILINE), *kernel.calls][0]
    module = run([CLANG, *target.clang_flags, "-S", "-emit-llvm", str(kernel.path), "-o", "-"]).stdout.decode()
    values = arguments(statement, kernel.name, parameter_types(module, kernel.name), kernel.size)
    if re.search(r"^// data: referee$", source, re.MULTILINE):
        buffers = {at: value for at, value in enumerate(values) if isinstance(value, Buffer)}
        contents = referee_data(kernel, target, work, len(buffers))
        for (at, buffer), data in zip(buffers.items(), contents, strict=True):
            (work / f"argument{at}.npy").write_bytes(npy(buffer, data))
            values[at] = f"@argument{at}.npy"
    return f"{kernel.name}({', '.join(map(str, values))})"


def simulated_cycles(fugato: Path, assembly: Path, target_name: str, call: str) -> int:
    with chdir(assembly.parent):
        output = run([str(fugato), "run", assembly.name, "--target", target_name, "--call", call, "--json"]).stdout
    try:
        return int(json.loads(output)["cycles"])
    except (ValueError, KeyError, TypeError) as error:
        raise Failure("`run --json` printed no cycles") from error
