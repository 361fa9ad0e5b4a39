"""`parameters="uncertain"` against Monte Carlo and plain sums on a grid, which share none of its method."""

import itertools
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from scipy.special import gammainc, gammaincc, gammaincinv, log_ndtr, logsumexp, ndtr, ndtri, softmax

import ouenvs
from ouenvs.ou.hypotheses import hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.model import OUModel
from ouenvs.ou.series_likelihood import log_likelihoods


@cache
def prior_sample(slots, count):
    """Scrambled Sobol points of ε, and of ω, σ and each |θ| as multiples of their means."""
    quantiles, shapes = stats.qmc.Sobol(3 + slots, rng=0).random(count).T, np.array([[10], [500], *[[5]] * slots])
    return ndtri(quantiles[0]), *np.split(gammaincinv(shapes, quantiles[1:]) / shapes, [1, 2])


def monte_carlo(model, thetas, causes, before, after, count=2**13):
    """The log likelihood of one step under each row of `thetas`.

    Of ω and ε, the one that spreads the step more is integrated exactly, so that this converges at any σ.
    """
    noise, w, s, sizes = prior_sample(len(causes), count)
    out = 1 if after >= 0 else -1
    move, drift, sigma = (
        out * (after - before),
        out * model.omega * ((thetas * causes) @ sizes - before),
        model.sigma * s,
    )
    z, needed = (move - w * drift) / sigma, 10 * np.maximum((move - sigma * noise) / (drift + 1e-300), 0).clip(0, 1e9)
    if abs(after) >= model.bound:
        by_noise, by_omega = ndtr(-z), np.where(drift > 0, gammaincc(10, needed), gammainc(10, needed))
    else:
        by_noise = np.exp(-z * z / 2) / (sigma * np.sqrt(2 * np.pi))
        by_omega = needed**9 * np.exp(-needed) / 36_288 / (abs(drift) + 1e-300)
    return np.log(np.where(abs(drift) > 3 * sigma, by_omega, by_noise).mean(-1) + 1e-300)


def one_step(model, causes, before, after):
    """The first variable's configurations, and our log likelihood of its step under each."""
    space = hypotheses(model, "normative")
    rows = np.array([[before, *causes]], float), np.array([[after, *[np.nan] * len(causes)]], float)
    return space.strengths(np.arange(space.size)), log_likelihoods(space, ou_draws(space, "uncertain"), *rows)[0]


def play(steps, seed, **arguments):
    """A random player's values and holds, and the live observer's last link probabilities."""
    env = gym.make("OUIdentify-v0", parameters="uncertain", **{"observer": "normative"} | arguments)
    env.action_space.seed(seed)
    infos = [env.reset(seed=seed)[1], *(env.step(env.action_space.sample())[-1] for _ in range(steps))]
    values, held = (np.array([info[key] for info in infos]) for key in ("values", "held"))
    return values.astype(float), held.astype(bool), env.unwrapped.posterior.links


def expected_links(model, values, held, effect, causes, count=2**13):
    """(causes, strengths) the posterior of one factor, by Monte Carlo."""
    thetas = np.array(list(itertools.product(model.strengths, repeat=len(causes))))
    steps = np.flatnonzero(~held[1:, effect])
    total = sum(monte_carlo(model, thetas, values[t, causes], *values[t : t + 2, effect], count) for t in steps)
    return np.tensordot(softmax(total + np.zeros(len(thetas))), thetas[..., None] == model.strengths, 1)


@pytest.mark.parametrize("sigma", [1e-9, 0.1, 5, 100])
@pytest.mark.parametrize("omega", [0.01, 0.1, 1, 3])
def test_one_step_against_monte_carlo(omega, sigma):
    rng, model, errors = np.random.default_rng(1), OUModel(omega=omega, sigma=sigma), []
    for case in range(10):
        *causes, before = rng.uniform(-100, 100, 3) * rng.choice([1, 1, 0.1, 1e-3, 0], 3)
        before = 100 if case < 3 else before
        drift = omega * rng.gamma(10, 0.1) * (rng.integers(-1, 2, 2) @ causes - before)
        after = np.clip(before + drift + sigma * rng.normal(), -100, 100)
        thetas, found = one_step(model, causes, before, after)
        expected = monte_carlo(model, thetas, np.array(causes), before, after, 2**15)
        errors.extend(abs(found - expected)[expected > max(expected.max() - 4, -4 * (abs(after) == 100) or -99)])
    assert len(errors) > 15
    assert max(errors) < 0.03
    assert np.mean(errors) < 0.005


