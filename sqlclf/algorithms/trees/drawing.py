"""A tree for people: as an outline, as rules, and for Graphviz."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlclf.algorithms.trees.nodes import Node
from sqlclf.display import cell, printable
from sqlclf.features.columns import Feature
from sqlclf.fitted import Fitted

MOST_LINES = 500
MOST_CATEGORIES = 12  # in a line of the outline; rules name them all
Step = tuple[Node, Node]  # a node, and the child that is taken


def _count(value: float) -> str:
    return cell(round(value, 2))


def answer(node: Node, fitted: Fitted) -> str:
    if node.value is not None:
        return f"{cell(node.value)} (mean of {_count(node.rows)})"
    return f"{fitted.labels[node.choice]} ({_count(node.sums[node.choice])} of {_count(node.weight)})"


def spell_threshold(feature: Feature, threshold: float) -> str:
    if feature.reading == "seconds":
        return datetime.fromtimestamp(threshold, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return f"{threshold:.6g}" if abs(threshold) < 1000 else f"{threshold:.12g}"


def condition(node: Node, child: Node, fitted: Fitted, most: int | None = MOST_CATEGORIES) -> str:
    feature, first = fitted.features[node.feature or 0], child is node.children[0]
    if child.codes:
        values = [feature.spell(fitted.categories[feature.id][code]) for code in child.codes]
        rest = f", … {len(values) - most} more" if most and len(values) > most else ""
        test = f"= {values[0]}" if len(values) == 1 else f"in {{{', '.join(values[:most])}{rest}}}"
    elif node.threshold is not None:
        test = f"{'<=' if first else '>'} {spell_threshold(feature, node.threshold)}"
    else:
        return f"{feature.name} is {'missing' if child.takes_missing else 'not missing'}"
    return f"{feature.name} {test}{' or missing' if child.takes_missing and node.saw_missing else ''}"


def paths(root: Node) -> Iterator[tuple[Node, Sequence[Step]]]:
    """Each node, in reading order, with the way to it."""
    stack: list[tuple[Node, Sequence[Step]]] = [(root, ())]
    while stack:
        node, path = stack.pop()
        yield node, path
        stack.extend((child, (*path, (node, child))) for child in reversed(node.children))


def outline(root: Node, fitted: Fitted) -> list[str]:
    depths = sorted(node.depth for node in root.walk())
    deepest = max(1, depths[MOST_LINES] - 1) if len(depths) > MOST_LINES else depths[-1]
    lines = [] if root.children else [f"always → {answer(root, fitted)}"]
    for node, path in paths(root):
        if path and node.depth <= deepest:
            is_end = not node.children or node.depth == deepest
            ending = (
                f"→ {answer(node, fitted)}{' …' if node.children else ''}" if is_end else f"({_count(node.weight)})"
            )
            lines.append(f"{'│   ' * (node.depth - 1)}{condition(*path[-1], fitted)} {ending}")
    return lines + (
        [f"Shown to depth {deepest} of {depths[-1]}; --rules has every leaf."] if deepest < depths[-1] else []
    )


def rules(root: Node, fitted: Fitted) -> list[str]:
    lines = []
    for node, path in paths(root):
        if not node.children:
            # A later test of the same feature and side implies the earlier ones.
            tests = {
                (n.feature, n.threshold is not None and c is n.children[0], n.threshold is None): (n, c)
                for n, c in path
            }
            text = " AND ".join(condition(*step, fitted, most=None) for step in tests.values())
            lines.append(f"IF {text} THEN {answer(node, fitted)}" if path else f"ALWAYS {answer(node, fitted)}")
    return lines


def dot(root: Node, fitted: Fitted) -> list[str]:
    def quoted(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    number: dict[Node, int] = {}
    lines = ["digraph tree {", '  node [shape=box, style=rounded, fontname="Helvetica"];']
    lines.append('  edge [fontname="Helvetica", fontsize=10];')
    for node, path in paths(root):
        number[node] = len(number)
        if node.children:
            label = f"{fitted.features[node.feature or 0].name} ({_count(node.weight)})"
            lines.append(f"  n{number[node]} [label={quoted(label)}];")
        else:
            lines.append(f'  n{number[node]} [label={quoted(answer(node, fitted))}, style="rounded,filled"];')
        if path:
            lines.append(f"  n{number[path[-1][0]]} -> n{number[node]} [label={quoted(condition(*path[-1], fitted))}];")
    return [*lines, "}"]
