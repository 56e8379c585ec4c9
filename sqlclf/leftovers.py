"""Names for temporary things that tell whose they are, so that a later run can clear those of a killed one."""

import os
import platform
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def owned_name(prefix: str) -> str:
    return f"{prefix}{_machine()}_{os.getpid()}_{os.urandom(4).hex()}"


def abandoned(names: Iterable[str], prefix: str) -> list[str]:
    """Those that dead processes of this machine made."""
    pattern = re.compile(rf"{re.escape(prefix)}{_machine()}_(\d+)_[0-9a-f]{{8}}")
    return [name for name in names if (found := pattern.fullmatch(name)) and _is_dead(int(found[1]))]


def claim(folder: Path, prefix: str) -> Path:
    """A new path in the folder, which is first cleared of abandoned ones."""
    with suppress(OSError):
        for name in abandoned((path.name for path in folder.iterdir()), prefix):
            shutil.rmtree(folder / name) if (folder / name).is_dir() else (folder / name).unlink()
    return folder / owned_name(prefix)


def scratch_folder() -> Path:
    folder = claim(Path(tempfile.gettempdir()), "sqlclf-")
    folder.mkdir(mode=0o700)
    return folder


def _is_dead(process: int) -> bool:
    if os.name != "posix":  # on Windows, os.kill ends the process
        return False
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
