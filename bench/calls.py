"""Turns a kernel's `// call:` comment, which is C, into a `--call` for `fugato run`."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from kernel import Failure

OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),  # C rounds toward zero
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
}


@dataclass(frozen=True)
class Buffer:
    element: str
    count: int
    bound: int | None = None

    def __str__(self) -> str:
        return f"{self.element}[{self.count}]" + (f"<{self.bound}" if self.bound else "")


def split_list(text: str) -> list[str]:
    """Splits at the commas outside parentheses, and stops at a parenthesis that it did not open."""
    items, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def evaluate(expression: str, size: int) -> int:
    """The value of C integer arithmetic in `n`."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id="n"):
                return size
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(left), value(right))
        raise SyntaxError

    try:
        return value(ast.parse(re.sub(r"(?<=[\da-fA-F])[uUlL]+\b", "", expression), mode="eval").body)
    except (SyntaxError, ZeroDivisionError) as error:
        raise Failure(f"`{expression}` is not integer arithmetic in n") from error


def parameter_types(module: str, name: str) -> list[str]:
    """The parameters of `name` in LLVM IR, where typedefs and the target's widths are resolved."""
    parameters = re.findall(rf"^define .*@{name}\((.*)", module, re.MULTILINE)[0]
    return [parameter.split()[0] for parameter in split_list(parameters)]


def argument(text: str, kind: str, size: int) -> Buffer | str:
    """A buffer, or a literal of the parameter's type, since assembly has no signature to convert it by."""
    if kind == "ptr":
        maker = re.fullmatch(r"([FI]\d+)(?:_BELOW)?\((.*)\)", text)
        if not maker:
            raise Failure(f"`{text}` does not make a buffer")
        return Buffer(maker[1].lower(), *(evaluate(item, size) for item in split_list(maker[2])))
    if kind in ("float", "double"):
        literal = re.fullmatch(r"(-?(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?)f?", text, re.IGNORECASE)
        return repr(float(literal[1] if literal else evaluate(text, size))) + ("f" if kind == "float" else "")
    number = evaluate(text, size)
    if kind == "i64":
        return f"{number}LL" if number < 2**63 else f"{number}ULL"
    return str(number) if number < 2**31 else f"{number}u"


def arguments(statement: str, name: str, types: list[str], size: int) -> list[Buffer | str]:
    """The arguments of a plain call of `name`, which `if (n)` and `RESULT(...)` may wrap."""
    call = re.fullmatch(rf"(?:if \(n\) )?(?:RESULT\()?{name}\(([^;]*\))", statement.strip())
    if not call:
        raise Failure("the first call is not a plain call; add a `// run:` comment")
    texts = split_list(call[1])
    if len(texts) != len(types):
        raise Failure(f"the call has {len(texts)} arguments and the function {len(types)}")
    return [argument(text, kind, size) for text, kind in zip(texts, types, strict=True)]