@pytest.mark.parametrize(
    ("push", "before", "after"),
    [(1, 20, 26), (0.05, 0, 30), (0.3, 0, 25), (-3, 1, 20), (0, 0, 40), (0, 3, -25), (4, 30, 31), (-5, -2, 8)],
)
@pytest.mark.parametrize("censored", [False, True])
def test_steps_too_unlikely_for_monte_carlo_against_a_grid(push, before, after, censored):
    """The local observer meets these, which may be put down to a large strength or to noise."""
    model = OUModel(n=2, omega=1, sigma=1, bound=abs(after) if censored else np.inf)
    axes = np.linspace(-7, 3.5, 260), np.linspace(-0.2, 1.1, 30), np.linspace(-6, 4.5, 260)
    w, s, size = np.meshgrid(*map(np.exp, axes), sparse=True, indexing="ij")
    z = np.sign(after) * (after - before - w * (size * push - before)) / s
    terms = log_ndtr(-z) if censored else -z * z / 2 - np.log(s * np.sqrt(2 * np.pi))
    for x, shape, axis in zip((w, s, size), (10, 500, 5), axes, strict=True):
        terms = terms + stats.gamma.logpdf(x, shape, scale=1 / shape) + np.log(x * (axis[1] - axis[0]))
    thetas, found = one_step(model, [push], before, after)
    assert found[thetas[:, 0] == 1] == pytest.approx(logsumexp(terms), rel=0.005)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"sigma": 0.1},
        {"omega": 1, "sigma": 1},
        {"omega": 2, "sigma": 0.01},
        {"omega": 1, "sigma": 30},
        {"n": 2, "sigma": 0.01},
        {"n": 4, "omega": 1, "sigma": 1},
        {"n": 5, "sigma": 0.1},
        {"strengths": [-2, 0, 0.5, 1], "omega": 0.5, "sigma": 0.5},
        {"observer": "local"},
        {"observer": "local", "n": 2, "omega": 1, "sigma": 0.1},
    ],
    ids=str,
)
def test_links_against_monte_carlo_live_and_inferred(arguments):
    values, held, live = play(8, 0, **arguments)
    model = OUModel(**{key: value for key, value in arguments.items() if key != "observer"})
    given = {key: value for key, value in arguments.items() if key != "n"}
    inferred = ouenvs.infer(values, held, parameters="uncertain", **given).links
    np.testing.assert_allclose(live, inferred, atol=1e-3)
    for effect in range(min(model.n, 3) if model.n < 5 else 1):
        others = [i for i in range(model.n) if i != effect]
        for causes in [[each] for each in others] if "observer" in arguments else [others]:
            expected = expected_links(model, values, held, effect, causes)
            np.testing.assert_allclose(inferred[causes, effect], expected, atol=0.01 if model.n < 5 else 0.02)


@pytest.mark.parametrize(("omega", "sigma"), [(0.1, 0.1), (1, 1), (0.1, 0.001)])
def test_a_sure_observer_is_right(omega, sigma):
    env = gym.make_vec("OUDiscover-v0", 64, parameters="uncertain", omega=omega, sigma=sigma)
    env.reset(seed=0)
    env.action_space.seed(0)
    right = []
    for _ in range(60):
        ended = env.step(env.action_space.sample())[2]
        right.extend((env.posterior[i].best == env.network[i]).all() for i in np.flatnonzero(ended))
    assert len(right) > 50
    assert np.mean(right) > 0.97


@pytest.mark.parametrize("bound", [1, np.inf])
def test_any_allowed_scale_gives_finite_likelihoods(bound):
    rng = np.random.default_rng(0)
    for omega, sigma in itertools.product([1e-9, 0.1, 10], [1e-12, 1e-5, 1, 1e9]):
        space = hypotheses(OUModel(n=4, omega=omega, sigma=sigma, bound=bound, strengths=(-100, 0, 1e-3)), "normative")
        steps = rng.choice([-1, 0, 1], (2, 40, 4)) * 10 ** rng.uniform(-16, 8, (2, 40, 4)).clip(None, 0)
        assert (abs(log_likelihoods(space, ou_draws(space, "uncertain"), *steps)) < 1e15).all()


@pytest.mark.parametrize("after", [0, 3, -40, 1000])
def test_no_seam_shows_where_the_precision_changes(after):
    """Up to 200 σ the sums are in float32. A step's likelihood does not depend on those that are weighed beside it."""
    model = OUModel(omega=1, sigma=1, bound=1000)
    steps = [([cause, 2], 0, min(after + 190, 1000)) for cause in (200 - 1e-6, 200 + 1e-6)]
    below, above = (one_step(model, *step)[1] for step in steps)
    np.testing.assert_allclose(below, above, rtol=1e-5, atol=1e-4)
    space = hypotheses(model, "normative")
    rows = np.array([[[start, *causes], [end, np.nan, np.nan]] for causes, start, end in steps]).swapaxes(0, 1)
    np.testing.assert_allclose(log_likelihoods(space, ou_draws(space, "uncertain"), *rows)[0], below + above, 1e-14)
