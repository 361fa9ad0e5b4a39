"""From a study's folder to a `Study`."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from ouenvs import checks
from ouenvs.core.family import experiments
from ouenvs.recording.episode import plain_text
from ouenvs.recording.format import participant_folder, participant_name
from ouenvs.study.design import Bonus, Online, Setup, Study
from ouenvs.study.folder import STUDY_FILE, Folder
from ouenvs.study.parts import SETUP_KEYS, PartReader, checked_name, read_setup
from ouenvs.study.table import Table, about

_KEYS = ("title", "language", "between", "within", "lists", "parts", "end", "stopped", "bonus", "online")
_NOTES = (
    *("trial", "part", "repeated", "study", "began", "ended", "seconds", "points"),
    *("front", "device", "delay_ms", "worst_delay_ms"),
)
_MOST_CELLS, _MOST_AT_ONCE = 1000, 300


def read_study(place: str | Path, name: str | None = None) -> Study:
    """The study in a folder, or in a TOML file. A mistake is a `ValueError` that names the file and the key."""
    file = Path(place) if Path(place).is_file() else Path(place) / STUDY_FILE
    if not file.is_file():
        raise FileNotFoundError(f"there is no {file}: make a study with `ouenvs study new {place}`")
    with about(file):
        folder = Folder(file)
        top = Table(folder.settings(), "", (*_KEYS, "dropout_minutes", *SETUP_KEYS))
        between, within = (_factors(top.table(key), folder) for key in ("between", "within"))
        for factor in between.keys() & within.keys():
            raise ValueError(f"within.{factor} is a factor between people too: give one of them another name")
        language = top.get("language", str, "en")
        if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]+)*", language):
            raise ValueError(f'language must be a tag such as "de" or "zh-Hans", not {language!r}')
        parts = PartReader(folder, between, within, top.table("lists")).read(top.tables("parts"))
        end, stopped = (folder.markdown(top, key, "") for key in ("end", "stopped"))
        setup = read_setup(top, folder)  # it may name a file, which `files` and `digest` must have
        return Study(
            name=name or file.resolve().parent.name,
            file=file,
            files=tuple(folder.contents),
            digest=folder.digest(),
            images=folder.images,
            title=top.get("title", str, "Study"),
            language=language,
            setup=setup,
            between=between,
            within=within,
            parts=parts,
            end=end,
            stopped=stopped,
            bonus=_bonus(top.table("bonus", ("per_point", "least", "most"))) if "bonus" in top else None,
            dropout_minutes=checks.positive("dropout_minutes", top.get("dropout_minutes", float, 30)),
            online=_online(top.table("online", Online.__annotations__)),
        )


def shipped_study(name: str) -> Study:
    """A paper's procedure, from any family."""
    return read_study(experiments()[checks.choice("experiment", name, experiments())], name)


def _factors(table: Table, folder: Folder) -> dict[str, Mapping[str, Setup]]:
    factors: dict[str, Mapping[str, Setup]] = {}
    for factor in table.values:
        levels = table.table(checked_name(table.name(factor), factor))
        if factor in _NOTES:
            raise ValueError(f"{levels.where}: every trial has a note {factor!r}, so give the factor another name")
        if len(levels.values) < 2:
            raise ValueError(f"{levels.where} needs at least two levels, each a table such as `slow.arguments.n = 4`")
        factors[factor] = {
            plain_text(levels.name(level), level): read_setup(levels.table(level, SETUP_KEYS), folder)
            for level in levels.values
        }
    if math.prod(map(len, factors.values())) > _MOST_CELLS:
        raise ValueError(f"the levels of {table.where} make more than {_MOST_CELLS} combinations: use fewer")
    return factors


def _bonus(table: Table) -> Bonus:
    least = checks.number("bonus.least", table.get("least", float, 0), 0)
    most = checks.number("bonus.most", table.get("most", float), least)
    return Bonus(per_point=checks.positive("bonus.per_point", table.get("per_point", float)), least=least, most=most)


def _online(table: Table) -> Online:
    texts = {
        key: table.get(key, str, "") for key in ("completion_code", "completion_url", "stopped_code", "stopped_url")
    }
    for key in "completion_url", "stopped_url":
        if texts[key] and urlsplit(texts[key]).scheme not in ("http", "https"):
            raise ValueError(f"online.{key} must begin with https://, not {texts[key]!r}")
    allowed = _allowed_ids(table)
    is_paid = bool(texts["completion_code"] or texts["completion_url"])
    return Online(
        id_parameter=table.get("id_parameter", str, "PROLIFIC_PID"),
        require_id=table.get("require_id", bool, is_paid) or allowed is not None,
        allowed_ids=allowed,
        keep_parameters=table.listed("keep_parameters", str, ("STUDY_ID", "SESSION_ID")),
        at_once=table.count("at_once", 100, _MOST_AT_ONCE),
        places=table.count("places", 2000, 10**4),
        **texts,
    )


def _allowed_ids(table: Table) -> frozenset[str] | None:
    if (ids := table.listed("allowed_ids", str, None)) is None:
        return None
    if not ids:
        raise ValueError("online.allowed_ids is empty, so nobody could take part: list the ids, or leave it out")
    with about("online.allowed_ids"):
        for each in ids:
            participant_folder("", each.strip())  # refuses one that could not be recorded
    return frozenset(participant_name(each.strip()) for each in ids)
