"""Tests of how a call for `fugato run` is derived."""

from __future__ import annotations

import struct
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "referee"))

from calls import arguments, evaluate  # noqa: E402
from kernel import Failure, Kernel  # noqa: E402
from simulation import derive_call  # noqa: E402
from targets import TARGETS  # noqa: E402


def translated(statement: str, types: str) -> str:
    return ", ".join(map(str, arguments(statement, "f", types.split(), 10)))


class Calls(unittest.TestCase):
    def test_buffers_and_wrappers(self) -> None:
        statement = "if (n) RESULT(f(n, F32(2 * (n + 1)), I16_BELOW(n * n, 300)))"
        self.assertEqual(translated(statement, "i32 ptr ptr"), "10, f32[22], i16[100]<300")

    def test_literals_take_the_type_of_their_parameter(self) -> None:
        found = translated("f(0.5f, 0.5, 1e9f, 2, n, 0xffffffffu)", "double float float float i64 i32")
        self.assertEqual(found, "0.5, 0.5f, 1000000000.0f, 2.0f, 10LL, 4294967295u")

    def test_division_rounds_as_in_c(self) -> None:
        self.assertEqual((evaluate("n / 4", 10), evaluate("-n / 4", 10)), (2, -2))

    def test_what_cannot_be_derived_is_refused(self) -> None:
        for statement in ["int *p = I32(n); f(p)", "f(p)", "f(F32(m))", "f(F32(n), 1)"]:
            with self.subTest(statement), self.assertRaises(Failure):
                translated(statement, "ptr")

    def test_the_data_of_the_referee_is_passed_on(self) -> None:
        kernel, target = Kernel.read(HERE / "kernels/find_above.c", True, 5), TARGETS["cortex-a55"]
        with tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            target.build_harness(kernel, work)
            self.assertEqual(derive_call(kernel, target, work), "find_above(@argument0.npy, 2000)")
            saved = (work / "argument0.npy").read_bytes()
        self.assertIn(b"'descr': '<i4', 'fortran_order': False, 'shape': (6,)", saved[:128])
        *ordinary, last = struct.unpack("<6i", saved[128:])
        self.assertLess(max(ordinary), 1000)
        self.assertEqual(last, 5000)
