"""Runs a command: shared options in; notes, progress and errors to standard error; the result to standard output."""

import gc
import io
import json
import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from sqlclf import __version__
from sqlclf.display import Shown, printable
from sqlclf.errors import SqlclfError

PROGRESS_AFTER_SECONDS = 1.0
INTERRUPTED = 130

app = typer.Typer(
    help="Train, score and evaluate classifiers inside the database, as generated SQL.",
    epilog="Start with: sqlclf fit customers.parquet --target churn --holdout 0.2",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, passwords among them
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sqlclf {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal shows what it can; a file or pipe, which may hold exported SQL, gets every character.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    gc.set_threshold(100_000)  # start-up and large models make many objects, and no cycles worth looking for
    if named := [known for known in app.registered_commands if [known.name] == sys.argv[1:2]]:
        app.registered_commands = named  # building every command's options would double the start-up
    try:
        app(prog_name="sqlclf")
    finally:
        gc.freeze()  # spares the interpreter a last search of every object


def command(*groups: Sequence[Parameter], examples: Sequence[str]) -> Callable[[Callable[..., Any]], None]:
    """Register a function that takes these options as keywords. Those that were not given are left out."""

    def register(function: Callable[..., Any]) -> None:
        parameters = [parameter for group in groups for parameter in group]
        names = {parameter.name for parameter in parameters}

        def run(**given: Any) -> None:
            options = {name: value for name, value in given.items() if value is not None and value != []}
            as_json = options.pop("json", False)
            with _terminal() as terminal:
                if "show_sql" in names:
                    options["show_sql"] = terminal.show_sql if options["show_sql"] else False
                    options["progress"] = terminal.progress if sys.stderr.isatty() else None
                if "as_json" in function.__annotations__:
                    options["as_json"] = as_json
                result = function(**options)
                text = _text(result, as_json)
                terminal.clear()
                if text:
                    print(text, flush=True)

        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        epilog = "\n\n".join(["Examples:", *(f"sqlclf {function.__name__} {example}" for example in examples)])
        app.command(function.__name__, help=function.__doc__, epilog=epilog)(run)

    return register


def _text(result: Shown | str | None, as_json: bool) -> str | None:
    if not isinstance(result, Shown):
        return result
    return json.dumps(_finite(result.to_dict()), indent=2, default=str) if as_json else repr(result)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Terminal(logging.Handler):
    """Standard error, shared by notes, statements and a progress bar."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        self.say(f"note: {printable(record.getMessage())}")

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=sys.stderr, flush=True)

    def show_sql(self, statement: str, seconds: float) -> None:
        from sqlclf.api.options import format_statement

        self.say("\n".join(map(printable, format_statement(statement, seconds).split("\n"))))

    def progress(self, step: str, share: float | None) -> None:
        elapsed = time.monotonic() - self._started
        if elapsed < PROGRESS_AFTER_SECONDS:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task("")
            self._bar.start()
        task = self._bar.tasks[0]
        task.total, task.completed = (None, 0) if share is None else (1, share)
        task.description = f"{elapsed:.0f} s  {step}"

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


@contextmanager
def _terminal() -> Iterator[Terminal]:
    terminal, logger = Terminal(), logging.getLogger("sqlclf")
    logger.addHandler(terminal)
    try:
        yield terminal
    except SqlclfError as error:
        terminal.say(f"error: {printable(str(error))}")
        raise typer.Exit(error.exit_code) from None
    except KeyboardInterrupt:
        terminal.say("Stopped.")
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        terminal.say(f"error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        raise typer.Exit(1) from None
    finally:
        terminal.clear()
        logger.removeHandler(terminal)
