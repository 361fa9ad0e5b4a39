"""The paper's model comparison: each part against a direct formula, and the whole on simulated people."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, log_softmax, logsumexp, softmax
from scipy.stats import norm

from ouenvs import PAPER_NETWORKS, from_links, infer, simulate, to_links
from ouenvs.fitting.choice import fit_choices
from ouenvs.ou.people.linear import LinearModel, _draws, fit_linear, steps
from ouenvs.ou.replication.behaviour import behaviour, counted
from ouenvs.ou.replication.once import posteriors_once
from ouenvs.ou.replication.results import replicate_ou
from ouenvs.ou.replication.table import fit_ou
from ouenvs.recording.episode import Episode, Recording

GRAPHS = from_links(list(itertools.product((-1, 0, 1), repeat=6)))
PAPER = {"omega": 0.1, "sigma": 5, "bound": 100}


def trial(network, seed, steps=150, world=None, **fields):
    """Each variable in turn is held at one end and then the other."""
    hands = np.full((steps, 3), np.nan)
    for variable, start in enumerate(range(0, steps, steps // 3)):
        hands[start : start + steps // 4, variable] = np.where(np.arange(steps // 4) < steps // 8, 90, -90)
    values, held = simulate(network, steps, interventions=hands, seed=seed, **world or {})
    return Episode("OUIdentify-v0", {"values": values, "held": held}, {"network": network}, **fields)


def answered(episode, graph):
    return Episode(episode.env_id, episode.steps, episode.truth, {"network": graph})


@pytest.mark.parametrize("prior", [{}, {"max_parents": 1}])
def test_the_choice_rule_against_all_729_graphs(prior):
    rng = np.random.default_rng(0)
    episodes = [trial(PAPER_NETWORKS[seed], seed, steps=12 + 3 * seed) for seed in range(4)]
    posteriors = [
        infer(**each.steps, observer=name, **PAPER, **prior) for each in episodes for name in ("local", "normative")
    ]
    chances = np.array([[posterior.prob(graph) for graph in GRAPHS] for posterior in posteriors])
    chosen = [rng.choice(729, p=softmax(7 * row)) for row in chances]
    chosen[-1] = chances[-1].argmax()

    def direct(tau):
        return log_softmax(tau * chances, axis=1)[range(len(chosen)), chosen]

    judged = [each.prob(graph) for each, graph in zip(posteriors, GRAPHS[chosen], strict=True)]
    fit = fit_choices([each.log_factors for each in posteriors], judged, len(GRAPHS))
    assert fit.tau == pytest.approx(minimize_scalar(lambda tau: -direct(tau).sum(), bounds=(0, 100)).x, rel=1e-3)
    np.testing.assert_allclose(fit.log_likelihoods, direct(fit.tau), rtol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        LinearModel("states", 0.9, 0.1, 6),
        LinearModel("differences", 0, 0.15, 30),
        LinearModel("trinarised", -0.3, 0.2, 2),
    ],
    ids=lambda model: model.representation,
)
def test_a_linear_model_against_monte_carlo(model):
    episode, rng, draws = trial(PAPER_NETWORKS[2], 0, steps=24), np.random.default_rng(0), 20_000
    values, held = episode.steps["values"], episode.steps["held"]
    if model.representation != "states":
        values, held = np.diff(values, axis=0), held[1:]
        values = np.sign(values) if model.representation == "trinarised" else values
    own = np.sign(model.beta_self) * rng.gamma(5 * abs(model.beta_self), 1 / 5, (draws, 1))
    betas, sigma = rng.gamma(5 * model.beta, 1 / 5, (draws, 2)), rng.gamma(100 * model.sigma, 1 / 100, (draws, 1))
    logs = []
    for signs in itertools.product((-1, 0, 1), repeat=2):
        density = norm.pdf(values[1:, 0], own * values[:-1, 0] + (betas * signs) @ values[:-1, 1:].T, sigma)
        logs.append(np.log(density.mean(0))[~held[1:, 0]].sum())
    joint = softmax(logs).reshape(3, 3)
    (posterior,) = model.posteriors([episode])
    np.testing.assert_allclose(posterior.links[1:, 0], [joint.sum(1), joint.sum(0)], atol=0.03)


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_priors_integrated_once_a_trial_against_monte_carlo(observer):
    """Z is pressed against the bound for part of the trial."""
    hands = np.where(np.arange(30)[:, None] > 10, [40, np.nan, np.nan], [100, np.nan, np.nan])
    values, held = simulate(from_links([0, 1, 0, 1, 0, 0]), 30, interventions=hands, start=[100, 30, 95], seed=2)
    rng, before, after, draws = np.random.default_rng(0), values[:-1], values[1:, 2], 40_000
    assert 2 < (after == 100).sum() < 20
    omega, sigma, theta = (
        rng.gamma(10, 0.01, (draws, 1)),
        rng.gamma(500, 0.01, (draws, 1)),
        rng.gamma(5, 0.2, (draws, 2)),
    )
    logs = []
    for signs in itertools.product((-1, 0, 1), (-1, 0, 1) if observer == "normative" else (0,)):
        z = (after - before[:, 2] - omega * ((theta * signs) @ before[:, :2].T - before[:, 2])) / sigma
        steps = -z * z / 2 - np.log(sigma)
        steps[:, after == 100] = log_ndtr(-z[:, after == 100])
        logs.append(logsumexp(steps.sum(1)))
    (posterior,) = posteriors_once([Episode("", {"values": values, "held": held})], observer)
    expected = softmax(logs).reshape(3, -1)
    np.testing.assert_allclose(np.log(posterior.links[0, 2, 1:]), np.log(expected.sum(1)[1:]), atol=0.15)
    if observer == "normative":
        np.testing.assert_allclose(posterior.links[1, 2], expected.sum(0), atol=0.02)


def test_granger_on_states_finds_the_ou_step():
    """With no bound it is the OU model, whose own parameters make the true graphs most probable."""
    networks = GRAPHS[np.random.default_rng(0).integers(729, size=1500)]
    runs = simulate(networks, 30, bound=None, seed=0)
    episodes = [
        Episode("OUIdentify-v0", {"values": values, "held": held}, {"network": network})
        for values, held, network in zip(*runs, networks, strict=True)
    ]
    model = fit_linear(episodes, "states", granger=True)
    assert (model.beta_self, model.beta, model.sigma) == pytest.approx((0.9, 0.1, 5), rel=0.1)
    assert fit_linear(episodes[:50], "states", granger=False).beta_self == 0


def test_the_model_that_made_a_participant_is_recovered():
    rng, makers, recordings = np.random.default_rng(0), ("local", "normative", "lagged-differences", "baseline"), []
    trials = [[trial(each, 100 * person + seed) for seed, each in enumerate(PAPER_NETWORKS)] for person in range(4)]
    linear = fit_linear([each for theirs in trials for each in theirs], "differences", granger=False)
    for maker, episodes in zip(makers, trials, strict=True):
        if maker == "baseline":
            graphs = GRAPHS[rng.integers(729, size=23)]
        elif maker == "lagged-differences":
            graphs = [posterior.best for posterior in linear.posteriors(episodes)]
        else:
            graphs = [infer(**each.steps, observer=maker, parameters="uncertain", **PAPER).best for each in episodes]
        lapses = rng.random(23) < 0.2
        graphs = np.where(lapses[:, None, None], GRAPHS[rng.integers(729, size=23)], graphs)
        recordings.append(Recording(maker, tuple(map(answered, episodes, graphs, strict=True))))
    fit = fit_ou(recordings)
    assert {each.participant: each.best for each in fit.participants} == dict(zip(makers, makers, strict=True))
    assert sum(person.bics["local"] for person in fit.participants) == pytest.approx(fit.models[0].bic)
    assert fit.models[-1].bic == pytest.approx(2 * 92 * np.log(729))


@pytest.mark.parametrize("count", [1, 3, 5])
def test_granger_on_states_finds_the_ou_step_in_a_handful_of_trials(count):
    rng = np.random.default_rng(count)
    for _ in range(8):
        model = fit_linear([trial(PAPER_NETWORKS[k], int(k)) for k in rng.choice(23, count)], "states", granger=True)
        assert (model.beta_self, model.beta, model.sigma) == pytest.approx((0.9, 0.1, 5), rel=0.3)


@pytest.mark.parametrize("granger", [False, True])
@pytest.mark.parametrize("representation", ["states", "differences", "trinarised"])
def test_a_linear_model_of_trials_without_links_finds_none(representation, granger):
    episodes = [trial(np.zeros((3, 3)), seed) for seed in range(2)]
    assert not np.any([each.best for each in fit_linear(episodes, representation, granger).posteriors(episodes)])


@pytest.mark.parametrize("values", [np.zeros((9, 3)), np.arange(27.0).reshape(9, 3)])
@pytest.mark.parametrize("held", [False, True])
def test_a_trial_that_shows_nothing_is_a_tie(values, held):
    empty = {"network": np.zeros((3, 3))}
    episode = Episode("OUIdentify-v0", {"values": values, "held": np.full((9, 3), held)}, empty, empty)
    fit = fit_ou([Recording("a", (episode,))])
    assert np.isfinite([model.bic for model in fit.models]).all()
    assert fit.ties == 1


def test_a_small_lead_is_a_tie_but_wins_by_the_papers_rule():
    """One judgment in three is wrong, so no model can be sure of them all."""
    episodes = [answered(trial(PAPER_NETWORKS[k], k, steps=30), PAPER_NETWORKS[min(k, 1)]) for k in range(3)]
    recordings = [Recording("a", tuple(episodes))]
    fit, paper = fit_ou(recordings), replicate_ou(recordings)
    (person,) = fit.participants
    assert 0.01 < person.lead == np.diff(sorted(person.bics.values()))[0] < 2
    assert (person.best, fit.ties, sum(model.best_fit for model in fit.models)) == ("tie", 1, 0)
    assert [sum(row[key] for row in paper["models"]) for key in ("best_fit", "clear_best_fit")] == [1, 0]


@pytest.mark.parametrize(
    ("world", "prior"),
    [
        ({}, {}),
        ({"omega": 0.3, "sigma": 20, "bound": 90}, {"strengths": [-0.5, 0, 0.5]}),
        ({}, {"link_prob": 0.1}),
        ({}, {"max_parents": 1}),
    ],
)
def test_the_observers_know_what_was_recorded(world, prior):
    """The BIC of a few short trials, against the choice rule written out over all graphs."""
    graphs = GRAPHS * max(prior.get("strengths", [1]))
    networks = [graphs[index] for index in (365, 367, 283)]
    episodes = [
        trial(network, seed, 9, world, judged={"network": network}, arguments=world | prior)
        for seed, network in enumerate(networks)
    ]
    posteriors = [infer(**each.steps, parameters="uncertain", **PAPER | world | prior) for each in episodes]
    chances = np.array([[posterior.prob(graph) for graph in graphs] for posterior in posteriors])
    normative = fit_ou([Recording("a", tuple(episodes))]).models[1]
    direct = log_softmax(normative.parameters["tau"] * chances, axis=1)[range(3), (365, 367, 283)].sum()
    assert normative.bic == pytest.approx(np.log(3) - 2 * direct)


def test_a_linear_model_has_the_recorded_prior():
    steps = {"values": np.zeros((5, 3)), "held": np.zeros((5, 3), bool)}
    (posterior,) = LinearModel("states", 0.9, 0.1, 5).posteriors([Episode("", steps, arguments={"link_prob": 0.2})])
    np.testing.assert_allclose(to_links(posterior.links[..., 1]), 0.8)


def test_practice_and_unanswered_trials_are_left_out():
    network, judged = PAPER_NETWORKS[2], {"network": PAPER_NETWORKS[2]}
    episodes = trial(network, 0, judged=judged, practice=True), trial(network, 1), trial(network, 2, judged=judged)
    assert [fit_ou([Recording("a", episodes)], practice).trials for practice in (False, True)] == [1, 2]
    with pytest.raises(ValueError, match="no OU test trial"):
        fit_ou([Recording("a", episodes[:2])])
    with pytest.raises(ValueError, match="inverted, none or regular"):
        fit_ou([Recording("a", (trial(network, 0, judged=judged, arguments={"strengths": [0, 1, 2]}),))])


def test_behaviour_counted_by_hand():
    chain = PAPER_NETWORKS[2]
    overlinked = from_links([0, 0, 1, 1, 1, 0])
    found = behaviour(
        counted([Recording("a", (answered(trial(chain, 0), chain), answered(trial(chain, 1), overlinked)))])
    )
    expected = {"links_right": 11 / 12, "graphs_right_2": 0.5, "indirect_links_rejected": 0.5, "interventions": 3}
    expected |= {"intervention_seconds": 3.7, "intervention_range": 180, "intervention_still": 35 / 36}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("sigma", [0.05, 6])
def test_a_linear_model_averages_its_draws_in_each_step(sigma):
    """At the small σ most steps are far from every draw."""
    model, rng = LinearModel("states", 0.9, 0.1, sigma), np.random.default_rng(0)
    episodes = [
        Episode("", {"values": rng.normal(0, 8, (rows, 3)), "held": rng.random((rows, 3)) < 0.3})
        for rows in (40, 2, 19)
    ]
    for episode, posterior in zip(episodes, model.posteriors(episodes), strict=True):
        space, (before, after) = posterior.hypotheses, steps(episode, "states")
        draws, signs = _draws(model, space), space.strengths(np.arange(space.size))
        for effect, causes in enumerate(space.causes):
            pushes = np.einsum("dj,cj,tj->ctd", draws.weights[..., 1], signs, before[:, causes])
            z = (after[:, [effect]] - draws.keep * before[:, [effect]] - pushes) / draws.sigma
            expected = log_softmax(np.nansum(logsumexp(-z * z / 2 - np.log(draws.sigma), -1), -1))
            np.testing.assert_allclose(posterior.log_factors[effect], expected, rtol=1e-4, atol=2e-3)


def test_episodes_without_evidence_leave_a_linear_model_at_its_prior():
    held = [Episode("", {"values": np.ones((rows, 3)), "held": np.ones((rows, 3), bool)}) for rows in (1, 5)]
    for posterior in LinearModel("states", 0.9, 0.1, 6).posteriors(held):
        np.testing.assert_allclose(np.exp(posterior.log_factors), 1 / 9)
