"""One self-contained HTML page of charts, drawn from aggregates."""

from importlib.util import find_spec

from sqlclf.errors import UsageError

if find_spec("matplotlib") is None:
    raise UsageError("A report needs the 'charts' extra. Install it with: pip install '.[charts]' in sqlclf's folder.")

from sqlclf.report.pages import write_leaderboard_report, write_model_report

__all__ = ["write_leaderboard_report", "write_model_report"]
