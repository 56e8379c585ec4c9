"""CSV and its kin, read with every cell as text. `parsing` finds the types later."""

import codecs
import glob
import gzip
import io
import shutil
import zlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import chardet

from sqlclf.engines import Field
from sqlclf.engines.duckdb import DuckDB
from sqlclf.errors import DataError, UsageError, listed
from sqlclf.render import Sql
from sqlclf.sources.layout import Layout, find_layout
from sqlclf.sources.source import Input, Source, folded

HEAD_BYTES = 1 << 20
# What spreadsheets and editors save. With every encoding allowed, a few accents in a small file pass for Big5.
ENCODINGS = [
    *["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
    *["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030"],
]


def open_delimited(
    engine: DuckDB, files: Mapping[Path, Mapping[str, str | None]], label: str, options: Input, workbooks: bool
) -> Source:
    readable = []
    for path, partitions in files.items():
        name = label if len(files) == 1 else str(path)
        if workbooks:
            from sqlclf.sources.workbook import sheet_to_csv

            copy = sheet_to_csv(engine, path, options.sheet)
            readable.append(
                (*_prepare(engine, copy, name, replace(options, encoding="utf-8", separator=",")), partitions)
            )
        else:
            readable.append((*_prepare(engine, path, name, options), partitions))

    columns = [[*layout.names, *partitions] for _, layout, partitions in readable]
    names = list({folded(name): name for names in reversed(columns) for name in names}.values())
    names.sort(key=lambda name: position if (position := readable[0][1].position(name)) is not None else len(names))
    if absent := [
        name for name in names if any(folded(name) not in map(folded, some) for some in set(map(tuple, columns)))
    ]:
        engine.note(f"Some files of {label} lack {listed(absent)}, which their rows have as missing.")

    def relation(careful: bool, strict: bool = False) -> Sql:
        selects = [
            engine.sql.render(
                "files/delimited",
                paths=[glob.escape(str(path)) for path, _, _ in alike],
                layout=layout,
                constants=partitions,
                names=names,
                careful=careful,
                strict=strict,
            )
            for (layout, partitions), alike in groupby(readable, key=lambda file: file[1:])
        ]
        return Sql("(" + "\nUNION ALL\n".join(selects) + ")")

    def careful() -> Source:
        """A quote that never closes would swallow the rows after it. Only the strict reader notices."""
        count = "SELECT count(*) FROM {}"
        try:
            lenient, strict = (
                engine.fetch(engine.sql.format(count, relation(True, strict))) for strict in (False, True)
            )
        except DataError as error:
            raise DataError(f"{label} has a quote that does not close where its cell ends. {error}") from None
        if lenient != strict:
            raise DataError(
                f"{label} has an unclosed quote, or mixes line ends around cells that span lines. Mend either."
            )
        return replace(source, relation=relation(True), careful=None)

    source = Source(
        engine,
        relation(careful=False),
        [Field(name, "TEXT") for name in names],
        label,
        options,
        written=frozenset(names),
        separator=readable[0][1].separator,
        paths=list(files),
        read_once=True,
        careful=careful,
    )
    return source


def _prepare(engine: DuckDB, path: Path, label: str, options: Input) -> tuple[Path, Layout]:
    """The file or, if it is not UTF-8, a copy that is; and its layout."""
    with path.open("rb") as file:
        compression = "gzip" if file.read(2) == b"\x1f\x8b" else "none"
    opener = gzip.open if compression == "gzip" else open
    try:
        with opener(path, "rb") as file:
            head = file.read(HEAD_BYTES)
        found = options.encoding or chardet.detect(head, max_bytes=HEAD_BYTES, include_encodings=ENCODINGS)["encoding"]
        if found is None:
            raise DataError(f"{label} is not Parquet, CSV, JSON Lines or a workbook. If it is an archive, unpack it.")
        encoding = codecs.lookup(found).name
        encoding = "utf-8-sig" if encoding in ("ascii", "utf-8") else encoding
        start = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
        newline = None if "\r\r\n" in start else ""  # as Python writes CSV on Windows; DuckDB misreads it
        if encoding != "utf-8-sig" or newline is None:
            start = io.StringIO(start, newline).read()
            if not options.encoding and not encoding.startswith("utf"):
                engine.note(f"Read {label} as {found}. If accents look wrong, name its encoding with --encoding.")
            copy = engine.scratch_file(".csv")
            with (
                opener(path, "rt", encoding=encoding, newline=newline) as text,
                copy.open("w", encoding="utf-8", newline="") as utf8,
            ):
                shutil.copyfileobj(text, utf8)
            path, compression = copy, "none"
    except LookupError:
        raise UsageError(f"There is no encoding {options.encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise DataError(f"Cannot read {label}: {error}. Name its encoding with --encoding.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{label} is a damaged gzip file ({error}). Write or copy it again.") from None
    layout, notes = find_layout(start, options, compression, label)
    for note in notes:
        engine.note(note)
    return path, layout
