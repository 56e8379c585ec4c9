"""How the grower holds the features: in an array on small tables, and on large ones as bins packed into words."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlclf.features.bins import Cut, between, equal_frequency
from sqlclf.features.columns import Feature, Value
from sqlclf.features.dataset import Dataset

MOST_EXACT_ROWS = 100_000
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS, SAMPLE_VALUES = 20_000, 3000, 160_000  # from which bins are chosen
MOST_SEARCHED_BINS = 255  # each halving costs every row a comparison
FEW_VALUES = 64
FEWEST_BITS = 5  # of a feature's bins, however many are merged
WORD_BITS = 63
NO_THRESHOLD = sys.float_info.max  # marks a split by category; a real threshold lies below some value


class Curve(NamedTuple):
    """Bins by arithmetic: d / (|d| + scale) maps the line onto (-1, 1), most finely at the centre."""

    centre: float
    scale: float
    reach: float  # just under half the bins
    is_whole: bool  # whether the values are whole numbers, so that any edge can be stated as a half

    def bin(self, x: float) -> int:
        d = x - self.centre
        return int(d / (abs(d) + self.scale) * self.reach + self.reach)

    def edges(self) -> list[float]:
        marks = (at / self.reach - 1 for at in range(1, round(2 * self.reach)))
        return [self.centre + self.scale * mark / (1 - abs(mark)) for mark in marks]


@dataclass(frozen=True)
class Slot:
    """Where a feature stands in a prepared row."""

    position: int
    feature: Feature
    categories: Sequence[Value] | None
    column: int
    edges: Sequence[float] = ()
    curve: Curve | None = None
    offset: int = 0
    bits: int = 0
    first: int = 1  # the lowest bin: far enough from 0, which is missing, to stay apart when bins are merged


class Scan(NamedTuple):
    """Reads one feature, or another for each node: `(v<column> >> offset) & mask`, or `v0[offset]`."""

    name: str
    column: int
    offset: int
    mask: int  # the widest
    lists: dict[str, tuple[Sequence[int], str]]  # those of the three that differ by node, for the macro `looked_up`

    @property
    def bins(self) -> int:
        return self.mask + 1


@dataclass(frozen=True)
class Layout:
    slots: Sequence[Slot]  # numeric features first
    packed: bool

    @property
    def numeric(self) -> int:
        return sum(slot.categories is None for slot in self.slots)

    @property
    def width(self) -> int:
        return self.slots[-1].column + 1

    @property
    def words(self) -> list[list[Slot]]:
        return [[slot for slot in self.slots if slot.column == column] for column in range(self.width)]

    @property
    def no_threshold(self) -> float:
        return 2**31 - 1 if self.packed else NO_THRESHOLD

    def scans(self, by_node: Iterable[Sequence[int]], dropped: Sequence[int]) -> list[Scan]:
        """One for each list of positions, which names a feature for each node or one for all."""
        places = [(s.column, s.offset + drop, 2 ** (s.bits - drop) - 1) for s, drop in zip(self.slots, dropped)]
        scans = []
        for number, positions in enumerate(by_node):
            columns, offsets, masks = zip(*map(places.__getitem__, positions))
            parts = {"column": (columns, "INTEGER"), "offset": (offsets, "INTEGER"), "mask": (masks, "BIGINT")}
            lists = {f"scan{number}_{kind}": part for kind, part in parts.items() if len(set(part[0])) > 1}
            scans.append(Scan(f"scan{number}_", columns[0], offsets[0], max(masks), lists))
        return scans

    def threshold(self, slot: Slot, below: float, above: float, dropped: int) -> tuple[float, float]:
        """The cut between two neighbouring values of a histogram: for prepared rows, and in the feature's own unit."""
        if not self.packed:
            return between(below, above), between(below, above)
        low, high = (int(below) + 1 << dropped) - 1, (int(above) << dropped) - 1  # the node has no row between them
        middle = between(slot.edges[low - slot.first], slot.edges[high - slot.first])
        return low, math.floor(middle) + 0.5 if slot.curve and slot.curve.is_whole else middle


def lay_out(data: Dataset, max_bins: int, always_bin: bool = False) -> Layout:
    numeric = data.of_kind("numeric")
    features = [*numeric, *data.of_kind("categorical")]
    is_large = data.count > MOST_EXACT_ROWS
    if not is_large and not always_bin:
        return Layout(
            [Slot(at, f, data.categories.get(f.id), 0, offset=at) for at, f in enumerate(features)], packed=False
        )
    bins = max_bins + 1 - _first_bin(max_bins)
    sample = min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, SAMPLE_VALUES // max(1, len(numeric))))
    cuts = equal_frequency(data, numeric, min(bins, MOST_SEARCHED_BINS), sample)
    slots, column, offset = [], 0, 0
    for position, feature in enumerate(features):
        categories = data.categories.get(feature.id)
        is_continuous = len(cuts.get(feature.id, ())) > (FEW_VALUES if is_large else 0.9 * MOST_SEARCHED_BINS)
        curve = _fit_curve(cuts[feature.id], bins) if is_continuous else None
        edges = curve.edges() if curve else [cut.edge for cut in cuts.get(feature.id, [])]
        first = _first_bin(len(edges) + 1) if categories is None and (is_large or is_continuous) else 1
        bits = (first + len(edges) if categories is None else max(1, len(categories))).bit_length()
        if offset + bits > WORD_BITS:
            column, offset = column + 1, 0
        slots.append(Slot(position, feature, categories, column, edges, curve, offset, bits, first))
        offset += bits
    return Layout(slots, packed=True)


def _first_bin(bins: int) -> int:
    return 2 ** max(0, bins.bit_length() - FEWEST_BITS)


def _fit_curve(cuts: Sequence[Cut], bins: int) -> Curve | None:
    """A curve, if one is nowhere much coarser than bins of equal frequency. Spiked and lumpy columns fail the test."""
    low, centre, high = (min(cuts, key=lambda cut: abs(cut.share - share)).edge for share in (0.25, 0.5, 0.75))
    if not 1e-30 < high - low < 1e30:
        return None
    is_whole = all(cut.below.is_integer() and cut.above.is_integer() and abs(cut.edge) < 1e15 for cut in cuts)
    scale = (high - low) * 0.5**0.5  # irrational, to keep edges off round values
    curve = Curve(centre, scale, bins / 2 - 1e-3, is_whole)
    crowding = Counter(curve.bin(cut.edge) for cut in cuts)
    return curve if max(crowding.values()) <= 1 + round(4 * len(cuts) / bins) else None
