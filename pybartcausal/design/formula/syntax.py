"""The grammar of R expressions, which formulas and their transforms share.

Text is parsed into `Node`s and never run. Operators bind as they do in R.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from pybartcausal.design.errors import FormulaError

MAX_DEPTH = 100

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LEVELS = (
    ("~",),
    ("|",),
    ("&",),
    COMPARISONS,
    ("+", "-"),
    ("*", "/"),
    ("%in%", "%%", "%/%"),
    (":",),
    ("^",),
)
_BINDING = {op: level for level, ops in enumerate(_LEVELS) for op in ops}
_PREFIX_BINDING = {"!": _BINDING["=="], "-": _BINDING["^"], "+": _BINDING["^"]}
_SYNONYMS = {"**": "^", "&&": "&", "||": "|"}
_CONSTANTS = ("TRUE", "FALSE", "NA")

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>(?:[\w.]|[^\x00-\x7f\s])+)
      | (?P<quoted>`(?:[^`\\]|\\.)*`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<op>%in%|%%|%/%|\*\*|&&|\|\||[=!<>]=|[-+*/^:~|&!<>=(),])
      | (?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.[^\W\d])[\w.]*")
_BACKTICK_HINT = " A column name with spaces or symbols goes in backticks, as in `my column`."


class Node(NamedTuple):
    """A piece of an expression.

    `kind` is name, dot, number, text, constant, call, keyword, group, prefix or chain. A chain
    holds a whole run of equally binding operators (`ops`), so that a sum of thousands of terms
    stays one level deep.
    """

    kind: str
    value: str = ""
    args: tuple[Node, ...] = ()
    ops: tuple[str, ...] = ()

    def is_chain(self, *ops: str) -> bool:
        """Whether this is a run of operators that starts with one of `ops`."""
        return self.kind == "chain" and self.ops[0] in ops

    @property
    def label(self) -> str:
        """The name of the column this expression gives."""
        return self.value if self.kind == "name" else self.source

    @property
    def source(self) -> str:
        """Text that parses back to this node, in one spelling however it was spaced."""
        parts = [arg.source for arg in self.args]
        match self.kind:
            case "name":
                return quote(self.value)
            case "text":
                return _enclose(self.value, '"')
            case "call" | "group":
                return f"{self.value}({', '.join(parts)})"
            case "keyword":
                return f"{self.value} = {parts[0]}"
            case "prefix":
                return self.value + parts[0]
            case "chain":
                ops = (op if op in ("^", ":", "/") else f" {op} " for op in self.ops)
                return parts[0] + "".join(o + p for o, p in zip(ops, parts[1:], strict=True))
        return self.value

    def names(self) -> Iterator[str]:
        """The columns this expression mentions."""
        if self.kind == "name":
            yield self.value
        for arg in self.args:
            yield from arg.names()


def quote(name: str) -> str:
    """A column name as a formula must spell it."""
    return name if _PLAIN_NAME.fullmatch(name) and name not in _CONSTANTS else _enclose(name, "`")


def _enclose(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def parse(text: str) -> Node:
    """Parse a formula or one expression."""
    if not isinstance(text, str):
        raise FormulaError(f"A formula is text such as 'y ~ x1 + x2', not {type(text).__name__}.")
    parser = _Parser(text)
    node = parser.expression(0, 0)
    if parser.token.kind != "end":
        parser.unexpected()
    return node


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Parser:
    """Precedence climbing over a list of tokens."""

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = [
            _Token(str(found.lastgroup), _SYNONYMS.get(found[0], found[0]), found.start())
            for found in _TOKEN.finditer(text)
        ]
        self.ahead = [_Token("end", "", len(text)), *reversed(tokens)]

    @property
    def token(self) -> _Token:
        return self.ahead[-1]

    def accept(self, op: str) -> bool:
        found = self.token.text == op
        if found:
            self.ahead.pop()
        return found

    def unexpected(self) -> NoReturn:
        kind, text, start = self.token
        before = self.text[max(0, start - 40) : start].strip()
        if kind == "end":
            problem = f"ends too soon, after {before!r}" if before else "is empty"
            raise FormulaError(f"The formula {problem}.")
        hint = {"=": " Compare with ==.", "$": " Name the column alone, without its frame."}.get(
            text, "" if kind == "op" else _BACKTICK_HINT
        )
        place = f"after {before!r}" if before else "at its start"
        raise FormulaError(f"The formula has an unexpected {text!r} {place}.{hint}")

    def expression(self, weakest: int, depth: int) -> Node:
        """Read operands joined by operators that bind at least as tightly as `weakest`."""
        if depth > MAX_DEPTH:
            raise FormulaError(f"The formula is nested more than {MAX_DEPTH} levels deep.")
        node = self.operand(depth)
        while (level := _BINDING.get(self.token.text, -1)) >= weakest:
            args, ops = [node], []
            while _BINDING.get(self.token.text) == level:
                ops.append(self.ahead.pop().text)
                from_right = ops[-1] == "^"
                args.append(self.expression(level + (not from_right), depth + 1))
            node = Node("chain", args=tuple(args), ops=tuple(ops))
        return node

    def operand(self, depth: int) -> Node:
        kind, text, _ = self.token
        if text in _PREFIX_BINDING:
            self.ahead.pop()
            return Node("prefix", text, (self.expression(_PREFIX_BINDING[text], depth + 1),))
        if self.accept("("):
            inner = self.expression(0, depth + 1)
            if not self.accept(")"):
                self.unexpected()
            return Node("group", args=(inner,))
        if kind in ("op", "stray", "end"):
            self.unexpected()
        self.ahead.pop()
        if kind in ("quoted", "text"):
            inside = re.sub(r"""\\([\\`"'])""", r"\1", text[1:-1])
            return Node("name" if kind == "quoted" else "text", inside)
        if kind == "number":
            return Node("number", text.removesuffix("L"))
        if self.accept("("):
            return Node("call", text, self.arguments(depth + 1))
        if text in _CONSTANTS:
            return Node("constant", text)
        return Node("dot" if text == "." else "name", text)

    def arguments(self, depth: int) -> tuple[Node, ...]:
        args: list[Node] = []
        while not self.accept(")"):
            if args and not self.accept(","):
                self.unexpected()
            if self.token.kind == "name" and self.ahead[-2].text == "=":
                keyword = self.ahead.pop().text
                self.ahead.pop()
                args.append(Node("keyword", keyword, (self.expression(0, depth),)))
            else:
                args.append(self.expression(0, depth))
        return tuple(args)
