import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import logsumexp

import direct
import ouenvs

CASES = json.loads(Path(__file__).with_name("ou_posteriors.json").read_text())
GRAPHS = direct.all_graphs()
OBSERVERS = ["normative", "local"]


def trial(theta, steps, seed, **model):
    """With holds that go to the bounds and leave them again."""
    rng, n = np.random.default_rng(seed), len(theta)
    holds = np.where(rng.integers(n + 1, size=(steps, 1)) == range(n), rng.choice([-100, 100, 35], (steps, 1)), np.nan)
    return ouenvs.simulate(theta, steps, interventions=holds, seed=seed, **model)


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case, observer):
    posterior = ouenvs.infer(case["values"], case["held"], observer)
    np.testing.assert_allclose(posterior.links, case[observer]["links"], atol=1e-6)
    assert posterior.entropy == pytest.approx(case[observer]["entropy"], abs=1e-6)


@pytest.mark.parametrize("observer", OBSERVERS)
@given(graph=st.integers(0, 728), steps=st.sampled_from([0, 1, 5, 12, 450]), sigma=st.sampled_from([5.0, 60.0]))
def test_against_all_729_graphs(observer, graph, steps, sigma):
    values, held = trial(GRAPHS[graph], steps, graph, sigma=sigma)
    exact = direct.graph_posteriors(GRAPHS, values, held, observer, sigma=sigma)[-1]
    posterior = ouenvs.infer(values, held, observer, sigma=sigma)
    np.testing.assert_allclose(posterior.links, direct.link_marginals(GRAPHS, exact), atol=1e-4)
    assert posterior.entropy == pytest.approx(direct.bits(exact), abs=1e-4)
    assert posterior.prob(GRAPHS[graph]) == pytest.approx(np.exp(exact[graph]), abs=1e-4)
    top = posterior.top(20)
    np.testing.assert_allclose([p for _, p in top], np.sort(np.exp(exact))[::-1][:20], atol=1e-4)
    assert [posterior.prob(theta) for theta, _ in top] == pytest.approx([p for _, p in top])
    assert posterior.prob(posterior.best) == pytest.approx(top[0][1])


@pytest.mark.parametrize(
    "prior", [{"link_prob": 0.2}, {"max_parents": 1}, {"strengths": (-1, -0.5, 0, 0.5, 1)}, {"strengths": (-1, 2)}]
)
def test_other_priors(prior):
    strengths = prior.get("strengths", (-1, 0, 1))
    graphs = direct.all_graphs(3, strengths)
    graphs = graphs[(graphs != 0).sum(1).max(1) <= prior.get("max_parents", 2)]
    log_prior = (graphs != 0).sum((1, 2)) * np.log(0.1 / 0.8) * ("link_prob" in prior)
    values, held = trial(graphs[-5], 8, 1)
    exact = direct.graph_posteriors(graphs, values, held, log_prior=log_prior)[-1]
    posterior = ouenvs.infer(values, held, **prior)
    np.testing.assert_allclose(posterior.links, direct.link_marginals(graphs, exact, strengths), atol=1e-5)
    assert len(posterior.top(10_000)) == min(len(graphs), 10_000)
    assert posterior.prob(np.full((3, 3), 0.3) - 0.3 * np.eye(3)) == 0


def test_samples_follow_the_posterior():
    posterior = ouenvs.infer(*trial(GRAPHS[100], 6, 0))
    samples = posterior.sample(np.random.default_rng(0), 20_000)
    shares = ouenvs.to_links((samples[..., None] == [-1, 0, 1]).mean(0).transpose(2, 0, 1))
    np.testing.assert_allclose(shares, ouenvs.to_links(posterior.links.transpose(2, 0, 1)), atol=0.015)
    assert posterior.sample(np.random.default_rng(0)).shape == (3, 3)


@pytest.mark.parametrize("observer", OBSERVERS)
@given(order=st.permutations(range(4)), seed=st.integers(0, 10**6), most=st.sampled_from([None, 2]))
def test_relabelling_permutes_the_posterior(observer, order, seed, most):
    values, held = trial(ouenvs.from_links(np.random.default_rng(seed).integers(-1, 2, 12)), 10, seed)
    links = ouenvs.infer(values, held, observer, max_parents=most).links
    relabelled = ouenvs.infer(values[:, order], held[:, order], observer, max_parents=most).links
    np.testing.assert_allclose(relabelled, links[np.ix_(order, order)], atol=1e-5)
    np.testing.assert_allclose(links.sum(-1), 1 - np.eye(4))


def test_a_gap_drops_only_the_steps_that_need_it():
    values, held = trial(GRAPHS[500], 12, 3)
    terms = direct.step_log_likelihoods(GRAPHS, values, held)
    terms[:, 4, 1] = terms[:, 5] = 0
    values[5, 1] = np.nan
    exact = terms.sum((1, 2)) - logsumexp(terms.sum((1, 2)))
    np.testing.assert_allclose(ouenvs.infer(values, held).links, direct.link_marginals(GRAPHS, exact), atol=1e-5)


def test_twenty_sparse_variables_are_recovered():
    theta = np.zeros((20, 20))
    for cause, effect, strength in [(0, 5, 1), (19, 5, -1), (7, 5, 1), (5, 2, -1), (11, 12, 1)]:
        theta[cause, effect] = strength
    np.testing.assert_array_equal(ouenvs.infer(*trial(theta, 600, 0), max_parents=3).best, theta)


