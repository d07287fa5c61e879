"""The network's shared layers and silver head: trained with torch, run with NumPy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

Weights = dict[str, Any]  # arrays, or tensors while training

_WIDTHS = (30, 3)
_DROPOUT = 0.2
_BATCH = 256
_STEPS_PER_CHECK = 20
_MAX_CHECKS = 25
_PATIENCE = 3
_LEARNING_RATE = 3e-3


class Examples(NamedTuple):
    inputs: np.ndarray
    offset: np.ndarray  # added to the output while training
    target: np.ndarray
    certainty: np.ndarray


def forward(
    weights: Weights, inputs: Any, drop: Callable[[Any], Any] = lambda units: units
) -> tuple[Any, Any]:
    """Return the silver head's output and the last shared layer, for arrays or tensors alike."""
    first = drop((inputs @ weights["first"] + weights["first_bias"]).clip(min=0))
    shared = first @ weights["second"]
    shared = shared / (1 + abs(shared))
    return inputs @ weights["direct"] + shared @ weights["head"] + weights["bias"], shared


def initial_weights(direct: np.ndarray, bias: float, rng: np.random.Generator) -> Weights:
    """Return a network that computes a linear model, so that training need only improve on it."""
    first, second = _WIDTHS
    return {
        "direct": direct,
        "bias": np.array([bias]),
        "first": rng.normal(0, len(direct) ** -0.5, (len(direct), first)),
        "first_bias": np.zeros(first),
        "second": rng.normal(0, first**-0.5, (first, second)),
        "head": np.zeros(second),
    }


@contextmanager
def _one_thread() -> Iterator[None]:
    """Steps are so small that more threads would only wait for each other."""
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


@_one_thread()
def train(
    start: Weights,
    examples: Examples,
    continuous: bool,
    rng: np.random.Generator,
) -> Weights:
    """Train on silver labels, and return the weights that did best on a fifth kept aside."""
    import torch
    from torch.nn import functional
    from torch.optim.adam import adam

    device = "cuda" if torch.cuda.is_available() else "cpu"

    def tensor(values: np.ndarray) -> Any:
        return torch.tensor(values, dtype=torch.float32, device=device)

    # All randomness comes from `rng`: torch's global seed is neither read nor moved.
    def drop(units: Any) -> Any:
        return units * tensor(rng.random(tuple(units.shape)) >= _DROPOUT) / (1 - _DROPOUT)

    # The direct path is already at its best, and noisy steps would only blur it.
    weights = {
        name: tensor(value).requires_grad_(name != "direct") for name, value in start.items()
    }
    x, offset, y, certainty = map(tensor, examples)
    misfit = functional.huber_loss if continuous else functional.binary_cross_entropy_with_logits

    def loss(rows: np.ndarray, **options: Any) -> Any:
        at = torch.as_tensor(rows, device=device)
        output, _ = forward(weights, x[at], **options)
        return (certainty[at] * misfit(output + offset[at], y[at], reduction="none")).mean()

    aside, rest = np.split(rng.permutation(len(y)), [min(len(y) // 5, 4000)])
    parameters = [weight for weight in weights.values() if weight.requires_grad]
    # The functional form, because building torch.optim.Adam imports the compiler: over a second.
    means, squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
    steps = [torch.zeros(()) for _ in parameters]
    best, best_loss, best_check = start, loss(aside).item(), 0
    for check in range(1, _MAX_CHECKS + 1):
        for batch in rng.choice(rest, (_STEPS_PER_CHECK, _BATCH)):
            gradients = list(torch.autograd.grad(loss(batch, drop=drop), parameters))
            with torch.no_grad():
                adam(
                    parameters, gradients, means, squares, [], steps, foreach=True, amsgrad=False,
                    beta1=0.9, beta2=0.999, lr=_LEARNING_RATE, weight_decay=1e-3, eps=1e-8,
                    maximize=False,
                )  # fmt: skip
        if (current := loss(aside).item()) < best_loss:
            best = {k: v.detach().cpu().numpy().astype(float) for k, v in weights.items()}
            best_loss, best_check = current, check
        elif check - best_check >= _PATIENCE:
            break
    return best
