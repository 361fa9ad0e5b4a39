"""A family: the tasks that share one kind of world, and so its evidence, its truth and its observers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

FAMILIES: dict[str, Family] = {}


@dataclass(frozen=True, kw_only=True)
class Family:
    """How a kind of world describes itself. Each class may be given as `"module:Class"`, to load it when needed.

    Args:
        name: One word, by which recordings and reports know it.
        evidence: The entries of `info` that any episode of this family has, and that its observers learn from.
        truth: The attribute of an env that holds the hidden structure. `truth` always does too.
        observers: What `observer=` takes by name. The first is the one that replays and policies fall back on.
        belief: A phrase for task pages that says what an observer appends to the observation.
        reports: What `ouenvs infer` and `replicate` do for it: a subclass of `ouenvs.fitting.reports.Reports`.
        people: Its models of people, for `fit`, `summarise` and simulated studies: a subclass of
            `ouenvs.fitting.people.People`.
        picture: How its tasks look: a subclass of `Scene`. By default, traces of the evidence and the belief's bars.
        controls: How a person plays them: a subclass of `Game`. By default, a dial for each entry of the action.
        records: How its truth and answers are stored: a subclass of `Records`. By default the truth is stored whole.
        experiments: The studies that `ouenvs play --experiment` and `study new --from` take: each one's file, by name.
    """

    name: str
    evidence: tuple[str, ...]
    truth: str = "truth"
    observers: Mapping[str, type | str] = field(default_factory=dict)
    belief: str = "the probability of each option of each factor"
    reports: type | str | None = None
    people: type | str | None = None
    picture: type | str | None = None
    controls: type | str | None = None
    records: type | str | None = None
    experiments: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        FAMILIES[self.name] = self


def experiments() -> dict[str, Path]:
    """The experiments of all families, by name."""
    return {name: each for family in FAMILIES.values() for name, each in family.experiments.items()}
