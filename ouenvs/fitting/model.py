"""A model of what a person believes, a rule that turns beliefs into answers, and the two together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ouenvs import checks
from ouenvs.core.settings import Array
from ouenvs.fitting.parameters import Floats, Parameter, checked_value
from ouenvs.recording.episode import Episode

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from ouenvs.fitting.trials import Block

Values = Mapping[str, float]
Population = Mapping[str, tuple[float, float]]
_USUAL_SPREAD = 0.08  # of simulated people, as a share of a parameter's range, where the model knows none


class PersonModel:
    """What a person believes at the end of an episode. Each family has a subclass, from which users' models derive.

    Attributes:
        family: The name of the family whose episodes it takes.
        parameters: Its free parameters, by name. `predict` gets each as a number.
        options: The names of further numbers that its constructor takes, as in "name(option=0.5)".
        fixed: Values for those parameters of a choice rule that it has no use for.

    Args:
        episodes: Those that it will be asked about, which all have one shape.
    """

    family: ClassVar[str]
    parameters: ClassVar[Mapping[str, Parameter]] = {}
    options: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[Values] = {}

    def __init__(self, episodes: Sequence[Episode]) -> None:
        pass

    def evidence(self, episode: Episode) -> ArrayLike:
        """Sum up an episode. It is called once for each, so do here all the work that needs no parameter.

        Args:
            episode: What the person saw.

        Returns:
            Finite numbers, of the same shape for every episode.
        """
        raise ValueError(f"{type(self).__name__} needs evidence(episode)")

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Any:
        """What the person believes. It is called thousands of times.

        Args:
            evidence: (episodes, ...) the results of `evidence`, stacked. It is read-only.
            *_: Nothing. Name your parameters in its place.
            **parameters: A number for each of `parameters`.

        Returns:
            The belief after each episode, laid out as the family's subclass says.
        """
        raise ValueError(f"{type(self).__name__} needs predict(evidence, **parameters)")

    def _checked(self, prediction: Any, block: "Block") -> Floats:
        """A prediction as one array with the episodes first. A `ValueError` completes "the model ..."."""
        raise NotImplementedError


@dataclass(frozen=True)
class Believer:
    """A model that has seen a block of trials."""

    name: str
    model: PersonModel
    block: "Block"
    evidence: Floats

    def predict(self, values: Values) -> Floats:
        """The model's checked prediction."""
        prediction = self.model.predict(self.evidence, **values)
        try:
            return self.model._checked(prediction, self.block)
        except ValueError as fault:
            at = ", ".join(f"{name}={value:.4g}" for name, value in values.items())
            raise ValueError(f"the model {self.name}{f' at {at}' * bool(at)} {fault}: mend its predict") from None


class ChoiceRule:
    """How beliefs become answers.

    Attributes:
        parameters: Its free parameters, by name.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {}

    def statistics(self, believer: Believer, values: Values) -> Floats:
        """(trials, ...) all that `log_likelihoods` needs of a model's belief at these values, and of the answers."""
        raise NotImplementedError

    def log_likelihoods(
        self, blocks: Sequence["Block"], statistics: Sequence[Floats], sets: "csr_array", values: Mapping[str, Floats]
    ) -> Floats:
        """(sets, the model's settings, the rule's settings) the log probability of the answers in each set of trials.

        Args:
            blocks: The trials.
            statistics: For each block, (trials, the model's settings, ...).
            sets: (sets, trials of all blocks) 0s and 1s. Each set is one person's.
            values: Each parameter, as (the rule's settings,) or (1,).
        """
        raise NotImplementedError

    def sample(self, believer: Believer, values: Values, own: Values, rng: np.random.Generator) -> Array:
        """One person's answers, laid out as the block's, from the model's `values` and the rule's `own`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Account:
    """A model under a choice rule.

    Attributes:
        name: The model's, as it was asked for.
        given: The values that came with the name. Parameters among them are not fitted.
        typical: For simulated people, parameters' medians and their spreads between people, on their scales.
    """

    name: str
    kind: type[PersonModel]
    choice: str
    rule: ChoiceRule
    given: Values
    typical: Population = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, parameter in self.kind.parameters.items():
            if not isinstance(parameter, Parameter):
                raise ValueError(f"the parameter {name} of the model {self.name} must be an ouenvs.Parameter")
            if name in self.rule.parameters:
                raise ValueError(f"the model {self.name} and the rule {self.choice} both have a {name}: rename yours")
        checks.known(f"parameter of {self.name}", self.given, [*self.parameters, *self.kind.options])
        for name in self.given.keys() & self.parameters.keys():
            checked_value(name, self.parameters[name], self.given[name])

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The model's, and then the rule's."""
        return {**self.kind.parameters, **self.rule.parameters}

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters that are not fitted."""
        return {name: value for name, value in {**self.kind.fixed, **self.given}.items() if name in self.parameters}

    @property
    def free(self) -> dict[str, Parameter]:
        """Those that are."""
        return {name: each for name, each in self.parameters.items() if name not in self.fixed}

    def watch(self, block: "Block") -> Believer:
        """Show the model a block of trials."""
        model = self.kind(
            block.episodes, **{name: self.given[name] for name in self.kind.options if name in self.given}
        )
        what = f"the evidence of the model {self.name}"
        first = checks.array(what, model.evidence(block.episodes[0]))
        checks.fits_in_memory(what, 3 * first.nbytes * len(block.episodes), "fit fewer people at once")
        evidence = checks.array(what, [first, *map(model.evidence, block.episodes[1:])])
        evidence.flags.writeable = False
        return Believer(self.name, model, block, evidence)

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        """The parameters of a simulated person."""
        drawn = {}
        for name, each in self.free.items():
            usual = each.start, _USUAL_SPREAD * each.width * each.personal
            median, spread = self.typical.get(name, usual)
            drawn[name] = float(each.value(each.place(median) + spread / each.width * rng.standard_normal()))
        return drawn | self.fixed

    def answer(self, believer: Believer, person: Values, rng: np.random.Generator) -> Array:
        """A simulated person's answers to the trials that a model has seen."""
        values, own = ({name: person[name] for name in part.parameters} for part in (self.kind, self.rule))
        return self.rule.sample(believer, values, own, rng)
