"""A series whose parameters are not given: they are recovered, and a wrong form gives no sure wrong answer."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from ouenvs import PAPER_NETWORKS, from_links, infer, simulate, to_links
from ouenvs.ou.user_series.fit import fit_series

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
    assert infer(values, omega=0.1, sigma=5).prob(np.zeros((3, 3))) > 0.99
    fit = fit_series(values)
    assert fit.form == "free"
    assert to_links(fit.posterior.links[..., 1])[to_links(CHAIN) == 0].min() > 0.05
    assert fit.posterior.links[CHAIN != 0, 1].max() < 0.01
    np.testing.assert_allclose(fit.weights[CHAIN != 0], 0.03 * CHAIN[CHAIN != 0], atol=0.005)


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


def autoregression(rng, steps, runs=1, weights=(0.4,), kept=0.6):
    """(runs, steps, 3) values in which the first variable acts on the second, with these weights at each delay."""
    values = rng.normal(size=(runs, steps + 30, 3))
    for step in range(5, steps + 30):
        values[:, step] += kept * values[:, step - 1]
        values[:, step, 1] += values[:, step - 1 - np.arange(len(weights)), 0] @ weights
    return values[:, 30:]


def test_the_average_against_every_regression_by_least_squares():
    values = autoregression(np.random.default_rng(4), 200, weights=(0.1, 0.1))[0, :, :2]
    cause, effect = (values - values.mean(0)).T
    now, freedom = np.arange(1, 200), 197
    late = [[each[(now - delay).clip(0)] for delay in range(1, 6)] for each in (cause, effect)]
    last, time = late[1][0], now / 100 - 1
    forms = [
        [late[1][1:count] for count in (2, 5)],
        [[last * abs(last), last**2, last**3, last**4, last**5][:count] for count in (1, 3, 5)],
        [[time**power for power in range(1, degree + 1)] for degree in (1, 3, 8)],
    ]

    def error(columns):
        return np.linalg.lstsq(np.column_stack([np.ones(199), last, *columns]), effect[1:])[1][0]

    wandering = 1 / (2 - 2 * np.corrcoef(late[0][:2])[0, 1])
    priors = np.array(
        [
            np.sqrt((1 + wandering / 6) * (1 + freedom / 4 * 300 / 199) / (1 + freedom)),
            1 / 2,
            1 / 8,
            1 / 8,
            1 / 8,
            1 / 8,
        ]
    )
    weights = np.zeros(6)
    for way in itertools.product(*([[], *each] for each in forms)):
        prior = np.prod([1 / len(each) for each, form in zip(forms, way, strict=True) if form])
        for delay, link in enumerate([[], *([each] for each in late[0])]):
            columns = [*itertools.chain(*way), *link]
            shrunk = (1 + freedom * error(columns) / error([])) / (1 + freedom)
            weights[delay] += prior * priors[delay] * (1 + freedom) ** (-len(columns) / 2) * shrunk ** (-freedom / 2)
    fit = fit_series(values, strengths="free")
    assert 0.05 < weights[0] / weights.sum() < 0.95
    assert fit.posterior.links[0, 1, 1] == pytest.approx(weights[0] / weights.sum(), abs=0.005)
    np.testing.assert_allclose(fit.delays[0, 1], weights[1:] / weights[1:].sum(), atol=0.005)


CLOCK = np.arange(240)[:, None]
KINDS = {
    "trend": lambda rng: autoregression(rng, 240) + CLOCK / 25,
    "S-curve": lambda rng: autoregression(rng, 240) + 5 * np.tanh(CLOCK / 30 - 4),
    "shift": lambda rng: autoregression(rng, 240) + 4 * (rng.integers(50, 200) < CLOCK),
    "season": lambda rng: autoregression(rng, 240) + 2 * np.sin(CLOCK / rng.uniform(1, 5) + 6 * rng.random(3)),
    "calendar": lambda rng: autoregression(rng, 240) + rng.normal(0, 2, 12)[CLOCK % 12],
    "levels": lambda rng: autoregression(rng, 30, runs=10) + rng.normal(0, 2, (10, 1, 1)),
    "short runs": lambda rng: autoregression(rng, 10, runs=300) + rng.normal(0, 2, (300, 1, 1)),
    "late": lambda rng: autoregression(rng, 240, weights=(0, 0, 0, 0.4)),
    "spread": lambda rng: autoregression(rng, 600, weights=(0.6, 0.6, 0.5)),
    "walks": lambda rng: autoregression(rng, 240, kept=1),
    "own trends": lambda rng: autoregression(rng, 30, runs=10) + rng.normal(0, 0.2, (10, 1, 1)) * CLOCK[:30],
    "own curves": lambda rng: autoregression(rng, 60, runs=6) + rng.normal(0, 8, (6, 1, 1)) * 0.95 ** CLOCK[:60],
    "own weekdays": lambda rng: (
        autoregression(rng, 56, runs=8) + rng.normal(0, 2, 7)[(CLOCK[:56] + rng.integers(7, size=(8, 1, 1))) % 7]
    ),
    "short trend": lambda rng: autoregression(rng, 60, weights=(0.8,)) + CLOCK[:60] / 7,
    "growth": lambda rng: autoregression(rng, 240) + 1.02**CLOCK,
    "two seasons": lambda rng: autoregression(rng, 240) + 2 * np.sin(CLOCK / 1.2) + 2 * np.sin(CLOCK / 9),
    "growing season": lambda rng: autoregression(rng, 240) + (1 + CLOCK / 100) * rng.normal(5, 2, 12)[CLOCK % 12],
    "many shifts": lambda rng: autoregression(rng, 240) + rng.normal(0, 3, 8)[CLOCK // 30],
    "weekdays only": lambda rng: autoregression(rng, 240) + np.r_[rng.normal(0, 2, 5), np.nan, np.nan][CLOCK % 7],
    "gaps": lambda rng: np.where(rng.random((1, 600, 3)) < 0.2, np.nan, autoregression(rng, 600)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_one_link_is_found_among_what_misleads(kind):
    rng, found = np.random.default_rng(0), []
    for values in (KINDS[kind](rng) for _ in range(12)):
        fit = fit_series(np.concatenate(values), runs=np.repeat(range(len(values)), values.shape[1]))
        found.append(to_links(fit.posterior.links[..., 1]) < 0.05)
    assert np.sum(found, axis=0)[0] >= 11
    assert np.sum(found, axis=0)[1:].sum() <= 1


def test_what_was_taken_out_is_named():
    rng, runs = np.random.default_rng(0), np.repeat(range(10), 30)
    assert fit_series(KINDS["many shifts"](rng)[0]).terms["level shifts"].all()
    for kind, own in (("own trends", 1), ("levels", 0)):
        assert (fit_series(np.concatenate(KINDS[kind](rng)), runs=runs).terms["a course for each run"] == own).all()


def test_counts_that_coincide_twice_make_no_link():
    counts = np.zeros((500, 2))
    counts[20::50, 0], counts[43::70, 1] = range(5, 15), range(4, 11)
    counts[[421, 471], 1] = 15
    assert stats.pearsonr(counts[:-1, 0], counts[1:, 1]).pvalue < 1e-10
    assert fit_series(counts).posterior.links[0, 1, 1] > 0.5


def test_the_papers_form_is_kept_for_its_own_series():
    networks = from_links(np.random.default_rng(1).integers(-1, 2, (40, 6)))
    fits = [fit_series(values) for values in simulate(networks, seed=1).values]
    assert sum(fit.form == "paper" for fit in fits) >= 32
    assert sum((fit.posterior.best == each).all() for fit, each in zip(fits, networks, strict=True)) >= 33


def test_no_step_leads_from_one_run_into_the_next():
    runs = simulate(CHAIN, 30, runs=6, start=[90, -90, 0], seed=0).values
    parted = np.concatenate(np.pad(runs, ((0, 0), (1, 0), (0, 0)), constant_values=np.nan))
    labelled = fit_series(np.concatenate(runs), runs=np.repeat(list("ababab"), 31), omega=0.1, sigma=5, bound=100)
    np.testing.assert_allclose(labelled.posterior.log_factors, infer(parted).log_factors, atol=1e-6)
    np.testing.assert_allclose(
        fit_series(parted, runs=np.repeat(range(6), 32)).any_size.links, labelled.any_size.links, atol=0.02
    )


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
        (lambda values: values, {"runs": [1, 2]}, "runs must have a label"),
        (lambda values: values, {"sigma": 0}, "sigma must be greater than 0"),
        (lambda values: values, {"strengths": "free", "omega": 0.1}, "free strengths"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, options, message):
    with pytest.raises(ValueError, match=message):
        fit_series(change(simulate(CHAIN, seed=0).values), **options)
