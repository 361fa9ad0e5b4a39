"""The BUCKLE family's models of people by name, and which episodes they take."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np

from ouenvs.buckle.people import models, rules
from ouenvs.buckle.people.models import KINDS, rates_of, shown
from ouenvs.fitting.parameters import Floats
from ouenvs.fitting.people import People
from ouenvs.fitting.trials import Block
from ouenvs.recording.episode import Episode, Recording

MOST_TRIALS = 1000


class BucklePeople(People):
    """Judgments of one machine: the hidden cause on each trial, and both strengths at the end."""

    title, judged_in = "BUCKLE streams", "BuckleJudge-v0"
    models: ClassVar[dict[str, Any]] = {
        "buckle": models.BuckleLearner,
        "rescorla-wagner": models.RescorlaWagnerLearner,
        "bayes": models.Bayes,
        "delta-p": models.DeltaP,
        "causal-power": models.CausalPower,
        "causal-support": models.CausalSupport,
        "baseline": models.Baseline,
    }
    groups: ClassVar[dict[str, Sequence[str]]] = {"default": list(models)}
    rules: ClassVar[dict[str, Any]] = {"gaussian": rules.Gaussian(), "scaled": rules.Scaled()}
    participant = "ouenvs.buckle.people.participant:StreamParticipant"
    summary = "ouenvs.buckle.people.summary:StreamTables"

    def objection(self, episode: Episode) -> str | None:
        if any(np.size(episode.judged.get(kind)) > 1 for kind in KINDS[1:]):  # type: ignore[arg-type]
            return "several machines"
        if not (shown(episode).any() and np.isfinite(self.answers(episode)).any()):
            return "not judged"
        return f"over {MOST_TRIALS:,} trials" if shown(episode).sum() > MOST_TRIALS else None

    def shape(self, episode: Episode) -> Hashable:
        return shown(episode).sum(), *rates_of(episode)

    def answers(self, episode: Episode) -> Floats:
        on_trials = episode.steps.get("judged_hidden", np.full(len(episode), np.nan))[shown(episode)]
        return np.hstack([on_trials, *(episode.judged.get(kind, np.nan) for kind in KINDS[1:])], dtype=float)

    def observations(self, block: Block) -> Floats:
        return np.isfinite(block.answers).sum(1)

    def design(self, people: int, rng: np.random.Generator) -> list[Recording]:
        from ouenvs.buckle.people.participant import paper_design

        return paper_design(people, rng)
