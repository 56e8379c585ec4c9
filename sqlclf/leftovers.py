"""Names for temporary files that tell whose they are, so that a later run can clear those of a killed one."""

import os
import platform
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path


def claim(folder: Path, prefix: str) -> Path:
    """A new name in the folder. First removes what dead processes of this machine left under the same prefix."""
    stem = f"{prefix}{zlib.crc32(platform.node().encode()):08x}-"
    with suppress(OSError):
        for left in folder.iterdir():
            if left.name.startswith(stem) and _is_dead(left.name.removeprefix(stem).split("-")[0]):
                shutil.rmtree(left) if left.is_dir() else left.unlink()
    return folder / f"{stem}{os.getpid()}-{os.urandom(4).hex()}"


def scratch_folder() -> Path:
    folder = claim(Path(tempfile.gettempdir()), "sqlclf-")
    folder.mkdir(mode=0o700)
    return folder


def _is_dead(process: str) -> bool:
    if os.name != "posix" or not process.isdigit():  # on Windows, os.kill ends the process
        return False
    try:
        os.kill(int(process), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
