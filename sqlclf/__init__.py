"""Train, score and evaluate classifiers inside the database, as generated SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlclf.errors import DatabaseError, DataError, SqlclfError, UsageError

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "DatabaseError",
    "Model",
    "Predictions",
    "SqlclfError",
    "UsageError",
    "algos",
    "cross_validate",
    "drop",
    "fit",
    "load",
    "models",
    "rank",
    "split",
    "use",
]

if TYPE_CHECKING:
    from sqlclf.api.catalog import algos, drop, load, models, use
    from sqlclf.api.choosing import cross_validate
    from sqlclf.api.exploring import rank, split
    from sqlclf.api.fitting import fit
    from sqlclf.api.model import Model
    from sqlclf.api.predictions import Predictions

_HOMES = {
    **dict.fromkeys(["algos", "drop", "load", "models", "use"], "catalog"),
    **dict.fromkeys(["rank", "split"], "exploring"),
    "cross_validate": "choosing",
    "fit": "fitting",
    "Model": "model",
    "Predictions": "predictions",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps the command line quick to start."""
    if name not in _HOMES:
        raise AttributeError(f"module 'sqlclf' has no attribute {name!r}")
    return getattr(import_module(f"sqlclf.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
