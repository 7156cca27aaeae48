"""Arithmetic over named columns, as typed after `--score`.

A formula is only parsed. Its tree is checked against the short list of what is allowed, and is then worked out with
NumPy. It is never compiled or run as code.
"""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.errors import UsageError

MAX_CHARACTERS, MAX_DEPTH = 1000, 100

_ARITHMETIC: dict[type, Any] = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
_SIGNS: dict[type, Any] = {ast.UAdd: np.positive, ast.USub: np.negative}
_COMPARISONS: dict[type, Any] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
# Unlike `fmax` and `fmin`, these give NaN if either value is NaN, so a hidden term is never passed over.
_EXTREMES: dict[str, Any] = {"max": np.maximum, "min": np.minimum}
# What a word processor or a paper has in place of the keyboard's signs. A line break is only a space.
_KEYBOARD = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{MULTIPLICATION SIGN}": "*",
        "\N{DIVISION SIGN}": "/",
        "\N{GREATER-THAN OR EQUAL TO}": ">=",
        "\N{LESS-THAN OR EQUAL TO}": "<=",
        "\N{NO-BREAK SPACE}": " ",
        "\n": " ",
        "\r": " ",
    }
)
_ALLOWED = "a formula has columns, numbers such as 0.5, + - * /, brackets, max(), min(), abs() and < <= > >= == !="

# A part of a formula, as a function from the columns' values to its own.
_Term = Callable[[Mapping[str, Array]], Any]


class Formula:
    """A parsed formula. `names` are the columns that it uses, as they were typed.

    Text that is no formula raises a `UsageError`, which names the part that is wrong.
    """

    def __init__(self, text: str) -> None:
        self.text = text.translate(_KEYBOARD).strip()
        self.names: list[str] = []
        if len(self.text) > MAX_CHARACTERS:
            raise UsageError(f"a formula may have {MAX_CHARACTERS:,} characters, and this one has {len(self.text):,}")
        try:
            # Python's parser would drop whatever follows a "#", and would warn of some slips on its own.
            with warnings.catch_warnings(action="error"):
                tree = ast.parse(self.text.replace("#", "?"), mode="eval")
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            raise UsageError(f"the formula {self.text!r} cannot be read; {_ALLOWED}") from None
        self._term = self._term_of(tree.body, depth=1)

    def evaluate(self, columns: Mapping[str, Array], length: int) -> Array:
        """Return (length,) values, given an array of that length for each of `names`.

        A value is NaN wherever any of the columns is NaN, and after a division by zero. A comparison gives 1 or 0.
        """
        with np.errstate(all="ignore"):
            return np.zeros(length) + _finite(self._term(columns))

    def _term_of(self, node: ast.expr, depth: int) -> _Term:
        if depth > MAX_DEPTH:
            raise UsageError(f"a formula may be {MAX_DEPTH} operations deep; split this one into several scores")

        def terms_of(*nodes: ast.expr) -> list[_Term]:
            return [self._term_of(one, depth + 1) for one in nodes]

        match node:
            # Quotes are for a column whose name is no single word, such as "pulse (bpm)".
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                self.names += [name] * (name not in self.names)
                return lambda columns: columns[name]
            case ast.Constant(value=int(number) | float(number)) if number <= sys.float_info.max:
                return lambda _: np.float64(number)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _SIGNS:
                return _applied(_SIGNS[type(sign)], terms_of(operand))
            case ast.BinOp(left=left, op=operation, right=right) if type(operation) in _ARITHMETIC:
                return _applied(_ARITHMETIC[type(operation)], terms_of(left, right))
            case ast.Compare(left=left, ops=signs, comparators=others) if {*map(type, signs)} <= {*_COMPARISONS}:
                tests = [_COMPARISONS[type(one)] for one in signs]
                return _applied(lambda *values: _compared(tests, values), terms_of(left, *others))
            case ast.Call(func=ast.Name(id=function), args=[operand], keywords=[]) if function.lower() == "abs":
                return _applied(np.abs, terms_of(operand))
            case ast.Call(func=ast.Name(id=function), args=[_, _, *_], keywords=[]) if function.lower() in _EXTREMES:
                extreme = _EXTREMES[function.lower()]
                return _applied(lambda *values: reduce(extreme, values), terms_of(*node.args))
        part = ast.get_source_segment(self.text, node)
        raise UsageError(f"a formula cannot have {part!r}; {_ALLOWED}. max and min take two values or more")


def _applied(function: Callable[..., Any], terms: list[_Term]) -> _Term:
    return lambda columns: function(*(_finite(term(columns)) for term in terms))


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def _compared(tests: list[Any], values: tuple[Array, ...]) -> Array:
    """Return 1 where every comparison of a chain such as `1 < a < 2` holds, 0 where one fails, or else NaN."""
    holds: Any = True
    for test, (left, right) in zip(tests, pairwise(values), strict=True):
        # Tables hold scores in single precision, in which 0.7 is a little less than the 0.7 that is typed.
        is_same = (left == right.astype(np.float32)) | (right == left.astype(np.float32))
        holds = np.where(np.isnan(left + right), np.nan, holds * test(left, np.where(is_same, left, right)))
    return np.asarray(holds)
