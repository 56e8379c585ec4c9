"""The benchmark's tables. Synthetic ones are made once, in benchmarks/data/."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = Path(__file__).parent / "data"
PUBLIC = Path(os.environ.get("SQLCLF_DATA", Path(__file__).parents[2] / "shared/data"))
TEST_ROWS, PIECE = 20_000, 1_000_000


@dataclass(frozen=True)
class Table:
    """Training rows and test rows, with the label in `y`."""

    name: str
    rows: int
    make: Callable[[int, int], pa.Table] | None = None  # from a number of rows and a seed
    query: str | None = None  # or from a public file; its first `rows` train
    test_rows: int = TEST_ROWS

    def path(self, part: str = "train", suffix: str = "parquet") -> str:
        path = FOLDER / f"{self.name}_{self.rows}_{part}{self.test_rows if part == 'test' else ''}.{suffix}"
        if not path.exists():
            FOLDER.mkdir(exist_ok=True)
            draft = path.with_name(f"draft.{suffix}")
            if suffix == "csv":
                duckdb.execute(f"COPY (FROM '{self.path(part)}') TO '{draft}'")
            elif suffix == "duckdb":
                with duckdb.connect(draft) as connection:
                    connection.execute(f"CREATE TABLE train AS FROM '{self.path(part)}'")
            else:
                self._write(draft, part)
            draft.rename(path)
        return str(path)

    def _write(self, path: Path, part: str) -> None:
        if self.make is None:
            rows = duckdb.sql(str(self.query).format(PUBLIC)).to_arrow_table()
            pq.write_table(rows[: self.rows] if part == "train" else rows[self.rows :], path)
            return
        count = self.rows if part == "train" else self.test_rows
        with pq.ParquetWriter(path, self.make(1, 0).schema) as writer:
            for start in range(0, count, PIECE):
                writer.write_table(
                    self.make(min(PIECE, count - start), start + (part == "test")), row_group_size=125_000
                )


def mixed(
    numbers: int = 16, texts: tuple[int, ...] = (3, 8, 20, 50), classes: int = 2
) -> Callable[[int, int], pa.Table]:
    """A quarter of the numeric columns are skewed, and a quarter have gaps. The label is noisy and not linear."""

    def make(rows: int, seed: int) -> pa.Table:
        random, fixed = np.random.default_rng(seed), np.random.default_rng(0)
        z = random.normal(size=(numbers, rows))
        signal = fixed.normal(size=numbers) / np.sqrt(np.arange(1, numbers + 1)) @ z + z[0] * z[3] + np.sign(z[1] - 0.3)
        columns = {
            f"x{at}": pa.array(
                (np.exp(x) if at % 4 == 1 else x).round(5), mask=random.random(rows) < 0.05 * (at % 4 == 2)
            )
            for at, x in enumerate(z)
        }
        for at, count in enumerate(texts):
            codes = random.integers(0, count, rows)
            signal += fixed.normal(size=count)[codes] / 2
            columns[f"c{at}"] = pa.array([f"value {code}" for code in range(count)]).take(codes)
        label = np.digitize(signal + random.normal(size=rows), np.linspace(-4, 4, classes + 1)[1:-1])
        return pa.table({**columns, "y": pa.array([f"class {code}" for code in range(classes)]).take(label)})

    return make


def points(width: int) -> Callable[[int, int], pa.Table]:
    def make(rows: int, seed: int) -> pa.Table:
        x = np.random.default_rng(seed).normal(size=(width + 1, rows))
        label = pa.array(["no", "yes"]).take((x[0] * x[1] + x[2] + x[-1] / 2 > 0).astype(int))
        return pa.table({**{f"x{at}": x[at] for at in range(width)}, "y": label})

    return make


def messages(rows: int, seed: int) -> pa.Table:
    """Fifteen words each, from a vocabulary with a long tail."""
    random = np.random.default_rng(seed)
    label = random.integers(0, 2, rows)
    ranks = (30_000 ** random.random((rows, 15))).astype(int)
    ranks += label[:, None] * (random.random((rows, 15)) < 0.25) * (ranks % 2)
    words = np.array(
        [f"{'Word' if rank % 5 else 'w'}{rank}{',' * (rank % 7 == 0)}" for rank in range(30_002)], dtype=object
    )
    return pa.table({"text": list(map(" ".join, words[ranks].tolist())), "y": pa.array(["ham", "spam"]).take(label)})


def standard(rows: int) -> Table:
    return Table("standard", rows, mixed())


def public(name: str, file: str, label: str, rows: int, rest: str = "") -> Table:
    return Table(name, rows, query=f"SELECT * EXCLUDE ({label}), {label} AS y FROM {file} {rest}")


SMALL, WIDE = standard(1000), Table("wide", 3000, mixed(1000, ()), test_rows=2000)
MANY_CLASSES = Table("26-class", 500_000, mixed(classes=26))
MANY_CATEGORIES = Table("10,000-category", 1_000_000, mixed(texts=(10_000, 1000, 20)))
MESSAGES = Table("messages", 1_000_000, messages)
ADULT = public("adult", "read_parquet(['{0}/adult_train.parquet', '{0}/adult_test.parquet'])", "income", 32_561)
LETTER = public("letter", "'{}/letter.csv'", "class", 15_000)
PENDIGITS = public("pendigits", "'{}/pendigits.csv'", "class", 7494)
COVERTYPE = public("covertype", "'{}/covertype_93k_scaled.parquet'", "Cover_Type", 80_000)
HOUSING = public("housing", "'{}/california_housing.csv' AS t", "medianHouseValue", 16_000, "ORDER BY md5(t::text)")
FLIGHTS = Table(
    "flights",
    300_000,
    query="SELECT month, day, hour, dep_delay, carrier, tailnum, origin, dest, distance, arr_delay > 15 AS y "
    "FROM '{}/flights.parquet' AS t WHERE arr_delay IS NOT NULL ORDER BY md5(t::text)",
)
