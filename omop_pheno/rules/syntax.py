"""A rule's text to a checked tree that knows no database."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from omop_pheno.errors import InputError, suggest

MAX_RULE_CHARS = 20_000
MAX_RULE_DEPTH = 200

VARIABLES = ("age", "female", "male", "has_notes", "utilization")
VALUE_FUNCTIONS = ("max", "min", "last")
# Each function's count of concepts and of numbers, and how it is written.
FUNCTIONS = {
    **{name: (1, 0, f"{name}(concept)") for name in ("count", "days", "duration")},
    **{name: (1, 0, f"{name}(concept) or {name}(ratio(a, b))") for name in VALUE_FUNCTIONS},
    "near": (2, 1, "near(a, b, words)"),
    "within": (2, 2, "within(a, b, from_days, to_days)"),
    "ratio": (2, 0, "ratio(a, b)"),
}
KEYWORDS = ("and", "or", "not", "is", "null")

_GRAMMAR = r"""
?start: either
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: test | _NOT negation -> negate
?test: sum | sum COMPARE sum -> binary | sum _IS _NULL -> is_null | sum _IS _NOT _NULL -> not_null
?sum: product | sum SIGN product -> binary
?product: signed | product TIMES signed -> binary
?signed: atom | SIGN signed -> sign
?atom: NUMBER -> number | NAME -> name | NAME "(" either ("," either)* ")" -> call | "(" either ")"
OR.2: /or\b/i
AND.2: /and\b/i
_NOT.2: /not\b/i
_IS.2: /is\b/i
_NULL.2: /null\b/i
COMPARE: "<=" | ">=" | "!=" | "<>" | "==" | "=" | "<" | ">"
SIGN: "+" | "-"
TIMES: "*" | "/"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?/i
NAME: /[^\W\d]\w*/
%ignore /\s+/
"""


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Term:
    """What a rule asks of one unit: a variable, or a function of concepts.

    A value function with two concepts is that function of their ratio.
    """

    name: str
    concepts: tuple[str, ...] = ()
    numbers: tuple[int, ...] = ()


@dataclass(frozen=True)
class Operation:
    operator: str
    operands: tuple[Node, ...]
    depth: int


Node = Number | Term | Operation


@dataclass(frozen=True)
class Rule:
    text: str
    tree: Node

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(terms_of(self.tree)))

    @property
    def concepts(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.concepts))


def terms_of(node: Node) -> Iterator[Term]:
    if isinstance(node, Term):
        yield node
    elif isinstance(node, Operation):
        for operand in node.operands:
            yield from terms_of(operand)


def parse_rule(text: str) -> Rule:
    if len(text) > MAX_RULE_CHARS:
        raise InputError(f"A rule may have {MAX_RULE_CHARS:,} characters at most.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        ended = getattr(error, "token", None) == ""
        place = "its end" if ended else f"'{text[error.pos_in_stream :][:20]}'"
        raise InputError(f"The rule '{text[:200]}' can't be read at {place}.") from None
    return Rule(text.strip(), _value(tree))


def _value(node: object) -> Node:
    """Check that a node stands for a number, as a bare concept or a ratio doesn't."""
    if isinstance(node, Token):
        if node.lower() not in VARIABLES:
            raise InputError(
                f"'{node}' is not one of {', '.join(VARIABLES)}. "
                f"For a concept, write a function of it, such as count({node})."
            )
        return Term(node.lower())
    if isinstance(node, Term) and node.name == "ratio":
        raise InputError("ratio(a, b) goes inside max, min or last.")
    assert isinstance(node, Number | Term | Operation)
    return node


def _operation(operator: str, *operands: object) -> Operation:
    nodes = tuple(_value(operand) for operand in operands)
    depth = 1 + max(getattr(node, "depth", 0) for node in nodes)
    if depth > MAX_RULE_DEPTH:
        raise InputError(f"A rule may be nested {MAX_RULE_DEPTH} operators deep at most.")
    return Operation(operator, nodes, depth)


@v_args(inline=True)
class _Builder(Transformer):
    def number(self, token: Token) -> Number:
        return Number(float(token))

    def name(self, token: Token) -> Token:
        return token

    def binary(self, left: object, operator: Token, right: object) -> Operation:
        spelling = operator.lower()
        return _operation({"<>": "!=", "==": "="}.get(spelling, spelling), left, right)

    def negate(self, operand: object) -> Operation:
        return _operation("not", operand)

    def is_null(self, operand: object) -> Operation:
        return _operation("is null", operand)

    def not_null(self, operand: object) -> Operation:
        return _operation("not", _operation("is null", operand))

    def sign(self, sign: Token, operand: object) -> Node:
        if isinstance(operand, Number):
            return Number(-operand.value if sign == "-" else operand.value)
        return _operation(str(sign), Number(0), operand)

    def call(self, token: Token, *arguments: object) -> Term:
        name = token.lower()
        if name not in FUNCTIONS:
            raise InputError(f"There is no function '{token}'. {suggest(name, FUNCTIONS)}")
        concept_count, number_count, usage = FUNCTIONS[name]
        match arguments:
            case [Term(name="ratio", concepts=pair)] if name in VALUE_FUNCTIONS:
                return Term(name, pair)
        concepts = [str(item) for item in arguments[:concept_count] if isinstance(item, Token)]
        numbers = [
            int(item.value)
            for item in arguments[concept_count:]
            if isinstance(item, Number) and item.value.is_integer() and abs(item.value) < 1e6
        ]
        found = (len(concepts), len(numbers), len(arguments))
        if found != (concept_count, number_count, concept_count + number_count):
            raise InputError(f"Write {usage}, with concepts' names and whole numbers.")
        if name == "within" and numbers[0] > numbers[1]:
            raise InputError("In within(a, b, from, to), 'from' must not be after 'to'.")
        if name == "near" and numbers[0] < 0:
            raise InputError("In near(a, b, words), 'words' must not be negative.")
        return Term(name, tuple(concepts), tuple(numbers))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder())
