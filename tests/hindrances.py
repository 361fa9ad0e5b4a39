"""A stand-in for a file that a spreadsheet has locked, or that a full disk cannot take."""

import errno
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch


@contextmanager
def refuse_writes(name, while_=lambda: True):
    """Files of this name can be read, but not opened for writing."""
    really_open = Path.open

    def guarded_open(path, mode="r", *args, **kwargs):
        if path.name == name and mode not in ("r", "rb") and while_():
            raise OSError(errno.EACCES, "Permission denied", str(path))
        return really_open(path, mode, *args, **kwargs)

    with patch.object(Path, "open", guarded_open):
        yield