@pytest.mark.parametrize("options", [{}, {"observer": "local"}, {"parameters": "uncertain"}])
def test_a_series_that_agrees_with_the_defaults_keeps_them(options):
    for seed, steps in enumerate([1, 3, 10, 40, 450] * 6):
        values, held = (
            trial(GRAPHS[seed * 23], steps, seed) if seed % 2 else ouenvs.simulate(GRAPHS[seed * 23], steps, seed=seed)
        )
        told = ouenvs.infer(values, held, omega=0.1, sigma=5, **options)
        np.testing.assert_array_equal(ouenvs.infer(values, held, **options).log_factors, told.log_factors)


@pytest.mark.parametrize("made", [{"omega": 0.02}, {"omega": 0.5, "sigma": 1}, {"sigma": 20}, {"bound": 40}])
def test_a_series_that_contradicts_the_defaults_gets_its_own(made):
    networks, wrong = GRAPHS[np.random.default_rng(0).integers(729, size=20)], 0
    for values, network in zip(ouenvs.simulate(networks, seed=0, **made).values, networks, strict=True):
        posterior = ouenvs.infer(values)
        assert posterior.sigma == pytest.approx(made.get("sigma", 5), rel=0.2)
        wrong += posterior.top(1)[0][1] > 0.95 and (posterior.best != network).any()
    assert wrong <= 1


@pytest.mark.parametrize("options", [{}, {"observer": "local"}, {"parameters": "uncertain"}, {"sigma": 2}])
def test_estimates_with_held_censored_and_missing_steps(options):
    values, held = trial(GRAPHS[700], 450, 0, omega=0.6, sigma=2)
    values[::17, 1] = np.nan
    assert (abs(values[~held]) == 100).mean() > 0.05
    posterior = ouenvs.infer(values, held, **options)
    assert (posterior.omega, posterior.sigma) == (pytest.approx(0.6, rel=0.02), pytest.approx(2, rel=0.1))
    told = ouenvs.infer(values, held, **options | {"omega": posterior.omega, "sigma": posterior.sigma})
    np.testing.assert_array_equal(posterior.log_factors, told.log_factors)


@pytest.mark.parametrize(("n", "steps"), [(30, 100), (30, 450), (100, 450)])
@pytest.mark.parametrize("world", [{}, {"omega": 0.02}, {"omega": 0.3}, {"sigma": 15}])
def test_a_short_series_of_many_variables_is_not_weighed_with_wrong_defaults(n, steps, world):
    series = ouenvs.simulate(np.diag(np.arange(n - 1) % 2.0, 1), steps, seed=1, **world)
    try:
        posterior = ouenvs.infer(*series, "local")
    except ValueError as error:
        assert world and "Give both omega and sigma" in str(error)
    else:
        used = posterior.omega, posterior.sigma
        assert used == pytest.approx((world.get("omega", 0.1), world.get("sigma", 5)), rel=0.3 if world else 0)


def test_the_local_observer_of_many_variables_checks_the_defaults_too():
    chain = np.eye(20, k=1)
    usual = ouenvs.infer(*ouenvs.simulate(chain, seed=0), "local")
    other = ouenvs.infer(*ouenvs.simulate(chain, omega=0.4, sigma=2, seed=0), "local")
    assert (usual.omega, usual.sigma) == (0.1, 5)
    assert (other.omega, other.sigma) == pytest.approx((0.4, 2), rel=0.15)


def test_other_strengths_are_refused_unless_the_settings_are_given():
    values, held = trial(0.5 * ouenvs.PAPER_NETWORKS[3], 2000, 0)
    with pytest.raises(ValueError, match="fit_series"):
        ouenvs.infer(values, held)
    assert ouenvs.infer(values, held, omega=0.1, sigma=5).omega == 0.1
    assert ouenvs.infer(values, held, strengths=(-0.5, 0, 0.5)).prob(0.5 * ouenvs.PAPER_NETWORKS[3]) > 0.99


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"values": [1, 2, 3]}, r"shape \(T, n\)"),
        ({"values": [[0, 0], [0, np.inf]]}, "finite"),
        ({"values": [[0, 0], [0, 101]]}, "beyond the bound"),
        ({"values": [[0, "a"]]}, "array of numbers"),
        ({"held": np.zeros((3, 3))}, "shape of values"),
        ({"held": np.full((4, 3), 2)}, "only 0 and 1"),
        ({"sigma": 0}, "sigma must be greater than 0"),
        ({"observer": "locale"}, "did you mean 'local'"),
        ({"parameters": "maybe"}, "unknown parameters"),
        ({"strengths": [1, 1]}, "different numbers"),
        ({"values": np.zeros((4, 20))}, "GB of memory: use max_parents"),
        ({"values": np.zeros((4, 256))}, "GB of memory: use max_parents"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ouenvs.infer(**{"values": np.zeros((4, 3))} | arguments)


@pytest.mark.parametrize("call", [ouenvs.infer, ouenvs.fit_series])
def test_a_sigma_that_is_lost_in_the_rounding_of_the_values_is_refused(call):
    network = ouenvs.PAPER_NETWORKS[3]

    def best(sigma, dtype):
        values = ouenvs.simulate(network, 60, sigma=sigma, start=[90, -60, 30], seed=0).values.astype(dtype)
        result = call(values, omega=0.1, sigma=sigma)
        return getattr(result, "posterior", result).best

    for sigma, dtype in (2e-5, np.float32), (1e-3, np.float16):
        with pytest.raises(ValueError, match=f"lost in the rounding of {dtype.__name__}"):
            best(sigma, dtype)
    for sigma, dtype in (2e-5, np.float64), (1e-3, np.float32):
        np.testing.assert_array_equal(best(sigma, dtype), network)
