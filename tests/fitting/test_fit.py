"""`fit`: its likelihoods against sums written out, what it holds out, and users' own models."""

import itertools
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, logsumexp, softmax
from scipy.stats import chisquare, norm

import ouenvs
from ouenvs import Episode, NetworkModel, Parameter, Recording, fit, from_links, to_links
from ouenvs.fitting.people import people_of

GRAPHS = np.array(list(itertools.product(range(3), repeat=6)))
PAPER = {"omega": 0.1, "sigma": 5}


def trial(seed, lapse=0.3, n=3, strengths=(-1, 0, 1), steps=18, **fields):
    """A short trial in which each variable is held in turn, answered with the truth but for lapses."""
    rng = np.random.default_rng(seed)
    truth, guess = rng.choice(strengths, (2, n * (n - 1)))
    hands = np.where(np.eye(n + 1)[np.arange(steps) * (n + 1) // steps, :n], 40.0, np.nan)
    run = ouenvs.simulate(from_links(truth), steps, interventions=hands, seed=seed)
    judged = {"network": from_links(np.where(rng.random(len(truth)) < lapse, guess, truth))}
    arguments = {"strengths": list(strengths)}
    return Episode("OUIdentify-v0", run._asdict(), {"network": from_links(truth)}, judged, arguments, **fields)


@cache
def group():
    lapses = (0.02, 0.1, 0.6, 0.2, 0.05, 0.4, 0.3)
    return [Recording(f"p{9 + k}", tuple(trial(10 * k + t, lapse) for t in range(6))) for k, lapse in enumerate(lapses)]


def belief(episode, observer):
    links = ouenvs.infer(**episode.steps, observer=observer, **PAPER, **episode.arguments).links
    return to_links(np.moveaxis(links, -1, 0)).T


def answers(episode):
    return np.searchsorted(episode.arguments["strengths"], to_links(episode.judged["network"]))


def chosen(episode, chances):
    return chances[np.arange(len(chances)), answers(episode)]


@settings(max_examples=6)
@given(st.integers(0, 999), st.floats(0.01, 0.9), st.sampled_from([(-1, 0, 1), (-1, -0.5, 0, 0.5, 1), (0, 2)]))
def test_each_rule_on_links_against_its_formula(seed, lapse, strengths):
    episodes, count = [trial(seed + n, n=n, strengths=strengths) for n in (3, 2, 3)], len(strengths)
    guess = np.where(np.equal(strengths, 0), 0.1, 0.9 / (count - 1))
    rules = {
        ("lapse", f"lapse={lapse}"): lambda p, t: (1 - lapse) * p + lapse / count,
        ("softmax", f"tau={9 * lapse}"): lambda p, t: softmax(9 * lapse * p, -1),
        ("guess", f"lapse={lapse}, marks=0.9, practice=-1"): lambda p, t: (
            p + expit(logit(lapse) - np.log(t / 10)) * (guess - p)
        ),
    }
    for (choice, values), rule in rules.items():
        expected = [
            np.log(chosen(each, rule(belief(each, "normative"), t))).sum() for t, each in enumerate(episodes, 1)
        ]
        found = fit(Recording("a", tuple(episodes)), f"normative({values})", choice)
        np.testing.assert_allclose(found.trials["log_likelihood"], expected, rtol=1e-6)


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_the_graph_rule_against_all_729_graphs(observer):
    episode, people = trial(3), people_of("ou")
    posterior = ouenvs.infer(**episode.steps, observer=observer, **PAPER)
    logs = log_softmax(12 * np.array([posterior.prob(graph) for graph in from_links(GRAPHS - 1)]))
    found = fit(Recording("a", (episode,)), f"{observer}(tau=12)", "graph").trials["log_likelihood"]
    assert found.item() == pytest.approx(logs[answers(episode) @ 3 ** np.arange(6)[::-1]])

    account, (block,) = people.account(observer, "graph"), people.blocks(people.sample([Recording("a", (episode,))]))
    believer, rows = account.watch(block), np.zeros(4000, int)
    many = replace(believer, block=block.take(rows), evidence=believer.evidence[rows])
    counts = np.bincount(
        account.answer(many, {"tau": 12}, np.random.default_rng(0)) @ 3 ** np.arange(6)[::-1], None, 729
    )
    groups = np.split(np.argsort(-logs), [1, 2, 5, 30])
    assert chisquare(*([each[k].sum() for k in groups] for each in (counts, 4000 * np.exp(logs)))).pvalue > 0.001


@pytest.mark.parametrize(
    ("model", "observer"),
    [
        ("focused(weight=0.3, decay=0.5", "focused(weight=0.3, decay=0.5)"),
        ("focused-decay(weight=0.3, decay=0.42", "focused(weight=0.3, decay=0.42)"),
        ("local-forgetting(forgetting=0.05", "local(forgetting=0.05)"),
        ("normative(forgetting=0.05", "normative(forgetting=0.05)"),
        ("event(threshold=0.18", "event(threshold=0.18, guess=0)"),
    ],
)
def test_a_model_believes_what_its_observer_does(model, observer):
    episodes = group()[0].episodes
    found = fit(Recording("a", episodes), f"{model}, lapse=0.3)", "lapse").trials["log_likelihood"]
    expected = [np.log(0.7 * chosen(each, belief(each, observer)) + 0.1).sum() for each in episodes]
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_distal_and_cues_on_a_chain():
    """X → Y → Z, the second inverse, seen for long enough to be sure. The person adds X → Z, as inverse."""
    chain, steps = from_links([1, 0, 0, -1, 0, 0]), np.arange(300)
    hands = np.where(np.eye(3)[steps // 100], 80.0 * (-1) ** (steps // 5)[:, None], np.nan)
    run, judged = ouenvs.simulate(chain, 300, interventions=hands, seed=0), from_links([1, -1, 0, -1, 0, 0])
    person = Recording("a", (Episode("OUIdentify-v0", run._asdict(), {"network": chain}, {"network": judged}),))
    models = ["distal(indirect=0.7, lapse=0)", "cues(direct=2, indirect=3, seen=0, readiness=-1, lapse=0)"]
    direct, indirect, absent = (
        np.exp(1) / (np.exp(1) + 1 + np.exp(-1)),
        *(np.exp(2) / (np.exp(2) * count + np.exp(-1) * (3 - count)) for count in (2, 1)),
    )
    expected = np.log([0.7, direct**2 * indirect * absent**3])
    np.testing.assert_allclose(fit(person, models, "lapse").trials["log_likelihood"], expected, atol=1e-3)


def test_held_out_people_against_a_plain_search():
    """Names p9 to p15 are in that order, so p9 and p14 share a fold."""
    hits = np.array([np.hstack([chosen(each, belief(each, "local")) for each in own.episodes]) for own in group()])
    lapses = np.linspace(0.001, 0.99, 4000)
    logs, fold = np.log((1 - lapses) * hits[..., None] + lapses / 3).sum(1), np.arange(7) % 5
    expected = [-2 * logs[k, logs[fold != fold[k]].sum(0).argmax()] for k in range(7)]
    found = fit(group()[::-1], ["local", "baseline"], "lapse", vary="none")
    np.testing.assert_allclose(found.participants["held_out"][:7], expected, atol=0.05)
    local, baseline = found.models.to_dict("records")
    assert local["bic"] == pytest.approx(np.log(42) - 2 * logs.sum(0).max(), abs=0.01)
    assert baseline["held_out"] == pytest.approx(2 * 42 * np.log(729))
    lead = 7 * 2.4469 * np.std(expected, ddof=1) / 7**0.5  # t at 97.5%, with 6 degrees of freedom
    assert baseline["behind_high"] - baseline["behind"] == pytest.approx(lead, rel=0.01)


def test_peoples_own_lapses_against_a_fine_integral():
    hits = np.array([np.hstack([chosen(each, belief(each, "normative")) for each in own.episodes]) for own in group()])
    logits = np.linspace(-7, 5, 600)
    logs = np.log((1 - expit(logits)) * hits[..., None] + expit(logits) / 3).sum(1)

    def joint(point):
        return logs + log_softmax(norm.logpdf(logits, point[0], np.exp(point[1])))

    best = minimize(lambda point: -logsumexp(joint(point), 1).sum(), [-1, 0], method="Nelder-Mead")
    found = fit(group(), "normative", "lapse")
    (row,) = found.parameters.to_dict("records")
    assert (logit(row["value"]), row["spread"]) == pytest.approx((best.x[0], np.exp(best.x[1])), abs=0.1)
    assert found.trials["log_likelihood"].sum() == pytest.approx(-best.fun, abs=0.15)
    assert -2 * found.trials["held_out_log_likelihood"].sum() == pytest.approx(found.models["held_out"][0])
    own = logit(found.participant_parameters["value"])
    np.testing.assert_allclose(own, softmax(joint(best.x), 1) @ logits, atol=0.15)


def test_each_level_is_fitted_as_if_it_were_alone():
    def labelled(own, level):
        return replace(own, episodes=tuple(replace(each, factors={"speed": level}) for each in own.episodes))

    people = [labelled(own, "slow" if k % 2 else "fast") for k, own in enumerate(group())]
    found = fit(people, "local", "lapse", by="speed")
    assert found.groups["slow"].participants.equals(fit(people[1::2], "local", "lapse").participants)
    assert found.groups["fast"].trials["speed"].unique().tolist() == ["fast"]
    with pytest.raises(ValueError, match="did you mean 'speed'"):
        fit(people, by="sped")


class Mine(NetworkModel):
    parameters: ClassVar = {"share": Parameter(0.5, 0, 1)}

    def evidence(self, episode):
        return to_links(episode.truth["network"])[:, None] == self.strengths

    def predict(self, evidence, share):
        return self.spoil(share * evidence + (1 - share) / 3)

    def spoil(self, chances):
        return chances


def test_a_users_model_is_fitted():
    right = np.mean([to_links(e.truth["network"] == e.judged["network"]) for own in group() for e in own.episodes])
    found = fit(group(), Mine, "lapse", vary="none")
    share, lapse = found.parameters["value"]
    assert (1 + 2 * share * (1 - lapse)) / 3 == pytest.approx(right, abs=0.002)


@pytest.mark.parametrize("choice", ["guess", "softmax", "graph"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: np.where(np.arange(6)[:, None] == 4, np.nan, p), "gives NaN"),
        (lambda p: 1.2 * p, "gives a link probabilities that sum to 1.2, not to 1"),
        (lambda p: p + np.array([1, -1, 0]), "gives a negative probability"),
        (lambda p: p[..., 0], r"gives the shape \(42, 6\)"),
    ],
)
def test_a_users_model_that_gives_no_probabilities_is_named(spoil, message, choice):
    with pytest.raises(ValueError, match=f"the model Spoilt at share=0.5 {message}"):
        fit(group(), type("Spoilt", (Mine,), {"spoil": staticmethod(spoil)}), choice)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": "focussed"}, "did you mean 'focused'"),
        ({"models": "local(laps=0.1)"}, "did you mean 'lapse'"),
        ({"models": "local(lapse=2)"}, "lapse must be from 0 to 1"),
        ({"models": dict}, "subclass of ouenvs"),
        ({"models": type("Blind", (Mine,), {"evidence": lambda *_: np.nan})}, "evidence of the model Blind"),
        ({"choice": "luce"}, "unknown choice rule"),
        ({"vary": ["direct", "seen", "lapse", "marks"]}, "at most 3"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(group(), **arguments)
