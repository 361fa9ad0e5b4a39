"""The OU family's models of people by name, and which episodes they take."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np

from ouenvs.fitting.model import Believer, Population, Values
from ouenvs.fitting.parameters import Floats
from ouenvs.fitting.people import People
from ouenvs.ou.model import MissingCode, OUModel
from ouenvs.ou.networks import to_links
from ouenvs.ou.people import accounts, observers, rules
from ouenvs.ou.people.linear import REPRESENTATIONS
from ouenvs.recording.episode import Episode, Recording

MOST_VARIABLES = 10
_PAPER_WORLDS = (None, "ouenvs.ou.world:SliderWorld")
LINEAR = {
    f"{family}-{each}": type("Linear", (observers.Linear,), {"representation": each, "is_granger": family == "granger"})
    for family in ("granger", "lagged")
    for each in REPRESENTATIONS
}
# The medians and spreads of `fit`'s default on the paper's participants.
_TYPICAL: dict[str, Population] = {
    "cues": {"direct": (2.85, 0), "indirect": (5.37, 0), "seen": (0.553, 0), "readiness": (0.03, 2.05)}
    | {"lapse": (0.0274, 1.68), "marks": (0.99, 0), "practice": (-0.82, 0)},
    "distal": {"indirect": (0.905, 2.12), "lapse": (0.0669, 1.49), "marks": (0.889, 0), "practice": (-0.62, 0)},
    "focused": {"weight": (0.101, 0.54), "lapse": (0.0537, 1.64), "marks": (0.982, 0), "practice": (-0.82, 0)},
    "event": {"threshold": (0.468, 0.073), "lapse": (0.123, 1.18), "marks": (0.842, 0), "practice": (-0.52, 0)},
    "local": {"lapse": (0.215, 0.7), "marks": (0.735, 0), "practice": (-0.36, 0)},
    "normative": {"lapse": (0.186, 0.81), "marks": (0.921, 0), "practice": (-0.33, 0)},
}


def beyond_paper(episode: Episode) -> str | None:
    """How an episode's dynamics differ from the paper's, if they do. Only names are read: it runs no code."""
    if episode.arguments.get("world") not in _PAPER_WORLDS:
        return "not the paper's world"
    try:
        features = OUModel.from_episode(episode).features
    except MissingCode:
        features = ["shapes"]
    return f"not the paper's world ({features[0]})" if features else None


class OUPeople(People):
    """Judgments of whole networks."""

    title, judged_in = "OU networks", "OUIdentify-v0"
    models: ClassVar[dict[str, Any]] = {
        "cues": accounts.Cues,
        "distal": accounts.Distal,
        "focused": observers.Focused,
        "event": observers.Event,
        "local": observers.Local,
        "normative": observers.Normative,
        "baseline": accounts.Baseline,
        "focused-decay": observers.DecayingFocus,
        "local-forgetting": observers.ForgetfulLocal,
        "normative-forgetting": observers.ForgetfulNormative,
        "local-uncertain": observers.UncertainLocal,
        "normative-uncertain": observers.UncertainNormative,
        **LINEAR,
    }
    groups: ClassVar[dict[str, Sequence[str]]] = {
        "default": list(models)[:7],
        "paper": ["local-uncertain", "normative-uncertain", *LINEAR, "baseline"],
    }
    rules: ClassVar[dict[str, Any]] = {
        "guess": rules.Guess(),
        "lapse": rules.Lapse(),
        "softmax": rules.LinkSoftmax(),
        "graph": rules.GraphSoftmax(),
    }
    typical = _TYPICAL
    participant = "ouenvs.ou.people.participant:SliderParticipant"
    summary = "ouenvs.ou.people.summary:SliderTables"
    files: ClassVar[dict[str, str]] = {".rdata": "ouenvs.ou.replication.authors:read_authors_data"}

    def objection(self, episode: Episode) -> str | None:
        if reason := beyond_paper(episode):
            return reason
        if "network" not in episode.judged:
            return "not judged"
        if not np.isfinite(judged := to_links(episode.judged["network"])).all():
            return "partly judged"
        if "network" not in episode.truth:
            return "no true network"
        if len(episode.judged["network"]) > MOST_VARIABLES:
            return f"over {MOST_VARIABLES} variables"
        strengths = np.array(episode.arguments.get("strengths", OUModel.strengths), np.float32)
        if not (judged.astype(np.float32)[:, None] == strengths).any(1).all():
            return "answers that are not among its strengths"
        return None if len(episode) > 3 else "under 3 steps"

    def shape(self, episode: Episode) -> Hashable:
        world = OUModel.from_episode(episode)
        return world.n, world.strengths, world.most_parents

    def answers(self, episode: Episode) -> Floats:
        strengths = OUModel.from_episode(episode).strengths
        return np.abs(to_links(episode.judged["network"])[:, None] - strengths).argmin(-1)

    def scores(self, believers: Sequence[Believer], values: Values) -> dict[str, float]:
        """The shares of links on which the model's likeliest answer is the truth, and the person's answer."""
        right, agreed = [], []
        for each in believers:
            belief, strengths = each.predict(values), each.model.strengths  # type: ignore[attr-defined]
            likeliest = belief == belief.max(-1, keepdims=True)
            shares = likeliest / likeliest.sum(-1, keepdims=True)
            truth = to_links([episode.truth["network"] for episode in each.block.episodes])
            right.append((shares * np.isclose(truth[..., None], strengths)).sum(-1).ravel())
            agreed.append(np.take_along_axis(shares, each.block.answers[..., None], -1).ravel())
        return {"accuracy": float(np.hstack(right).mean()), "judge": float(np.hstack(agreed).mean())}

    def design(self, people: int, rng: np.random.Generator) -> list[Recording]:
        from ouenvs.ou.people.participant import paper_design

        return paper_design(people, rng)
