"""A series whose parameters are not given: they are recovered, and a wrong form gives no sure wrong answer."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.integrate import trapezoid

from ouenvs import PAPER_NETWORKS, from_links, infer, simulate, to_links
from ouenvs.analysis.series import fit_series

CHAIN, LOOP = PAPER_NETWORKS[3], PAPER_NETWORKS[12]


@pytest.mark.parametrize(("omega", "sigma", "bound"), [(0.1, 5, 100), (0.4, 0.3, 3), (0.03, 200, None)])
def test_parameters_are_recovered(omega, sigma, bound):
    network = CHAIN if bound is None else LOOP
    values, held = simulate(network, 8000, omega=omega, sigma=sigma, bound=bound, seed=0)
    fit = fit_series(values, held)
    assert (fit.form, fit.warnings, fit.jump) == ("paper", (), None)
    assert (fit.omega[0], fit.sigma[0]) == (pytest.approx(omega, rel=0.1), pytest.approx(sigma, rel=0.02))
    assert fit.limits[0, 1] == (bound or np.inf)
    assert fit.posterior.prob(network) > 0.99


def test_given_parameters_give_the_exact_posterior_even_on_a_few_rows():
    for steps in (5, 100):
        values, held = simulate(CHAIN, steps, interventions=[np.nan, 50, np.nan], seed=1)
        fit = fit_series(values, held, omega=0.1, sigma=5, bound=100)
        np.testing.assert_allclose(fit.posterior.links, infer(values, held).links)


def test_wrong_given_parameters_bring_a_warning():
    values = simulate(CHAIN, omega=0.5, sigma=20, bound=None, seed=0).values
    assert "does not fit" in fit_series(values, omega=0.1, sigma=5).warnings[0]


def test_weak_links_are_found_where_the_papers_form_denies_them():
    values = simulate(0.3 * CHAIN, 20_000, seed=0).values
    assert infer(values).prob(np.zeros((3, 3))) > 0.99
    fit = fit_series(values)
    assert fit.form == "free"
    assert fit.posterior.prob(CHAIN) > 0.8
    np.testing.assert_allclose(to_links(fit.weights), to_links(0.03 * CHAIN), atol=0.01)


def test_a_scale_from_0_to_100_has_its_own_limits():
    fit = fit_series(simulate(LOOP, 5000, seed=0).values / 2 + 50)
    assert fit.limits[1:].tolist() == [[0, 100]] * 2
    np.testing.assert_array_equal(fit.posterior.best, LOOP)


@pytest.mark.parametrize("scale", [0.0, 0.5, 1.0])
def test_sure_links_are_right(scale):
    """Scale 0 stands for independent random walks, which no OU network makes."""
    rng = np.random.default_rng(0)
    networks = scale * from_links(rng.integers(-1, 2, (60, 6)))
    runs = simulate(networks, seed=0).values if scale else rng.normal(size=(60, 451, 3)).cumsum(1)
    posteriors = [fit_series(values).posterior for values in runs]
    wrong = to_links(np.array([each.best for each in posteriors]) != np.sign(networks))
    sure = to_links([each.links.max(-1) for each in posteriors]) > 0.99
    assert (sure & wrong).mean() < 0.03
    assert scale == 0.5 or wrong.mean() < 0.1


def test_free_strengths_against_numerical_integration():
    values = simulate([[0, 1], [0, 0]], 60, seed=3).values
    background = np.column_stack([np.ones(60), values[:-1, 1]])
    cause, after = (
        each - background @ np.linalg.lstsq(background, each)[0] for each in (values[:-1, 0], values[1:, 1])
    )
    slope, sigma = np.linspace(-1, 1, 2001)[:, None], np.geomspace(2, 15, 400)

    def likelihood(slope):
        return (5 / sigma) ** 58 * np.exp(-((after - slope * cause) ** 2).sum(-1, keepdims=True) / 2 / sigma**2)

    spread = sigma * np.sqrt(60 / (cause @ cause))
    density = (likelihood(slope) * np.exp(-((slope / spread) ** 2) / 2) / spread / np.sqrt(2 * np.pi)).sum(1)
    weights = np.array([trapezoid(density[:1001], dx=1e-3), likelihood(0).sum(), trapezoid(density[1000:], dx=1e-3)])
    links = fit_series(values, strengths="free").posterior.links
    np.testing.assert_allclose(links[0, 1], weights / weights.sum(), atol=0.005)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(itertools.permutations(range(3)))),
    st.lists(st.floats(1e-3, 1e3), min_size=3, max_size=3),
    st.floats(-1e4, 1e4),
)
def test_free_strengths_ignore_order_units_and_offsets(order, units, offset):
    values, order = simulate(CHAIN, 200, seed=0).values, list(order)
    links = fit_series(values, strengths="free").posterior.links
    changed = fit_series((values * units + offset)[:, order], strengths="free").posterior.links
    np.testing.assert_allclose(changed, links[order][:, order], atol=1e-5)


def test_many_variables_with_few_parents():
    network = np.eye(16, k=1)
    values = simulate(network, 3000, bound=None, seed=0).values
    with pytest.raises(ValueError, match="max-parents"):
        fit_series(values)
    np.testing.assert_array_equal(fit_series(values, max_parents=2).posterior.best, network)


def test_what_neither_form_explains_is_pointed_out():
    rng = np.random.default_rng(0)
    values = simulate(CHAIN, 2000, seed=0).values
    assert "carries over" in fit_series(values + rng.normal(0, 8, values.shape)).warnings[0]
    assert "share their noise" in fit_series(values @ [[1, 0.8, 0], [0, 1, 0], [0, 0, 1]]).warnings[0]
    values[700, 2] = -999
    assert fit_series(values).jump in ((700, 2), (701, 2))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda values: values[:8], {}, "too few steps"),
        (lambda values: values * [1, 0, 1], {}, "variable 1 never changes"),
        (lambda values: values * [1, np.nan, 1], {}, "variable 1 has no values"),
        (lambda values: np.c_[values, 0.99 ** np.arange(451)], {}, "variable 3 moves without noise"),
        (lambda values: values, {"bound": 10}, "beyond the bound"),
        (lambda values: values, {"sigma": 0}, "sigma must be greater than 0"),
        (lambda values: values, {"strengths": "free", "omega": 0.1}, "free strengths"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, options, message):
    with pytest.raises(ValueError, match=message):
        fit_series(change(simulate(CHAIN, seed=0).values), **options)
