"""Keeps models as plain tables. docs/store.md gives the format."""

from sqlclf.store.versions import Store

__all__ = ["Store"]
