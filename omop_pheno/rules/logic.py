"""SQL's arithmetic and three-valued logic on arrays, with NaN for a missing value."""

from collections.abc import Callable

import numpy as np

from omop_pheno.rules.syntax import VALUE_FUNCTIONS, Node, Number, Operation, Term, terms_of

# Gives a term's column, or None where it is not known yet.
Lookup = Callable[[Term], np.ndarray | None]

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}
_COMPARISONS = {
    "=": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def is_true(values: np.ndarray) -> np.ndarray:
    return (values != 0) & ~np.isnan(values)


def evaluate(node: Node, lookup: Lookup) -> np.ndarray:
    """Return a node's values. They are 0 only where no unknown term could make them otherwise."""
    if isinstance(node, Number):
        return np.asarray(node.value)
    if isinstance(node, Term):
        column = lookup(node)
        return np.asarray(np.nan) if column is None else column
    if node.operator == "is null" and any(lookup(term) is None for term in terms_of(node)):
        return np.asarray(np.nan)
    with np.errstate(all="ignore"):
        return _apply(node.operator, *(evaluate(operand, lookup) for operand in node.operands))


def _apply(operator: str, *operands: np.ndarray) -> np.ndarray:
    left, right = operands[0], operands[-1]
    missing = np.isnan(left) | np.isnan(right)
    if operator in _ARITHMETIC:
        return _ARITHMETIC[operator](left, right)
    if operator in _COMPARISONS:
        return np.where(missing, np.nan, _COMPARISONS[operator](left, right))
    match operator:
        case "/":
            return np.where(right == 0, np.nan, left / right)
        case "and":
            return np.where((left == 0) | (right == 0), 0.0, np.where(missing, np.nan, 1.0))
        case "or":
            return np.where(is_true(left) | is_true(right), 1.0, np.where(missing, np.nan, 0.0))
        case "not":
            return np.where(missing, np.nan, left == 0)
    return missing.astype(float)


def value_without_records(term: Term) -> float:
    return np.nan if term.name in VALUE_FUNCTIONS else 0.0


def required_concepts(node: Node, wanted: bool = True) -> list[str]:
    """Return the concepts whose records help a unit pass, as opposed to those that bar it."""
    if isinstance(node, Operation) and node.operator in ("and", "or", "not"):
        wanted = wanted != (node.operator == "not")
        return [name for part in node.operands for name in required_concepts(part, wanted)]
    empty = evaluate(node, lambda term: np.asarray(value_without_records(term)))
    if is_true(empty) if wanted else empty == 0:
        return []
    return [term.concepts[0] for term in terms_of(node) if term.concepts]
