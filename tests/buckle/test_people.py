"""Simulated participants of the BUCKLE experiments: their model and their learning rates are recovered."""

import numpy as np
import pytest

from ouenvs import Buckle, RescorlaWagner, causal_power, delta_p
from ouenvs.buckle.people.fit import fit_buckle
from ouenvs.buckle.streams import CONTINGENCIES, STREAMS, shuffled_stream
from ouenvs.recording.episode import Episode, Recording


def participant(answer, seed, noise=0.05):
    """Both experiments, with ratings from 1 to 9 in the first."""
    rng, episodes = np.random.default_rng(seed), []
    for name in STREAMS:
        cause, effect = shuffled_stream(name, rng)
        on_trials, *strengths = answer(cause, effect)
        ratings = np.round(8 * rng.normal(on_trials, noise, len(cause)).clip(0, 1)) / 8
        steps = {"cause": cause, "effect": effect, "judged_hidden": ratings * (1 if name in CONTINGENCIES else np.nan)}
        judged = dict(zip(("q_observed", "q_hidden"), rng.normal(strengths, noise).clip(-1, 1), strict=True))
        episodes.append(Episode("BuckleJudge-v0", steps, judged=judged))
    return Recording(str(seed), tuple(episodes))


def learner(model):
    def answer(cause, effect):
        trace = model.run(cause, effect)
        return trace.p_hidden if isinstance(model, Buckle) else 0.6, trace.q_observed[-1], trace.q_hidden[-1]

    return answer


def bayes(cause, effect, hidden_rate=0.5, switch_prob=0):
    """The normative observer, on a plain grid of worlds."""
    size = (np.arange(60) + 0.5) / 60
    q_o, q_u = np.meshgrid(np.r_[0 * size, size, -size], size)
    weights, on_trials = np.full(q_o.shape, 1 / q_o.size), []
    for o, e in zip(cause, effect, strict=True):
        weights = (1 - switch_prob) * weights + switch_prob / q_o.size
        chances = [np.where(q_o < 0, w * (1 + o * q_o), 1 - (1 - w) * (1 - o * q_o)) for w in (0, q_u)]
        absent, present = (weights * (chance if e else 1 - chance) for chance in chances)
        absent, present = (1 - hidden_rate) * absent, hidden_rate * present
        weights = (absent + present) / (absent + present).sum()
        on_trials.append(present.sum() / (absent + present).sum())
    return on_trials, (weights * q_o).sum(), (weights * q_u).sum()


@pytest.mark.parametrize("rates", [(0.25, 0.15), (0.08, 0.4), (0.5, 0.05)])
def test_buckle_and_its_rates(rates):
    (fit,) = fit_buckle([participant(learner(Buckle(*rates)), 0)]).participants
    assert (fit.best, fit.streams, fit.judgments) == ("buckle", 6, 120 + 12)
    assert list(fit.models[0].parameters.values()) == pytest.approx(rates, rel=0.2)


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("rescorla-wagner", learner(RescorlaWagner(0.3, 0.2))),
        ("bayes", bayes),
        ("delta-p", lambda *stream: (0.5, delta_p(*stream), 0.5)),
        ("causal-power", lambda *stream: (0.5, causal_power(*stream), 0.5)),
        ("baseline", lambda *stream: (0.5, 0.3, 0.5)),
    ],
)
def test_a_rival(model, answer):
    assert fit_buckle([participant(answer, 0)]).participants[0].best == model


@pytest.mark.parametrize("arguments", [{}, {"hidden_rate": 0.2}, {"hidden_rate": 1}, {"switch_prob": 0.1}])
def test_exact_bayesian_answers_are_matched_exactly(arguments):
    cause, effect = shuffled_stream("zero", np.random.default_rng(0))
    on_trials, q_observed, q_hidden = bayes(cause, effect, **arguments)
    steps = {
        "cause": np.r_[-1, cause],
        "effect": np.r_[-1, effect],
        "judged_hidden": np.r_[np.nan, on_trials],
    }
    episode = Episode("BuckleJudge-v0", steps, {}, {"q_observed": q_observed, "q_hidden": q_hidden}, arguments)
    (fit,) = fit_buckle([Recording("a", (episode,))]).participants
    perfect = -42 * np.log(0.02 * np.sqrt(2 * np.pi))
    assert {each.model: each.log_likelihood for each in fit.models}["bayes"] == pytest.approx(perfect, abs=0.01)


def test_accounts_that_predict_the_same_are_tied():
    """Where the effect never comes alone, causal power is ΔP."""
    episodes = []
    for effects in (2, 5, 9):
        steps = {"cause": np.arange(20) < 10, "effect": np.arange(20) < effects}
        episodes.append(Episode("BuckleJudge-v0", steps, judged={"q_observed": effects / 10}))
    fit = fit_buckle([Recording("a", tuple(episodes))])
    assert (fit.participants[0].best, fit.ties, sum(fit.best_fit.values())) == ("tie", 1, 0)


def test_streams_without_judgments_are_refused():
    with pytest.raises(ValueError, match="no BUCKLE stream"):
        fit_buckle([Recording("a", (Episode("BuckleStream-v0", {"cause": [1], "effect": [1]}),))])
