"""Room on the disk that is held back for the moment when it is full."""

import os
from contextlib import suppress
from pathlib import Path

_BYTES_EACH = 2**21  # the rows of about twenty episodes of 450 steps


class Reserve:
    """A file in a folder, as large as there is room for up to `shares` times 2 MB."""

    def __init__(self, folder: Path, shares: int = 1) -> None:
        self._file = folder / ".ouenvs-reserve"
        with suppress(OSError):
            self._file.write_bytes(os.urandom(shares * _BYTES_EACH))  # zeros would take no room on some disks

    def release(self) -> None:
        """Give up the room."""
        with suppress(OSError):
            self._file.unlink()
