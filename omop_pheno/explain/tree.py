"""A small decision tree, fitted to a model's probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from omop_pheno.explain.questions import Question, pose
from omop_pheno.explain.sample import Sample
from omop_pheno.explain.splitting import Split, Splitter

_MAX_DEPTH = 5
_CANDIDATES = 60
_LEAST_GAIN = 0.001  # of the targets' variance, for a question to be worth reading
_CHANCE_GAIN = 5  # over the number of rows: about what the best of many useless questions gains


@dataclass(eq=False)
class Leaf:
    size: float  # how many of the run's units end here
    probability: float  # their mean, by the full model
    is_case: bool | None = None  # where a tree stands alone
    points: int | None = None  # where it votes


@dataclass(eq=False)
class Fork:
    question: Question
    yes: Tree
    no: Tree


Tree = Leaf | Fork
Answers = tuple[bool, ...]


def grow_tree(sample: Sample, among: np.ndarray, relevance: np.ndarray, most_leaves: int) -> Tree:
    """Fit on the rows marked in `among`, with the most relevant features, best question first."""
    columns = np.argsort(-relevance, kind="stable")[:_CANDIDATES]
    columns = columns[relevance[columns] > 0]
    scale = sample.weight.sum() / (sample.weight @ among)
    # A node is named by the answers that lead to it.
    rows: dict[Answers, np.ndarray] = {(): np.flatnonzero(among)}
    questions: dict[Answers, Question] = {}
    if len(columns):
        least_gain = max(_LEAST_GAIN, _CHANCE_GAIN / len(rows[()]))
        splitter = Splitter(sample, among, columns)
        offers: dict[Answers, Split] = {(): splitter.best(rows[()])}
        while offers and len(questions) + 1 < most_leaves:
            node = max(offers, key=lambda node: offers[node].gain)
            if (split := offers.pop(node)).gain < least_gain:
                break
            questions[node] = pose(sample, split)
            yes = questions[node].ask(sample.values(split.column)[rows[node]])
            for child in ((*node, True), (*node, False)):
                rows[child] = rows[node][yes == child[-1]]
                if len(child) < _MAX_DEPTH and len(questions) + 1 < most_leaves:
                    offers[child] = splitter.best(rows[child])

    def build(node: Answers) -> Tree:
        if node in questions:
            return Fork(questions[node], build((*node, True)), build((*node, False)))
        stands_for = sample.weight[rows[node]]
        mean = np.average(sample.probability[rows[node]], weights=stands_for)
        return Leaf(float(scale * stands_for.sum()), float(mean))

    return build(())


def leaves(tree: Tree) -> list[Leaf]:
    return [tree] if isinstance(tree, Leaf) else leaves(tree.yes) + leaves(tree.no)


def leaf_values(tree: Tree, sample: Sample, name: str) -> np.ndarray:
    """Return, for each of the sample's rows, the named attribute of the leaf where it ends."""
    return np.array([getattr(leaf, name) for leaf in leaves(tree)])[leaf_numbers(tree, sample)]


def leaf_numbers(tree: Tree, sample: Sample) -> np.ndarray:
    """Return where each of the sample's rows ends, as a position in `leaves(tree)`."""

    def route(node: Tree, rows: np.ndarray) -> Iterator[np.ndarray]:
        if isinstance(node, Leaf):
            yield rows
            return
        yes = node.question.ask(sample.values(node.question.column)[rows])
        yield from route(node.yes, rows[yes])
        yield from route(node.no, rows[~yes])

    numbers = np.zeros(len(sample.rows), int)
    for number, rows in enumerate(route(tree, np.arange(len(numbers)))):
        numbers[rows] = number
    return numbers
