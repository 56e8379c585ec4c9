"""The command line. Each command is one call into the library; only this package prints."""

from sqlclf.cli import commands  # noqa: F401 - registers them
from sqlclf.cli.app import app, main

__all__ = ["app", "main"]
