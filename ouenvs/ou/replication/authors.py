"""The OU experiment's human data (Davis, Bramley & Rehder 2020), read as recordings.

The file states no licence, so it is fetched from its authors and never shipped.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ouenvs import checks
from ouenvs.ou.networks import from_links
from ouenvs.recording.episode import Episode, Recording

FILE = "ppt_data_cvct.RData"
URL = (
    "https://raw.githubusercontent.com/zach-davis/zach-davis.github.io/"
    f"7de81ec7785af1dd49267047cc444d3de2a77142/files/{FILE}"
)
SHA256 = "5223e081a6efdacca35d3e6a0a3cd2459d95b4bd636a281155314fd326999932"

_VARIABLES = "xyz"
_LINKS = ("xy", "xz", "yx", "yz", "zx", "zy")
_PRACTICE_TRIALS = 2


def fetch_authors_data(url: str = URL, sha256: str = SHA256, cache: str | Path | None = None) -> Path:
    """The authors' file: downloaded once, checked against its hash, and kept in the user's cache."""
    pooch = checks.extra("pooch", "data")
    folder = Path(cache or pooch.os_cache("ouenvs"))
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=FILE, path=folder))
    except OSError as error:
        raise OSError(
            f"could not download {url} to {folder} ({type(error).__name__}): fetch it yourself and name it with --data"
        ) from None
    except ValueError:
        raise ValueError(
            f"what came from {url} is not the published file (its SHA-256 differs), so it was not kept: "
            "fetch it yourself and name it with --data"
        ) from None


def read_authors_data(path: str | Path | None = None) -> list[Recording]:
    """The trials of the OU paper's participants. It needs the `data` extra.

    Args:
        path: The authors' ppt_data_cvct.RData. By default it is downloaded once, and kept in the user's cache.

    Returns:
        One recording for each participant. An episode has the true and the judged `network`, (3, 3), and the steps
        `values`, `held` and `pressed`, each (rows, 3). The last is the file's own flag of where the mouse was down.
    """
    rdata = checks.extra("rdata", "data")
    path = fetch_authors_data() if path is None else Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}: name the authors' {FILE}")
    try:
        with warnings.catch_warnings(action="ignore"):
            people = rdata.parser.parse_file(path).object.value[0].value
            # All of a person's trials share one name, so converting the whole list would keep only one.
            trials = [[rdata.conversion.convert(trial) for trial in person.value] for person in people]
        return [
            Recording(str(person), tuple(_episode(trial, index) for index, trial in enumerate(theirs)))
            for person, theirs in enumerate(trials)
        ]
    except Exception as error:  # the parser has no error type of its own
        raise ValueError(f"{path} is not the authors' {FILE}, or is damaged ({error!r:.100})") from None


def _episode(trial: dict[str, Any], index: int) -> Episode:
    pressed = np.asarray(trial["ints"])[:, None] == np.array(list(_VARIABLES))
    held = pressed.copy()
    held[1:] |= pressed[:-1]  # a released slider stayed frozen for one more row, which is not flagged
    values = np.column_stack([trial[name] for name in _VARIABLES])
    return Episode(
        "OUIdentify-v0",
        steps={"values": values, "held": held, "pressed": pressed},
        truth={"network": from_links(trial["network"])},
        judged={"network": from_links([trial["final_judgment"][link].item() for link in _LINKS])},
        practice=index < _PRACTICE_TRIALS,
    )
