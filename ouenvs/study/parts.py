"""The `parts` of a study's file, with their questions and their lists of trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ouenvs import checks
from ouenvs.drawing.scene import SHOWABLE
from ouenvs.drawing.words import blanks
from ouenvs.play.forms import Question
from ouenvs.recording.episode import as_json, plain_text
from ouenvs.study.design import Consent, Demo, Item, Move, Part, Quiz, Setup, Text, Trials
from ouenvs.study.folder import Folder
from ouenvs.study.table import Table, about

SETUP_KEYS = ("id", "arguments", "options", "controls", "show", "names", "words")
_PAGE, _PLAYED = ("text", "button"), ("title", "ignore", *SETUP_KEYS)
_KEYS = {
    "consent": _PAGE,
    "text": _PAGE,
    "questions": (*_PAGE, "questions"),
    "quiz": (*_PAGE, "questions", "review", "attempts"),
    "demonstration": (*_PLAYED, "caption", "seed", "moves"),
    "trials": (*_PLAYED, "list", "draw", "repeat", "order", "within", "mixed", "practice", "before", "ratings"),
}
_QUESTION_KEYS = ("name", "text", "options", "scale", "ends", "number", "required")
MOST_TRIALS, _MOST_ATTEMPTS, _MOST_DEMO_STEPS, _MOST_SCALE_POINTS = 2000, 100, 10_000, 1001
Factors = Mapping[str, Mapping[str, Setup]]


class PartReader:
    """Reads parts in order, since one may name another, a factor or one of `lists`."""

    def __init__(self, folder: Folder, between: Factors, within: Factors, lists: Table) -> None:
        self._folder, self._between, self._within, self._lists = folder, between, within, lists
        self._parts: dict[str, Part] = {}
        self._kinds: Counter[str] = Counter()
        self._asked: dict[str, list[Part]] = {}

    def read(self, tables: Sequence[Table]) -> tuple[Part, ...]:
        """All of them."""
        for table in tables:
            self._add(table)
        played = [part for part in self._parts.values() if isinstance(part, Trials)]
        if not played:
            raise ValueError('parts has no trials: add a [[parts]] with kind = "trials"')
        for factor in self._within.keys() - {factor for part in played for factor in part.within}:
            raise ValueError(f'within.{factor} is never used: add within = ["{factor}"] to a part with trials')
        return tuple(self._parts.values())

    def _add(self, table: Table) -> None:
        kind = table.choice("kind", _KEYS)
        table.allow(("kind", "name", "only", *_KEYS[kind]))
        self._kinds[kind] += 1
        name = table.get("name", str, kind + f"_{self._kinds[kind]}" * (self._kinds[kind] > 1))
        if checked_name(table.name("name"), name) in self._parts:
            raise ValueError(f"{table.name('name')}: {name!r} is the name of {self._parts[name].where} too")
        own: dict[str, Any] = {
            "name": name,
            "where": table.where,
            "only": self._only(table.table("only", self._between)),
        }
        if kind in ("demonstration", "trials"):
            own |= {"setup": read_setup(table, self._folder), "title": table.get("title", str, "")}
            own["ignore"] = _names(table, "ignore", self._between)
            part: Part = self._trials(table, own) if kind == "trials" else self._demo(table, own)
        else:
            own["text"] = self._folder.markdown(table, "text", *[""] * (kind in ("questions", "quiz")))
            own["button"] = table.get("button", str, "") or "Continue"
            part = self._page(kind, table, own)
        self._parts[name] = part
        for question in part.ratings if isinstance(part, Trials) else part.questions if isinstance(part, Text) else ():
            others = self._asked.setdefault(question.name, [])
            if clash := next((other for other in others if _would_clash(part, other)), None):
                raise ValueError(f"{part.where}: the name {question.name!r} is taken by a question in {clash.where}")
            others.append(part)

    def _only(self, table: Table) -> dict[str, tuple[str, ...]]:
        return {factor: _names(table, factor, self._between[factor]) for factor in table.values}

    def _page(self, kind: str, table: Table, own: dict[str, Any]) -> Part:
        if kind in ("consent", "text"):
            return (Consent if kind == "consent" else Text)(**own)
        tables = table.tables("questions", ("name", "text", "options", "answer") if kind == "quiz" else _QUESTION_KEYS)
        if not tables:
            raise ValueError(f"{table.name('questions')} is missing: add a [[parts.questions]] after this part")
        if kind == "questions":
            return Text(**own, questions=tuple(self._question(each) for each in tables))
        questions = tuple(self._question(each, f"{own['name']}_{i}") for i, each in enumerate(tables, 1))
        answers = {}
        for each, question in zip(tables, questions, strict=True):
            each.get("options", list)
            answers[question.name] = each.choice("answer", question.options)
        shown = {name: part for name, part in self._parts.items() if type(part) in (Text, Demo)}
        shown = {name: part for name, part in shown.items() if not (isinstance(part, Text) and part.questions)}
        texts = tuple(name for name, part in shown.items() if isinstance(part, Text))
        review = _names(table, "review", shown) if "review" in table else texts
        attempts = table.count("attempts", _MOST_ATTEMPTS, _MOST_ATTEMPTS)
        return Quiz(**own, questions=questions, answers=answers, review=review, attempts=attempts)

    def _question(self, table: Table, *name: str) -> Question:
        if len(kinds := [key for key in ("options", "scale", "number") if key in table]) > 1:
            raise ValueError(f"{table.where} has both {kinds[0]} and {kinds[1]}: leave out one")
        options, scale = table.listed("options", str), table.listed("scale", int, length=2)
        number = table.listed("number", float, length=2)
        if "options" in table and not 2 <= len(set(options)) == len(options):
            raise ValueError(f"{table.name('options')} must list at least two options, all different")
        if ((span := scale or number) and span[0] >= span[1]) or (scale and scale[1] - scale[0] >= _MOST_SCALE_POINTS):
            most = f", at most {_MOST_SCALE_POINTS - 1} apart" * bool(scale)
            raise ValueError(f"{table.name(kinds[0])} must be the least and then the greatest answer{most}")
        if "ends" in table and not scale:
            raise ValueError(f"{table.name('ends')} label a scale: add, say, scale = [1, 7]")
        return Question(
            name=checked_name(table.name("name"), table.get("name", str, *name)),
            text=self._folder.markdown(table, "text"),
            options=options,
            scale=scale,
            ends=table.listed("ends", str, ("", ""), length=2),
            number=number,
            required=table.get("required", bool, True),
        )

    def _trials(self, table: Table, own: dict[str, Any]) -> Trials:
        holder, key = self._listed(table, "list")
        entries = holder.tables(key, ("condition", "seed", *SETUP_KEYS)) if key in holder else [Table({}, table.where)]
        if not entries:
            raise ValueError(f"{holder.name(key)} is empty: list at least one trial")
        if "mixed" in table and "within" not in table:
            raise ValueError(f"{table.name('mixed')} shuffles the levels of factors: add them as `within`")
        return Trials(
            **own,
            items=tuple(map(self._item, entries)),
            source=holder.name(key),
            draw=table.count("draw", 0, MOST_TRIALS),
            repeat=table.count("repeat", 1, MOST_TRIALS),
            order=table.choice("order", ("random", "fixed", "counterbalanced"), "random"),
            within=_names(table, "within", self._within),
            mixed=table.get("mixed", bool, False),
            practice=table.get("practice", bool, False),
            before=self._folder.markdown(table, "before", ""),
            ratings=tuple(self._question(each) for each in table.tables("ratings", _QUESTION_KEYS)),
        )

    def _demo(self, table: Table, own: dict[str, Any]) -> Demo:
        moves = []
        holder, key = self._listed(table, "moves")
        for each in holder.tables(key):
            start = {key: value for key, value in each.values.items() if key not in ("steps", "to")}
            moves.append(Move(each.count("steps", 1, _MOST_DEMO_STEPS), start, start | dict(each.table("to").values)))
        if not 0 < sum(move.steps for move in moves) <= _MOST_DEMO_STEPS:
            raise ValueError(f"{table.name('moves')} must have 1 to {_MOST_DEMO_STEPS} steps, as in [{{steps = 100}}]")
        return Demo(**own, caption=table.get("caption", str, ""), seed=_seed(table), moves=tuple(moves))

    def _listed(self, table: Table, key: str) -> tuple[Table, str]:
        """Where a list stands: under this key, or under `lists` by the name that the key gives."""
        is_named = isinstance(table.values.get(key), str)
        return (self._lists, table.choice(key, self._lists.values)) if is_named else (table, key)

    def _item(self, table: Table) -> Item:
        condition = plain_text(table.name("condition"), table.get("condition", str, ""))
        return Item(table.where, read_setup(table, self._folder), condition, _seed(table) if "seed" in table else None)


def read_setup(table: Table, folder: Folder) -> Setup:
    """What a table sets of `SETUP_KEYS`. Whether a task takes it is seen when the study is checked."""
    words, env_id = table.table("words"), table.get("id", str, None)
    for phrase in words.values:
        if unknown := set(blanks(words.get(phrase, str))) - set(blanks(phrase)):
            raise ValueError(f"{words.name(phrase)} has the blank {{{unknown.pop()}}}, which the phrase has not")
        if len(set(blanks(phrase))) < len(blanks(phrase)) or not all(map(str.isidentifier, blanks(phrase))):
            raise ValueError(f"{words.name(phrase)} must have another word in each blank")
    with about(table.name("id")):
        env_id = env_id and folder.task(env_id)
    tables = {key: as_json(table.name(key), table.table(key).values) for key in ("arguments", "options", "controls")}
    show = _names(table, "show", SHOWABLE) if "show" in table else None
    return Setup(id=env_id, show=show, names=table.listed("names", str, None), words=dict(words.values), **tables)


def checked_name(key: str, name: str) -> str:
    """One that can head a column."""
    if not name.isidentifier() or name in ("episode", "step"):
        raise ValueError(f"{key}: {name!r} will name a column, so use one word of letters, digits and _")
    return name


def _seed(table: Table) -> int:
    return checks.integer(table.name("seed"), table.get("seed", int, 0))


def _names(table: Table, key: str, options: Any) -> tuple[str, ...]:
    """A list of some of the options; one alone needs no brackets."""
    names = (table.values[key],) if isinstance(table.values.get(key), str) else table.listed(key, str)
    with about(table.name(key)):
        checks.known("name", names, options)
    return tuple(dict.fromkeys(names))


def _would_clash(part: Part, other: Part) -> bool:
    """Whether one person's answers to a question in both could not be told apart."""
    are_ratings = isinstance(part, Trials) and isinstance(other, Trials)
    are_apart = any(set(levels).isdisjoint(other.only.get(factor, levels)) for factor, levels in part.only.items())
    return part is other or not (are_ratings or are_apart)
