"""A workbook's sheet as a CSV file, which is then read as any other."""

import csv
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from sqlclf.engines.duckdb import DuckDB
from sqlclf.errors import DataError, listed, suggest


def sheet_to_csv(engine: DuckDB, path: Path, wanted: str | None) -> Path:
    copy = engine.scratch_file(".csv")
    try:
        with CalamineWorkbook.from_path(path) as workbook, copy.open("w", encoding="utf-8", newline="") as file:
            names = workbook.sheet_names
            if wanted is not None and wanted not in names:
                raise DataError(f"{path.name} has no sheet {wanted!r}.{suggest(wanted, names)}")
            sheets = map(workbook.get_sheet_by_name, [wanted] if wanted else names)
            sheet = next((sheet for sheet in sheets if sheet.height), None)
            if sheet is None:
                raise DataError(f"{path.name} has no rows{f' in sheet {wanted!r}' if wanted else ''}.")
            if wanted is None and len(names) > 1:
                engine.note(f"Read sheet {sheet.name!r} of {listed(names)}. Choose another with --sheet.")
            rows = ([_text(cell) for cell in row] for row in sheet.to_python())
            csv.writer(file, lineterminator="\n").writerows(row for row in rows if any(row))
    except CalamineError as error:
        raise DataError(f"{path.name} is not a workbook that can be read ({error}). Save it again.") from None
    return copy


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
