"""What a family gives to `fit`, `summarise`, `recover` and simulated studies."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ouenvs import checks, loading
from ouenvs.core.family import FAMILIES
from ouenvs.fitting.model import Account, Believer, ChoiceRule, PersonModel, Population, Values
from ouenvs.fitting.parameters import Floats
from ouenvs.fitting.sample import Sample, judged_sample
from ouenvs.fitting.trials import Block
from ouenvs.recording.episode import Episode, Recording

if TYPE_CHECKING:
    from ouenvs.fitting.participant import Participant

ModelLike = str | type[PersonModel]


class People:
    """A family's models of people. As it stands, it is that of a family which has none.

    Attributes:
        title: What its episodes are called in tables.
        judged_in: The id to play, to get judgments that `fit` takes.
        models: By name.
        groups: Names for lists of models. "default" is what `fit` compares, and its first is simulated by default.
        rules: Its choice rules by name, the default first.
        typical: By model, the parameters of its simulated people, where they are known from real ones.
        participant: The subclass of `Participant` that plays its tasks, as "module:Class".
        summary: The subclass of `Tables` that sums up its episodes, likewise.
        files: By suffix, a function that reads someone's own file of data as recordings, as "module:function".

    Args:
        family: The family's name.
    """

    title: ClassVar[str] = ""
    judged_in: ClassVar[str] = ""
    models: ClassVar[Mapping[str, type[PersonModel]]] = {}
    groups: ClassVar[Mapping[str, Sequence[str]]] = {"default": ()}
    rules: ClassVar[Mapping[str, ChoiceRule]] = {}
    typical: ClassVar[Mapping[str, Population]] = {}
    participant: ClassVar[str] = "ouenvs.fitting.participant:Participant"
    summary: ClassVar[str] = "ouenvs.fitting.summary:Tables"
    files: ClassVar[Mapping[str, str]] = {}

    def __init__(self, family: str) -> None:
        self.family = family

    def objection(self, episode: Episode) -> str | None:
        """Why an episode cannot be fitted, in a few words; or None."""
        return "of a family with no models of people"

    def shape(self, episode: Episode) -> Hashable:
        """What must be alike in episodes for a model to take them at once."""
        raise NotImplementedError

    def answers(self, episode: Episode) -> Floats:
        """An episode's judgments, as the choice rules read them. NaN is not asked."""
        raise NotImplementedError

    def observations(self, block: Block) -> Floats:
        """(trials,) what each trial adds to the n of BIC."""
        return np.ones(len(block.episodes))

    def scores(self, believers: Sequence[Believer], values: Values) -> dict[str, float]:
        """Further measures of a model at these values, for its row in a comparison."""
        return {}

    def design(self, people: int, rng: np.random.Generator) -> list[Recording]:
        """Simulated people's episodes in the family's own experiment. Their judgments say only what is asked."""
        raise NotImplementedError

    def sample(self, recordings: Sequence[Recording], practice: bool = False) -> Sample:
        """The family's episodes that `fit` rests on, and why the others are left out."""
        return judged_sample(recordings, self.family, self.objection, practice or not self.models)

    def blocks(self, sample: Sample) -> list[Block]:
        """A sample's trials, by shape."""
        rows: dict[Hashable, list[tuple[Any, ...]]] = {}
        for person, episodes in enumerate(sample.people.values()):
            for each in episodes:
                rows.setdefault(self.shape(each), []).append((each, person, sample.numbers[each], self.answers(each)))
        columns = (list(zip(*alike, strict=True)) for alike in rows.values())
        return [Block(episodes, *map(np.array, arrays)) for episodes, *arrays in columns]

    def named(self, models: Sequence[ModelLike]) -> list[ModelLike]:
        """The models, with the names of lists replaced by their members."""
        groups: dict[Any, Sequence[ModelLike]] = {**self.groups, "all": list(self.models)}
        return list(dict.fromkeys(each for model in models for each in groups.get(model, [model])))

    def knows(self, model: ModelLike) -> bool:
        """Whether a model, or a list of them, is this family's."""
        if isinstance(model, str) and ":" not in model:
            return checks.with_values(model)[0] in (*self.models, *self.groups, "all")
        return _own_model(model)[1].family == self.family

    def account(self, model: ModelLike | None = None, choice: str | None = None) -> Account:
        """A model under a choice rule. None is the default."""
        if not self.models:
            raise ValueError(f"the {self.family} family has no models of people")
        choice = checks.choice("choice rule", choice or next(iter(self.rules)), self.rules)
        model = model or self.groups["default"][0]
        if isinstance(model, str) and ":" not in model:
            base, given = checks.with_values(model)
            kind = self.models[checks.choice("model", base, self.models)]
            return Account(model, kind, choice, self.rules[choice], given, self.typical.get(base, {}))
        name, kind, given = _own_model(model)
        if kind.family != self.family:
            raise ValueError(f"the model {name} is for the {kind.family} family, and these episodes are {self.family}")
        return Account(name, kind, choice, self.rules[choice], given)


def _own_model(model: ModelLike) -> tuple[str, type[PersonModel], dict[str, float]]:
    """A user's model, which goes by the name of its class."""
    source, given = checks.with_values(model)  # type: ignore[arg-type]
    kind = loading.load(source)
    if not (isinstance(kind, type) and issubclass(kind, PersonModel) and hasattr(kind, "family")):
        bases = {base.__name__: None for name in FAMILIES for base in _bases(people_of(name))}
        raise ValueError(f"a model must be a subclass of ouenvs.{' or ouenvs.'.join(bases)}, and {model!r} is not")
    return model.rpartition(":")[2] if isinstance(model, str) else kind.__name__, kind, given


def _bases(people: People) -> list[type]:
    return [base for kind in people.models.values() for base in kind.__mro__ if "family" in vars(base)]


def people_of(family: str) -> People:
    """A family's models of people. One that is not imported has none."""
    named = FAMILIES[family].people if family in FAMILIES else None
    return loading.load(named or People)(family)


def read_people(source: str | Path | Recording | Sequence[Recording]) -> list[Recording]:
    """Recordings as they are, from a folder of them, or from a file that some family reads."""
    from ouenvs.recording.format import read_recordings

    if not isinstance(source, str | Path):
        recordings = [source] if isinstance(source, Recording) else list(source)
        if not all(isinstance(each, Recording) for each in recordings):
            raise ValueError("give a folder, a file of data, or a list of ouenvs.Recording")
        return recordings
    readers = {suffix: reader for name in FAMILIES for suffix, reader in people_of(name).files.items()}
    reader = None if Path(source).is_dir() else readers.get(Path(source).suffix.lower())
    return loading.load(reader or read_recordings)(source)


def simulated_participant(
    family: str,
    model: ModelLike | None = None,
    seed: int | np.random.Generator | None = 0,
    choice: str | None = None,
) -> "Participant":
    """A simulated person, who plays a family's tasks and judges as a model would.

    Args:
        family: The family's name, such as `env.unwrapped.task.family.name`.
        model: A name that `fit` takes, with any values to fix, as in "name(lapse=0.1)"; or your own, as the class or
            "file.py:Class". By default, the family's first.
        seed: Fixes the person's own parameters, and all that they do.
        choice: The choice rule, if not the family's default.

    Returns:
        The person. Keep them over their trials, and call `play` for each.
    """
    people = people_of(checks.choice("family", family, FAMILIES))
    return loading.load(people.participant)(people, people.account(model, choice), np.random.default_rng(seed))
