"""The `prefix_rule` calls of a `.rules` file. Its language, Starlark, can be parsed as Python.

Nothing is run. Literals, names, `+`, f-strings, loops and list comprehensions are followed.
"""

import ast
from collections.abc import Iterator
from itertools import islice
from typing import Any

# Far more than anyone writes. A few nested loops could otherwise stand for billions.
_MAX_STEPS = 200_000


def prefix_rules(source: str) -> list[dict[str, Any]]:
    """The arguments of each call. Raises `ValueError` for a file that cannot be followed."""
    try:
        return list(_Reader().calls(ast.parse(source).body))
    except (SyntaxError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(error) from error


class _Reader:
    def __init__(self) -> None:
        self._names: dict[str, Any] = {}
        self._steps = 0

    def calls(self, statements: list[ast.stmt]) -> Iterator[dict[str, Any]]:
        for statement in statements:
            match statement:
                case ast.Expr(ast.Call(ast.Name("prefix_rule"), args, keywords)):
                    positional = dict(zip(("pattern", "decision"), islice(args, 2), strict=False))
                    given = positional | {keyword.arg or "": keyword.value for keyword in keywords}
                    yield {key: self._value(given[key]) for key in ("pattern", "decision") if key in given}
                case ast.Expr(ast.Constant() | ast.Call(ast.Name("host_executable" | "network_rule"))):
                    pass
                case ast.Assign([ast.Name(name)], value):
                    self._names[name] = self._value(value)
                case ast.For(ast.Name(name), items, body):
                    for _ in self._each(name, items):
                        yield from self.calls(body)
                case _:
                    raise ValueError(f"line {statement.lineno}")

    def _each(self, name: str, items: ast.expr) -> Iterator[None]:
        for item in self._value(items):
            self._spend(1)
            self._names[name] = item
            yield

    def _value(self, node: ast.expr) -> Any:
        self._spend(1)
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._names[name]
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.BinOp(left, ast.Add(), right):
                total = self._value(left) + self._value(right)
            case ast.JoinedStr(parts):
                total = "".join(self._value(part) for part in parts)
            case ast.FormattedValue(inner):
                return self._value(inner)
            case ast.ListComp(item, [ast.comprehension(ast.Name(name), items, [])]):
                return [self._value(item) for _ in self._each(name, items)]
            case _:
                raise ValueError(f"line {node.lineno}")
        self._spend(len(total))
        return total

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise ValueError("too many steps")
