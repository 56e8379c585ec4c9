"""Charts as inline SVG, drawn by Matplotlib."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sqlclf.algorithms.trees import drawing
from sqlclf.algorithms.trees.nodes import Node
from sqlclf.display import cell, printable
from sqlclf.evaluation.metrics import ClassEvaluation, Curve
from sqlclf.fitted import Fitted
from sqlclf.report.aggregates import Distribution, Plane, Range

COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#ca8a04", "#0891b2", "#db2777", "#4d7c0f", "#78350f", "#475569"]
FAINT = "#94a3b8"
STYLE = {
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "text.parse_math": False,  # a $ in a label is a $
    "font.size": 9,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "legend.frameon": False,
}
MOST_IN_LEGEND, TREE_LEAVES = 10, 10


def chart(width: float = 4.2, height: float = 3.4) -> Callable[[Callable[..., None]], Callable[..., str]]:
    """Turns a function that draws on axes into one that returns SVG."""

    def decorate(draw: Callable[..., None]) -> Callable[..., str]:
        @wraps(draw)
        def to_svg(*values: Any) -> str:
            with (
                matplotlib.rc_context(STYLE),
                warnings.catch_warnings(action="ignore"),
            ):  # of glyphs: the browser has them
                figure, svg = Figure((width, height), layout="constrained"), io.StringIO()
                draw(figure.subplots(), *values)
                figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
            return svg.getvalue()[svg.getvalue().index("<svg") :]

        return to_svg

    return decorate


def _short(text: str, most: int = 24) -> str:
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def _colours(labels: Sequence[str], known: Sequence[str]) -> list[str]:
    """A class has the same colour in every chart."""
    return [_colour(known.index(label)) if label in known else FAINT for label in labels]


def _legend(axes: Any, labels: Sequence[str], colours: Sequence[str]) -> None:
    if 1 < len(labels) <= MOST_IN_LEGEND:
        handles = [Patch(color=colour) for colour in colours]
        axes.figure.legend(
            handles, map(_short, labels), loc="outside upper center", ncols=min(4, len(labels)), handlelength=1
        )


@chart()
def confusion(axes: Any, result: ClassEvaluation) -> None:
    matrix = np.array(result.matrix, dtype=float)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-300)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, rasterized=len(matrix) > 30)
    axes.set(xlabel="predicted", ylabel="actual", ylim=(len(matrix), 0))
    if len(matrix) <= 30:
        ticks, labels = np.arange(len(matrix)) + 0.5, [_short(label, 14) for label in result.labels]
        axes.set_xticks(ticks, labels, rotation=45 if sum(map(len, labels)) > 45 else 0)
        axes.set_yticks(ticks, labels)
    for (row, column), count in np.ndenumerate(matrix if len(matrix) <= 12 else matrix[:0]):
        ink = "white" if shares[row, column] > 0.55 else "#0f172a"
        axes.text(column + 0.5, row + 0.5, cell(round(float(count), 1)), ha="center", va="center", color=ink)


def _curves(
    axes: Any, curves: Mapping[str, Curve], known: Sequence[str], line: Callable[[Curve], Any], **style: Any
) -> None:
    colours = _colours(list(curves), known)
    for curve, colour in zip(curves.values(), colours):
        axes.plot(*line(curve), color=colour, linewidth=1.6, **style)
    _legend(axes, list(curves), colours)
    axes.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))


@chart()
def roc(axes: Any, result: ClassEvaluation) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle=":")
    _curves(
        axes,
        result.curves,
        result.labels,
        lambda c: zip((0, 0), *((p.false_positive_rate, p.recall) for p in c.points)),
    )
    axes.set(xlabel="false positive rate", ylabel="recall")


@chart()
def precision_recall(axes: Any, result: ClassEvaluation) -> None:
    def line(curve: Curve) -> Any:
        return zip((0, curve.points[0].precision), *((point.recall, point.precision) for point in curve.points))

    _curves(axes, result.curves, result.labels, line, drawstyle="steps-pre")
    axes.set(xlabel="recall", ylabel="precision")


@chart()
def calibration(axes: Any, bins: Sequence[tuple[int, float, float]]) -> None:
    rows, stated, observed = map(np.array, zip(*bins))
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle=":")
    axes.plot(stated, observed, color=COLOURS[0], linewidth=1)
    axes.scatter(stated, observed, 12 + 200 * rows / rows.max(), color=COLOURS[0], alpha=0.7, clip_on=False)
    axes.set(xlabel="stated probability", ylabel="share that came true", xlim=(0, 1.01), ylim=(0, 1.02))


@chart()
def predicted_against_actual(axes: Any, ends: Range, counts: np.ndarray) -> None:
    edges = np.linspace(*ends, len(counts) + 1)
    axes.pcolormesh(edges, edges, np.sqrt(counts.T), cmap="Blues", rasterized=True)
    axes.plot(ends, ends, color=FAINT, linestyle=":")
    axes.set(xlabel="actual", ylabel="predicted")


@chart()
def importance(axes: Any, fitted: Fitted) -> None:
    ranked = sorted(fitted.features, key=lambda feature: feature.importance)[-12:]
    axes.barh(range(len(ranked)), [100 * feature.importance for feature in ranked], 0.7, color=COLOURS[0])
    axes.set_yticks(range(len(ranked)), [_short(feature.name) for feature in ranked])
    axes.set(xlabel="importance, %")


@chart()
def distribution(axes: Any, found: Distribution, labels: Sequence[str], known: Sequence[str]) -> None:
    shares = 100 * found.counts / np.maximum(found.counts.sum(axis=1, keepdims=True), 1)
    colours = _colours(labels, known) if known else COLOURS
    for at, (own, colour) in enumerate(zip(shares, colours)):
        if found.feature.kind == "numeric":
            axes.stairs(own, found.ticks, color=colour, fill=True, alpha=0.15)
            axes.stairs(own, found.ticks, color=colour, linewidth=1.4)
        else:
            axes.bar(np.arange(len(own)) + 0.8 * ((at + 0.5) / len(shares) - 0.5), own, 0.8 / len(shares), color=colour)
    if found.feature.kind != "numeric":
        axes.set_xticks(range(len(found.ticks)), [_short(tick, 16) for tick in found.ticks], rotation=30, ha="right")
    axes.set(ylabel="% of the class" if known else "% of the rows")
    _legend(axes, labels, colours)


@chart()
def boundary(axes: Any, plane: Plane, labels: Sequence[str], known: Sequence[str]) -> None:
    picture = {"extent": [end for ends in plane.ranges for end in ends], "origin": "lower", "aspect": "auto"}
    if known:
        palette = ListedColormap(_colours(known, known))
        axes.imshow(
            plane.answers.T, cmap=palette, vmin=-0.5, vmax=len(known) - 0.5, alpha=0.2, interpolation="none", **picture
        )
    else:
        axes.figure.colorbar(axes.imshow(plane.answers.T, cmap="Blues", interpolation="none", **picture))
    cells, totals = plane.density.shape[1], plane.density.sum(axis=0)
    x, y = (low + (at + 0.5) / cells * (high - low) for at, (low, high) in zip(np.nonzero(totals), plane.ranges))
    colours = np.array(_colours(labels, known))[plane.density.argmax(axis=0)[totals > 0]]
    axes.scatter(x, y, 3 + 45 * np.sqrt(totals[totals > 0] / max(1, totals.max())), colours.tolist(), linewidths=0)
    axes.set(xlabel=_short(plane.features[0].name, 50), ylabel=_short(plane.features[1].name, 40))
    _legend(axes, known, _colours(known, known))


@chart(width=10, height=4.6)
def tree(axes: Any, root: Node, fitted: Fitted) -> None:
    """The top of the tree: the heaviest nodes are opened first, while there is room."""
    ends, opened = [root], set()
    while room := [
        node for node in ends if node.children and len(ends) + len(node.children) <= TREE_LEAVES + 1 and node.depth < 4
    ]:
        node = max(room, key=lambda node: node.weight)
        opened.add(node)
        ends[ends.index(node) : ends.index(node) + 1] = node.children

    def place(node: Node, title: str) -> float:
        below = [place(child, drawing.condition(node, child, fitted, 3)) for child in node.children if node in opened]
        x = sum(below) / len(below) if below else ends.index(node)
        for child_x in below:
            axes.plot([x, child_x], [-node.depth, -node.depth - 1], color=FAINT, linewidth=1, zorder=0)
        answer = drawing.answer(node, fitted) + (" …" if node.children and node not in opened else "")
        text = "\n".join(line for part in (title, answer) for line in textwrap.wrap(_short(part, 56), 19))
        colour = _colour(node.choice if fitted.classes else 0)
        box = {
            "boxstyle": "round,pad=0.35",
            "facecolor": "white",
            "edgecolor": colour,
            "linewidth": 1 if below else 1.8,
        }
        axes.text(x, -node.depth, text, ha="center", va="center", fontsize=6.5, bbox=box)
        return x

    place(root, "all rows")
    axes.set(xlim=(-0.55, len(ends) - 0.45), ylim=(-max(node.depth for node in ends) - 0.5, 0.4))
    axes.axis("off")


@chart(width=10, height=4)
def leaderboard(axes: Any, names: Sequence[str], results: Sequence[Mapping[str, Any]], metric: str) -> None:
    mean, spread, training = (
        np.array([r[part].get(metric) for r in results], dtype=float) for part in ("mean", "std", "train")
    )
    places = -np.arange(len(results))
    axes.errorbar(mean, places, xerr=spread, fmt="o", color=COLOURS[0], capsize=3)
    axes.scatter(training, places, marker="D", s=18, color=COLOURS[1])
    axes.set_yticks(places, [_short(name, 50) for name in names])
    axes.set(xlabel=metric.replace("_", " "), ylim=(places[-1] - 0.6, 0.6))
    axes.grid(axis="y", color="#e2e8f0")
    _legend(axes, ["validation ± spread", "training"], COLOURS[:2])


@chart()
def validation_curve(axes: Any, setting: str, results: Sequence[Mapping[str, Any]], metric: str) -> None:
    mean, spread, training = (
        np.array([r[part].get(metric) for r in results], dtype=float) for part in ("mean", "std", "train")
    )
    places = range(len(results))
    axes.fill_between(places, mean - spread, mean + spread, color=COLOURS[0], alpha=0.15, linewidth=0)
    axes.plot(places, mean, "o-", color=COLOURS[0])
    axes.plot(places, training, "D--", color=COLOURS[1], markersize=4)
    axes.set_xticks(places, [_short(str(result["settings"][setting]).lower(), 12) for result in results])
    axes.set(xlabel=setting, ylabel=metric.replace("_", " "))
    _legend(axes, ["validation", "training"], COLOURS[:2])
