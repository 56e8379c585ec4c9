"""Deals rows into parts: for a holdout, or for the folds of a cross-validation.

Rows are put in an order (by a seeded hash of the row or its group, or by time), and one query finds where that order
reaches each part's size. A row's part is then a plain expression, so no pass has to sort or copy the rows.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

from sqlclf.errors import DataError, UsageError
from sqlclf.features.columns import read
from sqlclf.features.dataset import DRAWS, Dataset, whole_number
from sqlclf.features.target import LABEL, PART, is_usable
from sqlclf.render import Sql
from sqlclf.sources import Source

TRAIN, TEST = 0, 1
PLACE = "sqlclf_place"
Plan = tuple[list[Any], list[int]]  # the last place of each run of rows but the last; and each run's part


@dataclass(frozen=True)
class Splitter:
    data: Dataset
    group: str | None = None
    time: str | None = None
    stratify: bool = True

    def steady(self) -> "Splitter":
        """With row ids that hold from one pass to the next."""
        if self.group or self.time:
            return self
        if self.data.key:
            _check_key(self.data)
        return replace(self, data=self.data.with_steady_ids())

    def holdout(self, size: float, repeat: int = 0) -> Source:
        """The rows with PART: TEST for a share of them, or for a number of them if `size` is 1 or more."""
        count = self.data.count
        if not 0 < size < math.inf or (size >= 1 and size != int(size)):
            raise UsageError(f"The size of the test part is a share between 0 and 1, or a number of rows, not {size}.")
        tested = int(size) if size >= 1 else max(1, round(size * count))
        if tested >= count:
            raise DataError(f"{count:,} rows are too few to set {tested:,} aside.")
        strata = self._strata()
        exact = [rows * tested / count for rows in strata]
        shares = [int(share) for share in exact]
        for stratum in sorted(range(len(strata)), key=lambda at: shares[at] - exact[at])[: tested - sum(shares)]:
            shares[stratum] += 1
        return self._deal([[rows - share, share] for rows, share in zip(strata, shares)], ("holdout", repeat))

    def folds(self, parts: int, repeat: int = 0) -> Source:
        """The rows with PART from 0 to parts - 1. Sizes differ by at most one row, overall and in each class."""
        if parts > self.data.count:
            raise DataError(f"{self.data.count:,} rows are too few for {parts} parts. Lower --folds.")
        bounds = pairwise([0, *accumulate(self._strata())])
        sizes = [
            [len(range(start + (part - start) % parts, end, parts)) for part in range(parts)] for start, end in bounds
        ]
        return self._deal(sizes, ("folds", repeat))

    @property
    def _is_stratified(self) -> bool:
        return self.stratify and bool(self.data.classes) and not (self.group or self.time)

    def _strata(self) -> list[int]:
        return [label.rows for label in self.data.classes] if self._is_stratified else [self.data.count]

    def _deal(self, sizes: Sequence[Sequence[int]], purpose: tuple[str, int]) -> Source:
        data, sql = self.data, self.data.engine.sql
        source, place = self._order(purpose)
        source, usable = source.extend({PLACE: place}), is_usable(source, data.target, data.has_weight)
        stratum = sql.code(LABEL, list(data.class_of)) if self._is_stratified else sql.literal(0)
        rows = Sql(f"({source.select({'stratum': stratum, 'place': Sql(PLACE)}, usable)})")
        plans = {0: self._plan_with_ties(rows, sizes[0])} if self.group or self.time else self._plans(rows, sizes)
        # A row that cannot be used takes no room in a part, but still follows its group or time.
        counts = sql.literal(True) if self.group or self.time else usable
        part = sql.render("evaluation/part", counts=counts, stratum=stratum, place=Sql(PLACE), plans=plans)
        return source.extend({PART: part}, drop=[PLACE])

    def _order(self, purpose: tuple[str, int]) -> tuple[Source, Sql]:
        data, sql = self.data, self.data.engine.sql
        if self.time:
            field = data.source.field(self.time)
            if field.kind not in ("number", "date"):
                raise DataError(f"--time needs dates or numbers, and {field.name!r} holds {field.kind}.")
            return data.source, read(sql, field.name, "seconds" if field.kind == "date" else "number", field.type)
        if self.group:
            source, id = data.source, sql.format("coalesce({}, -1)", whole_number(sql, data.source.field(self.group)))
        else:
            source, id = data.identified()
        # Different ids may draw the same number; the id itself then settles the order.
        return source, sql.format("{} * {} + abs({} % {})", sql.draw(id, data.salts(*purpose)), DRAWS, id, DRAWS - 18)

    def _reach(self, rows: Sql, targets: Sequence[tuple[int, int]], tied: bool, by_rows: bool) -> Mapping[Any, Any]:
        engine = self.data.engine
        wanted = engine.upload([("stratum", "BIGINT"), ("target", "BIGINT")], sorted(set(targets)))
        found = engine.rows("evaluation/cuts", rows=rows, targets=wanted, tied=tied, by_rows=by_rows)
        return {(stratum, target): rest for stratum, target, *rest in found}

    def _plans(self, rows: Sql, sizes: Sequence[Sequence[int]]) -> dict[int, Plan]:
        parts = [[part for part, size in enumerate(stratum) if size] for stratum in sizes]
        ends = [list(accumulate(filter(None, stratum)))[:-1] for stratum in sizes]
        found = self._reach(rows, [(at, end) for at, some in enumerate(ends) for end in some], tied=False, by_rows=True)
        return {at: ([found[at, end][0] for end in some], parts[at]) for at, some in enumerate(ends)}

    def _plan_with_ties(self, rows: Sql, sizes: Sequence[int]) -> Plan:
        """Rows of one group or time stay together, so each cut is the nearest that allows."""
        engine, column = self.data.engine, self.group or self.time
        summary = "SELECT count(DISTINCT place), count(*) - count(place), max(place) FROM {} AS ordered"
        places, without, last = engine.fetch(engine.sql.format(summary, rows))[0]
        if without:
            raise DataError(f"{without:,} rows have no time in {column!r}. Leave them out with --query.")
        if places < len(sizes):
            raise DataError(f"{column!r} has {places:,} different values, too few for {len(sizes)} parts.")
        ends = list(accumulate(sizes))[:-1]
        found, cuts = self._reach(rows, [(0, end) for end in ends], tied=True, by_rows=True), []
        for end in ends:
            place, through, before, through_before = found[0, end]
            stop_short = before is not None and (place == last or end - through_before < through - end)
            cuts.append(before if stop_short else place)
        if len({*cuts, last}) < len(sizes):  # one value swallowed a whole part: deal values rather than rows
            ends = [max(at + 1, places * end // sum(sizes)) for at, end in enumerate(ends)]
            found = self._reach(rows, [(0, end) for end in ends], tied=True, by_rows=False)
            cuts = [found[0, end][0] for end in ends]
        return cuts, list(range(len(sizes)))


def part_of(source: Source, part: int) -> Source:
    """The rows of one part, without PART, so that they can be dealt again."""
    return source.where(source.engine.sql.format("{} = {}", PART, part)).extend({}, drop=[PART])


def _check_key(data: Dataset) -> None:
    query = data.engine.sql.format(
        "SELECT count(*) - count(DISTINCT id) FROM {} AS examples", data.rows([], identified=True)
    )
    if repeats := data.engine.fetch(query)[0][0]:
        raise DataError(f"The key {data.key!r} repeats or is missing in {repeats:,} rows. For repeats, use --group.")
