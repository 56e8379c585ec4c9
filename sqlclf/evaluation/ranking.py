"""How much each feature tells about the class: the first question that a tree asks."""

from typing import Any

from sqlclf.algorithms.trees.counting import Counter
from sqlclf.algorithms.trees.drawing import spell_threshold
from sqlclf.algorithms.trees.grower import Rule
from sqlclf.algorithms.trees.layout import Slot, lay_out
from sqlclf.display import Block, Lines, Page, Table, fixed
from sqlclf.errors import DataError
from sqlclf.features import information
from sqlclf.features.dataset import Dataset

RULE = Rule("entropy", multiway=True, spreads_missing=True)
MEASURES = ("information_gain", "gain_ratio", "gini_gain", "conditional_entropy", "joint_entropy")
BINS = 1023


def rank_features(data: Dataset, by_value: str | None) -> Page:
    total = sum(label.weight for label in data.classes)
    entropy = information.entropy(label.weight for label in data.classes)
    result: dict[str, Any] = {"target": data.target.name, "rows": data.count, "entropy": entropy, "features": []}
    blocks: list[Block] = [Lines([f"H({data.target.name}) = {entropy:.6f} bits, over {data.count:,} rows"])]
    if by_value and by_value not in {feature.column for feature in data.features}:
        raise DataError(f"--by-value needs a feature, and {by_value!r} is not one.")
    if data.features:
        ranking = _Ranking(data)
        result["features"] = ranked = ranking.features()
        rows = [(of["feature"], of["split"], *(fixed(of[name], 6) for name in MEASURES)) for of in ranked]
        blocks.append(Table("", ["feature", "best cut", *(name.replace("_", " ") for name in MEASURES)], rows))
        for slot in ranking.layout.slots:
            if slot.feature.column == by_value:
                values = ranking.values(slot, total)
                result.setdefault("by_value", []).extend(values)
                rows = [(of["value"], of["rows"], fixed(of["share"]), fixed(of["entropy"], 6)) for of in values]
                header = [slot.feature.name, "rows", "share", f"H({data.target.name} | value)"]
                blocks.append(Table("", header, rows))
    return Page(blocks, result | {"notes": data.engine.notes})


class _Ranking:
    def __init__(self, data: Dataset) -> None:
        self.layout = lay_out(data, BINS)
        self.counter = Counter(data, self.layout)
        self.histogram = self.counter.count(self.counter.prepare(), 1, data.count, self.counter.bits_to_drop(1))
        self.thresholds: dict[int, str] = {}

    def _query(self, only: int | None) -> list[tuple[Any, ...]]:
        values = self.counter.candidates(self.histogram, RULE, min_leaf=1, heaviest=self.counter.data.count)
        return self.counter.judge.rows("trees/rank", only=only, orderings=[], **values)

    def features(self) -> list[dict[str, Any]]:
        found = []
        for position, below, above, joint, own, of_class, gini_gain in self._query(None):
            slot, threshold = self.layout.slots[position], None
            if slot.categories is None and above is not None:
                threshold = self.layout.threshold(slot, below, above, self.histogram.dropped[position])[1]
                self.thresholds[position] = spell_threshold(slot.feature, threshold)
            gain = max(0.0, of_class + own - joint)
            found.append(
                {
                    "feature": slot.feature.name,
                    "threshold": threshold,
                    "split": None if threshold is None else f"<= {self.thresholds[position]}",
                    "joint_entropy": joint,
                    "conditional_entropy": max(0.0, joint - own),
                    "information_gain": gain,
                    "gain_ratio": gain / own if own > 1e-12 else None,
                    "gini_gain": max(0.0, gini_gain),
                }
            )
        return sorted(found, key=lambda of: (-round(of["information_gain"], 12), of["feature"]))

    def values(self, slot: Slot, total: float) -> list[dict[str, Any]]:
        found = []
        for branch, code, weight, entropy in sorted(self._query(slot.position), key=lambda r: (r[0] < 0, r[0], r[1])):
            if branch < 0:
                value = "(missing)"
            elif slot.categories is not None:
                value = slot.feature.spell(slot.categories[code])
            else:
                cut = self.thresholds.get(slot.position)
                value = f"{'>' if branch else '<='} {cut}" if cut else "(present)"
            found.append(
                {
                    "feature": slot.feature.name,
                    "value": value,
                    "rows": weight,
                    "share": weight / total,
                    "entropy": max(0.0, entropy),
                }
            )
        return found
