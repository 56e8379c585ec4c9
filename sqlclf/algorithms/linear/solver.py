"""Minimises a smooth convex function in few evaluations: Newton's method, with L-BFGS to mend an inexact curvature."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

Solve = Callable[[np.ndarray], np.ndarray]  # multiplies by the inverse of a curvature
MEMORY = 40
SUFFICIENT_DECREASE, NOISE = 1e-4, 1e-12
SLOW = 1 / 30  # a step that leaves more than this share of the distance to go calls for a new curvature


class Objective(Protocol):
    @property
    def patience(self) -> int:
        """Steps between two curvatures: 1 where it is exact and cheap."""

    def evaluate(self, point: np.ndarray) -> tuple[float, np.ndarray]: ...

    def curvature(self, point: np.ndarray) -> Solve: ...


class Solution(NamedTuple):
    point: np.ndarray
    value: float
    steps: int
    converged: bool
    solve: Solve


def minimise(
    objective: Objective, point: np.ndarray, tolerance: float, most_steps: int, solve: Solve | None = None
) -> Solution:
    """Stops when the next step would lower the value by less than `tolerance` squared."""
    value, gradient = objective.evaluate(point)
    solve = solve or objective.curvature(point)
    history: list[tuple[np.ndarray, np.ndarray]] = []
    age, last_distance = 0, np.inf
    for steps in range(most_steps):
        direction = _direction(gradient, history, solve)
        if age >= objective.patience and -gradient @ direction > max(SLOW * last_distance, tolerance**2):
            solve, age = objective.curvature(point), 0
            history = history if objective.patience > 1 else []
            direction = _direction(gradient, history, solve)
        last_distance = -gradient @ direction
        if last_distance < tolerance**2:
            return Solution(point + direction, value, steps, True, solve)
        for _ in range(30):
            new_value, new_gradient = objective.evaluate(point + direction)
            slope = gradient @ direction
            if new_value <= value + SUFFICIENT_DECREASE * slope + NOISE * abs(value):
                break
            direction = direction * np.clip(np.nan_to_num(-slope / 2 / (new_value - value - slope)), 0.05, 0.5)
        else:
            return Solution(point, value, steps, False, solve)
        if (change := new_gradient - gradient) @ direction > 0:
            history = [*history[-MEMORY + 1 :], (direction, change)]
        point, value, gradient, age = point + direction, new_value, new_gradient, age + 1
    return Solution(point, value, most_steps, False, solve)


def _direction(gradient: np.ndarray, history: list[tuple[np.ndarray, np.ndarray]], solve: Solve) -> np.ndarray:
    """The two-loop recursion of L-BFGS, around the given curvature."""
    amounts, rest = [], gradient
    for step, change in reversed(history):
        amounts.append(step @ rest / (step @ change))
        rest = rest - amounts[-1] * change
    result = solve(rest)
    if history:
        step, change = history[-1]
        result *= step @ change / (change @ solve(change))
    for (step, change), amount in zip(history, reversed(amounts)):
        result += step * (amount - change @ result / (step @ change))
    return -result
