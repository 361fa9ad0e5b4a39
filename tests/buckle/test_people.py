"""Simulated participants of the BUCKLE experiments: their model and their learning rates are recovered."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from ouenvs import Buckle, RescorlaWagner, StreamModel, causal_power, delta_p, fit, simulated_participant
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
    found = fit(participant(learner(Buckle(*rates)), 0))
    assert found.best == "buckle"
    assert found.parameters["value"][:2].tolist() == pytest.approx(rates, rel=0.2)


def test_each_of_a_group_gets_their_own_rates():
    rates = [(0.25, 0.15), (0.08, 0.4), (0.5, 0.05)]
    people = [participant(learner(Buckle(*each)), seed, 0.03) for seed, each in enumerate(rates)]
    own = fit(people, "buckle").participant_parameters.pivot(index="participant", columns="parameter", values="value")
    np.testing.assert_allclose(own[["alpha_observed", "alpha_hidden"]], rates, rtol=0.15)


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
    assert fit(participant(answer, 0)).best == model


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
    found = fit(Recording("a", (episode,)), "bayes(noise=0.02, strength_noise=0.02)")
    assert found.trials["log_likelihood"].sum() == pytest.approx(-42 * np.log(0.02 * np.sqrt(2 * np.pi)), abs=0.01)


def test_accounts_that_predict_the_same_are_tied():
    """Where the effect never comes alone, causal power is ΔP."""
    episodes = []
    for effects in (2, 5, 9):
        steps = {"cause": np.arange(20) < 10, "effect": np.arange(20) < effects}
        episodes.append(Episode("BuckleJudge-v0", steps, judged={"q_observed": effects / 10}))
    found = fit(Recording("a", tuple(episodes)))
    assert set(found.models["model"][:2]) == {"delta-p", "causal-power"}
    assert found.models["best_fit"].sum() == 0


@pytest.mark.parametrize(("choice", "offset", "slope"), [("gaussian", 0, 0), ("scaled", 0.2, 0.4)])
def test_a_persons_levels_and_scales_against_a_multivariate_normal(choice, offset, slope):
    person = participant(learner(RescorlaWagner(0.3, 0.2)), 0, 0.1)
    traces = [RescorlaWagner(0.4, 0.1).run(each.steps["cause"], each.steps["effect"]) for each in person.episodes]
    ratings = np.hstack([each.steps["judged_hidden"] for each in person.episodes[:4]])
    expected = multivariate_normal.logpdf(ratings, np.full(120, 0.5), 0.2**2 * np.eye(120) + 0.25**2)
    for kind, middle in ("q_observed", 0), ("q_hidden", 0.5):
        mean = np.array([getattr(trace, kind)[-1] for trace in traces])
        covariance = 0.3**2 * np.eye(6) + offset**2 + slope**2 * np.outer(mean - middle, mean - middle)
        expected += multivariate_normal.logpdf([each.judged[kind] for each in person.episodes], mean, covariance)
    found = fit(person, "rescorla-wagner(alpha_observed=0.4, alpha_hidden=0.1, noise=0.2, strength_noise=0.3)", choice)
    assert found.trials["log_likelihood"].sum() == pytest.approx(expected)


def test_a_simulated_participant_rates_as_their_model_does():
    person = simulated_participant("buckle", "buckle(alpha_observed=0.4, alpha_hidden=0.1, noise=0, strength_noise=0)")
    env = gym.make("BuckleJudge-v0", stream="zero")
    episode = person.play(env, seed=0)
    trace = Buckle(0.4, 0.1).run(episode.steps["cause"][:-1], episode.steps["effect"][:-1])
    np.testing.assert_allclose(episode.steps["judged_hidden"][:-1], trace.p_hidden, atol=1 / 16 + 1e-6)
    assert episode.judged == pytest.approx({"q_observed": trace.q_observed[-1], "q_hidden": trace.q_hidden[-1]})
    assert np.isnan(person.play(env, unasked=["p_hidden"]).steps["judged_hidden"]).all()


def test_a_users_model_that_gives_nan_is_named():
    class Broken(StreamModel):
        def predict(self, evidence):
            return None, np.full(len(evidence), np.nan), None

    with pytest.raises(ValueError, match="the model Broken gives NaN or infinity for q_observed"):
        fit(participant(bayes, 0), Broken)


def test_streams_without_judgments_are_refused():
    with pytest.raises(ValueError, match="1 not judged"):
        fit(Recording("a", (Episode("BuckleStream-v0", {"cause": [1], "effect": [1]}),)))
