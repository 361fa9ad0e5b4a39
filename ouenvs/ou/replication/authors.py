"""The OU experiment's human data (Davis, Bramley & Rehder 2020), read as recordings.

The file states no licence, so it is fetched from its authors and never shipped.
"""

import gzip
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ouenvs import checks
from ouenvs.ou.networks import PAPER_FAMILIES, PAPER_NETWORKS, from_links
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
_SHORT_STRING = b"\x09\0\0\0"  # R's type of a string, and then a length under 256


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
        Its condition is the network's family, such as "chain".
    """
    checks.extra("rdata", "data")
    path = fetch_authors_data() if path is None else Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}: name the authors' {FILE}")
    try:
        with warnings.catch_warnings(action="ignore"):
            trials = _trials(path.read_bytes())
        return [
            Recording(str(person), tuple(_episode(trial, index) for index, trial in enumerate(theirs)))
            for person, theirs in enumerate(trials)
        ]
    except Exception as error:  # the parser has no error type of its own
        raise ValueError(f"{path} is not the authors' {FILE}, or is damaged ({error!r:.100})") from None


def _trials(data: bytes) -> list[list[dict[str, Any]]]:
    """Each person's trials. Converting the whole list would keep only one of each, since they share one name."""
    from rdata.parser._xdr import ParserXDR

    class Parser(ParserXDR):
        """Parses each distinct short string once. The file has 338,250 of them, which took most of the time."""

        def _parse_vector_value(self, *arguments: Any) -> list[Any]:
            length, start, items = self.parse_int(), self.file.tell(), []
            for _ in range(length):
                written = body[start : start + 8 + body[start + 7]]  # all of it, if it is a short string
                if item := strings.get(written):
                    start += len(written)
                else:
                    self.file.seek(start)
                    item, start = self.parse_R_object(*arguments), self.file.tell()
                    if written[3:7] == _SHORT_STRING:
                        strings[written] = item
                items.append(item)
            self.file.seek(start)
            return items

    def fields(listed: Any) -> dict[str, Any]:
        names, _ = listed.attributes.value  # its first attribute, and the rest
        return dict(zip((name.value.decode() for name in names.value), listed.value, strict=True))

    def trial(listed: Any) -> dict[str, Any]:
        parts = fields(listed)
        numbers = {name: parts[name].value for name in ("network", *_VARIABLES)}
        judged = {link: each.value.item() for link, each in fields(parts["final_judgment"]).items()}
        return numbers | {"ints": [each.value for each in parts["ints"].value], "final_judgment": judged}

    strings: dict[bytes, Any] = {}
    body = gzip.decompress(data)[len("RDX2\nX\n") :]
    people = Parser(memoryview(body), expand_altrep=True, altrep_constructor_dict={}).parse_all().object.value[0].value
    return [[trial(each) for each in person.value] for person in people]


def _episode(trial: dict[str, Any], index: int) -> Episode:
    pressed = np.array(trial["ints"])[:, None] == np.array(list(_VARIABLES), "S")
    held = pressed.copy()
    held[1:] |= pressed[:-1]  # a released slider stayed frozen for one more row, which is not flagged
    values, network = np.column_stack([trial[name] for name in _VARIABLES]), from_links(trial["network"])
    return Episode(
        "OUIdentify-v0",
        steps={"values": values, "held": held, "pressed": pressed},
        truth={"network": network},
        judged={"network": from_links([trial["final_judgment"][link] for link in _LINKS])},
        practice=index < _PRACTICE_TRIALS,
        condition=PAPER_FAMILIES[(network == PAPER_NETWORKS).all((1, 2)).tolist().index(True)],
    )
