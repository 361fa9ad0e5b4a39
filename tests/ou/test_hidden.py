"""The observers of a hidden variable, against the joint Gaussian, a plain Kalman filter and a grid filter."""

import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import multivariate_normal

import ouenvs
from ouenvs.ou.infer import _weigh
from rollouts import episode, play, play_vector, random_actions, same

WIDE = {"bound": 2000.0}  # never reached in these tests


class Reference:
    """Every graph, mirrors apart, as `theta` (graphs, n, n) and `pull` (graphs, n)."""

    def __init__(self, n, omega=0.1, sigma=5.0, bound=100.0, strengths=(-1, 0, 1), link_prob=None):
        self.n, self.omega, self.sigma, self.bound, self.strengths = n, omega, sigma, bound, np.array(strengths)
        self.flat = np.array(list(itertools.product(strengths, repeat=n * n)), float)
        self.theta, self.pull = np.zeros((len(self.flat), n, n)), self.flat[:, -n:]
        self.theta[:, ~np.eye(n, dtype=bool)] = self.flat[:, :-n]
        levels = np.count_nonzero(strengths)
        chance = levels / len(strengths) if link_prob is None else link_prob
        self.log_prior = np.log(np.where(self.flat == 0, 1 - chance, chance / levels)).sum(1)
        shown = self.flat.copy()
        for row in shown[:, -n:]:
            if row.any() and row[row != 0][0] < 0 and set(-row) <= set(strengths):
                row *= -1
        self.classes, self.class_of = np.unique(shown + 0.0, axis=0, return_inverse=True)

    def unexplained(self, values):
        """(steps, graphs, n)."""
        before = values[:-1]
        return (values[1:] - (1 - self.omega) * before)[:, None] - self.omega * np.einsum(
            "tj,gji->tgi", before, self.theta
        )

    def joint_gaussian(self, values, held):
        """(graphs,) log likelihoods, with no filter."""
        steps, residuals = len(values) - 1, self.unexplained(values)
        age = np.subtract.outer(range(steps), range(steps)) - 1
        walk = np.where(age >= 0, (1 - self.omega) ** abs(age), 0)
        usable, logs = (~held[1:] & ~np.isnan(residuals[:, 0])).ravel(), []
        for graph, pull in enumerate(self.omega * self.pull):
            covariance = self.sigma**2 * (np.kron(walk @ walk.T, np.outer(pull, pull)) + np.eye(len(usable)))
            logs.append(
                multivariate_normal.logpdf(residuals[:, graph].ravel()[usable], cov=covariance[usable][:, usable])
            )
        return np.array(logs)

    def kalman(self, values, held):
        """(rows, graphs) log likelihoods, without bounds."""
        mean, variance, logs = np.zeros(len(self.flat)), np.zeros(len(self.flat)), [np.zeros(len(self.flat))]
        for row in range(1, len(values)):
            free = ~held[row]
            link = self.omega * self.pull[:, free] / self.sigma
            error = self.unexplained(values[row - 1 : row + 1])[0][:, free] / self.sigma - link * mean[:, None]
            widening, along = 1 + variance * (link**2).sum(1), (link * error).sum(1)
            logs.append(logs[-1] - ((error**2).sum(1) - variance * along**2 / widening + np.log(widening)) / 2)
            mean = (1 - self.omega) * (mean + variance * along / widening)
            variance = (1 - self.omega) ** 2 * variance / widening + self.sigma**2
        return np.array(logs)

    def grid(self, values, held, points=81):
        """(rows, graphs) log likelihoods, with the hidden variable on a grid whose ends hold all beyond them."""
        grid = np.linspace(-self.bound, self.bound, points)
        edges = np.r_[-np.inf, (grid[1:] + grid[:-1]) / 2, np.inf]
        deviation = np.sqrt(self.sigma**2 - (grid[1] - grid[0]) ** 2 / 12)  # rounding to the grid adds the rest
        moves = np.diff(ndtr((edges - (1 - self.omega) * grid[:, None]) / deviation))
        state, logs = np.tile(np.eye(points)[points // 2], (len(self.flat), 1)), [np.zeros(len(self.flat))]
        for row, residuals in enumerate(self.unexplained(values), 1):
            for i in np.flatnonzero(~held[row]):
                z = (residuals[:, i, None] - self.omega * self.pull[:, i, None] * grid) / self.sigma
                on_bound = abs(values[row, i]) >= self.bound
                state = state * (1e-100 + (ndtr(-np.sign(values[row, i]) * z) if on_bound else np.exp(-z * z / 2)))
            logs.append(logs[-1] + np.log(state.sum(1)))
            state = state / state.sum(1, keepdims=True) @ moves
        return np.array(logs)

    def posterior(self, logs):
        """(rows, classes) log probabilities, a graph and its mirror being one class."""
        merged = np.full((len(self.classes), len(logs)), -np.inf)
        np.logaddexp.at(merged, self.class_of, (logs + self.log_prior).T)
        return (merged - logsumexp(merged, 0)).T

    def belief(self, logs):
        """(rows, links × strengths), the hidden links last."""
        return np.exp(self.posterior(logs)) @ (self.classes[..., None] == self.strengths).reshape(len(self.classes), -1)

    def true_class(self, truth):
        return self.class_of[(self.flat == [*ouenvs.to_links(truth["network"]), *truth["hidden_links"]]).all(1)].item()


def run(steps, seed, reach=1.0, options=None, **arguments):
    """The env, its beliefs and its infos, under holds that last."""
    env = gym.make("OUIntervene-v0", **{"hidden": 1, "observer": "normative"} | arguments)
    actions = random_actions(env, steps // 15, seed).repeat(15, 0)
    actions[:, arguments["n"] :] *= reach
    obs, _, infos = episode(env, actions, seed, options)
    infos["values"] = infos["values"].astype(float)
    return env.unwrapped, obs[:, env.unwrapped.observation_parts["belief"]], infos


def flat(posterior):
    return np.vstack([posterior.links[~np.eye(len(posterior.links), dtype=bool)], posterior.hidden_links]).ravel()


@pytest.mark.parametrize(
    "world",
    [
        {"n": 2},
        {"n": 3},
        {"n": 2, "omega": 0.5, "sigma": 2.0, "link_prob": 0.3},
        {"n": 2, "strengths": [0, 1]},
        {"n": 2, "strengths": [-0.5, 0, 0.5, 1], "link_prob": 0.9},
        {"n": 2, "strengths": [-1, 1]},
    ],
    ids=str,
)
def test_without_bounds_it_is_exact_at_every_step(world):
    reference, acyclic = Reference(**world), np.triu(np.ones((world["n"],) * 2), 1)
    options = {"network": acyclic if 0 in reference.strengths else acyclic - acyclic.T}
    runs = {gain: run(450, 3, 0.05, options, gain=gain, **world, **WIDE) for gain in ("entropy", "surprise", "truth")}
    env, beliefs, infos = runs["entropy"]
    assert abs(infos["values"]).max() < WIDE["bound"]
    likelihoods = reference.kalman(infos["values"], infos["held"])
    logs, exact = reference.posterior(likelihoods), reference.belief(likelihoods)
    np.testing.assert_allclose(beliefs, exact, atol=1e-3)
    entropy, true = -(np.exp(logs) * logs).sum(1) / np.log(2), reference.true_class(env.truth_parts)
    np.testing.assert_allclose(infos["entropy"], entropy, atol=1e-3)
    surprise = (np.exp(logs[1:]) * np.diff(logs, axis=0)).sum(1)
    for gain, nats in {"surprise": surprise, "truth": np.diff(logs[:, true])}.items():
        np.testing.assert_allclose(runs[gain][2]["info_gain"][1:], nats / np.log(2), atol=1e-3)
    assert env.observer.ceiling() == pytest.approx(entropy[0])
    assert env.observer.correct(np.array([0])).all() == (logs[-1].argmax() == true)
    np.testing.assert_allclose(flat(env.posterior), exact[-1], atol=1e-3)

    settings = {"omega": 0.1, "sigma": 5} | {name: each for name, each in world.items() if name != "n"}
    offline = ouenvs.infer(infos["values"], infos["held"], hidden=1, bound=None, **settings)
    np.testing.assert_allclose(flat(offline), exact[-1], atol=1e-9)
    assert offline.entropy == pytest.approx(entropy[-1], abs=1e-9)


def test_the_evidence_with_gaps_and_holds_is_that_of_the_joint_gaussian():
    world, hands = {"omega": 0.3, "sigma": 4.0}, np.full((40, 2), np.nan)
    hands[5:12, 0], hands[10:15, 1] = 30, -20
    values, held = ouenvs.simulate([[0, 1], [0, 0]], 40, interventions=hands, hidden=1, seed=0, **world)
    values[20, 0] = values[30:33, 1] = np.nan
    reference = Reference(2, **world)
    logs = reference.joint_gaussian(values, held)
    posterior, evidence = _weigh(ouenvs.OUModel(n=2, hidden=1, bound=None, **world), "normative", "known", values, held)
    assert evidence == pytest.approx(logsumexp(logs + reference.log_prior), abs=1e-9)
    np.testing.assert_allclose(flat(posterior), reference.belief(logs[None])[0], atol=1e-10)
    assert ouenvs.infer(values[:1], hidden=1).entropy == pytest.approx(np.log2(81) - 8 / 9)


@pytest.mark.parametrize(
    "world", [{}, {"bound": 35.0}, {"omega": 0.4, "bound": 19.0}, {"sigma": 14.0, "strengths": [-2, 0, 2]}], ids=str
)
def test_on_the_bounds_it_is_close_to_a_grid_filter(world):
    reference, on_bound = Reference(2, **world), 0
    top = reference.strengths[-1]
    for seed in range(3):
        _, beliefs, infos = run(450, seed, 10, {"network": [[0, top], [top * (seed - 1), 0]]}, n=2, **world)
        exact = reference.belief(reference.grid(infos["values"], infos["held"]))
        np.testing.assert_allclose(beliefs, exact, atol=0.02)
        offline = ouenvs.infer(infos["values"], infos["held"], hidden=1, **{"omega": 0.1, "sigma": 5} | world)
        np.testing.assert_allclose(flat(offline), beliefs[-1], atol=1e-3)
        on_bound += (abs(infos["values"]) == reference.bound)[~infos["held"]].sum()
    assert on_bound > 30


@pytest.mark.parametrize("mean", [-60, -7.5, -3, 0, 2, 6.9])
def test_a_hidden_variable_near_its_bound_keeps_its_mean_and_variance(mean):
    observer = gym.make("OUIntervene-v0", hidden=1, n=2, bound=35).unwrapped.new_observer()
    info, noise = {"values": np.zeros((1, 2)), "held": np.ones((1, 2), bool)}, ndtri(np.arange(0.5, 1e5) / 1e5)
    observer.update(info, [True])
    observer.filters = np.reshape([mean, 9], (2, 1, 1, 1))
    observer.update(info, [False])
    moved = np.clip(0.9 * mean + np.sqrt(0.81 * 9 + 1) * noise, -7, 7)
    np.testing.assert_allclose(observer.filters[:, 0, 0, 7], [moved.mean(), moved.var()], atol=1e-3)


def test_the_local_observer_judges_each_link_alone():
    runs = {
        gain: run(90, 5, 0.05, n=3, observer="local", gain=gain, **WIDE) for gain in ("entropy", "surprise", "truth")
    }
    (env, beliefs, infos), alone = runs["entropy"], Reference(1)
    values, held, truth = infos["values"], infos["held"], env.truth_parts
    plain = run(90, 5, 0.05, n=3, observer="local", assumed={"hidden": 0}, **WIDE)
    same(beliefs[:, :18], plain[1])
    likelihoods = [alone.kalman(values[:, [i]], held[:, [i]]) for i in range(3)]
    np.testing.assert_allclose(beliefs[:, 18:], np.hstack([alone.belief(each) for each in likelihoods]), atol=1e-4)
    logs = np.hstack([alone.posterior(each) for each in likelihoods])
    entropy = plain[2]["entropy"] - (np.exp(logs) * logs).sum(1) / np.log(2)
    np.testing.assert_allclose(infos["entropy"], entropy, atol=1e-4)
    assert env.observer.ceiling() == pytest.approx(entropy[0])
    assert runs["surprise"][2]["info_gain"][1:].min() >= 0

    offline = ouenvs.infer(values, held, "local", omega=0.1, sigma=5, hidden=1, **WIDE)
    for posterior in (offline, env.posterior):
        np.testing.assert_allclose(flat(posterior), beliefs[-1], atol=1e-3)
        assert posterior.entropy == pytest.approx(entropy[-1], abs=1e-3)
    sizes = abs(truth["hidden_links"]).astype(int)
    rise = np.log2(offline.prob(truth["network"]) * 3**6) + np.diff(logs[[0, -1]], axis=0)[
        0, 2 * np.arange(3) + sizes
    ].sum() / np.log(2)
    assert runs["truth"][2]["info_gain"].sum() == pytest.approx(rise, abs=1e-3)
    right = [*ouenvs.to_links(offline.best == truth["network"]), *(offline.best_hidden_links == sizes)]
    assert env.observer.correct(np.array([0]))[0].tolist() == right


def test_the_posterior_is_about_the_seen_links_and_finds_the_hidden_ones():
    world = {"omega": 0.3, "sigma": 5, "hidden": 1}
    values, _ = ouenvs.simulate(np.zeros((3, 3)), 1500, truth={"hidden_links": [0, -1, 1]}, seed=0, **world)
    right = ouenvs.infer(values, **world)
    assert right.best_hidden_links.tolist() == [0, 1, -1]
    assert right.prob(np.zeros((3, 3))) > 0.99
    unsure = ouenvs.infer(values[:8], **world)
    networks, chances = map(np.array, zip(*unsure.top(1000), strict=True))
    summed = np.tensordot(chances, networks[..., None] == np.array([-1, 0, 1]), 1) * ~np.eye(3, dtype=bool)[..., None]
    np.testing.assert_allclose(summed, unsure.links, atol=1e-9)
    assert unsure.seen_entropy == pytest.approx(-chances @ np.log2(chances))
    assert unsure.prob(unsure.best) == pytest.approx(chances[0]) and unsure.prob(0.5 - np.eye(3) / 2) == 0
    np.testing.assert_allclose(unsure.sample(0, 20_000).mean(0), unsure.links @ [-1, 0, 1], atol=0.03)
    assert unsure.omegas.tolist() == [[1]] * 3 and unsure.lags.shape == (3, 3, 1)


@pytest.mark.parametrize(
    ("lanes", "steps", "world"),
    [(4000, 200, {"n": 2}), (4000, 60, {"n": 2, "omega": 0.4, "bound": 19.0}), (500, 30, {"n": 3, "omega": 0.4})],
    ids=str,
)
def test_it_is_calibrated(lanes, steps, world):
    """Of the things to which it gives a probability near p, a share p is true."""
    env = gym.make_vec("OUIntervene-v0", lanes, observer="normative", hidden=1, **world)
    belief = episode(env, random_actions(env, steps // 10).repeat(10, 0))[0][-1][:, env.observation_parts["belief"]]
    hidden = env.truth_parts["hidden_links"]
    shown = hidden * hidden[range(lanes), (hidden != 0).argmax(1), None]
    for name, true in {"links": ouenvs.to_links(env.network), "hidden_links": shown}.items():
        said, is_true = belief[:, env.observer.belief_parts[name]].ravel(), (true[..., None] == [-1, 0, 1]).ravel()
        for low in np.arange(0, 1, 0.2):
            near = (said >= low) & (said <= low + 0.2)
            spread = np.sqrt((said * (1 - said))[near].sum())
            assert abs(is_true[near].sum() - said[near].sum()) <= 5 * spread + 1, (name, low)


def test_it_stops_when_the_best_whole_graph_is_sure_enough():
    env = gym.make_vec("OUDiscover-v0", 300, hidden=1, n=2, omega=0.6, stop_at=0.9)
    env.reset(seed=0)
    right = []
    for action in random_actions(env, 300):
        stopped, best = env.step(action)[2], 1 / np.exp(env.observer.log_weights[:, 0]).sum(1)
        assert (stopped == (best >= 0.9))[abs(best - 0.9) > 1e-4].all()
        right += env.observer.correct(np.flatnonzero(stopped)).all(1).tolist()
    assert len(right) > 300 and 0.87 < np.mean(right) < 0.97


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_each_lane_is_a_single_env_with_its_own_arguments(observer):
    each = {"omega": (0.05, 0.5), "sigma": (2, 20), "bound": (30, 72), "link_prob": (0, 1)}
    each = {name: np.linspace(*ends, 19) for name, ends in each.items()}
    shared = {"hidden": 1, "n": 2, "observer": observer, "gain": "surprise", "stop_at": 0.5, "max_episode_steps": 12}
    env = gym.make_vec("OUDiscover-v0", 19, **shared)
    for name, values in each.items():
        env.set_attr(name, values.tolist())
    singles = gym.vector.SyncVectorEnv(
        [lambda i=i: gym.make("OUDiscover-v0", **shared, **{k: v[i] for k, v in each.items()}) for i in range(19)]
    )
    actions = random_actions(env, 40)
    same(play_vector(env, actions, 0), play_vector(singles, actions, 0))


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_copies_wrappers_and_observers_fed_by_hand_agree(observer):
    world = {"hidden": 1, "n": 2}
    env, actions = (
        gym.make("OUIntervene-v0", observer=observer, **world),
        np.random.default_rng(0).uniform(-1, 1, (30, 4)),
    )
    obs, _, infos = episode(env, actions)
    same(episode(ouenvs.BayesianObserver(gym.make("OUIntervene-v0", **world), observer=observer), actions)[0], obs)
    fed, heir = (env.unwrapped.new_observer(2, observer=observer) for _ in range(2))
    for row in range(31):
        info = {name: infos[name][[row, min(row, 5)]] for name in ("values", "held")}
        lanes = [row == 0] * 2, [row > 0, 0 < row <= 5]
        same(fed.update(info, *lanes).belief, obs[[row, min(row, 5)], 4:])
        if row == 20:
            heir.update(info, [True, True])
            heir.log_weights, heir.filters = fed.log_weights + 1, fed.filters
        elif row > 20:
            np.testing.assert_allclose(heir.update(info, *lanes).belief, obs[[row, 5], 4:], atol=1e-5)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    onward = play(env, actions, reset=False)
    for twin in twins:
        same(play(twin, actions, reset=False), onward)


def test_the_hidden_value_is_in_no_observation_or_info():
    """With no links from it, its value could be anything, and all that is given out is the same."""
    envs = [gym.make("OUIntervene-v0", hidden=1, n=2, observer="normative") for _ in range(2)]
    for env, value in zip(envs, (-90, 90), strict=True):
        env.reset(seed=0, options={"hidden_links": [0, 0]})
        env.unwrapped.task.program.fields["hidden"].write(value)
    same(*(play(env, random_actions(env, 20), reset=False) for env in envs))
    assert len({env.unwrapped.task.program.fields["hidden"].flat[0] for env in envs}) == 2


def test_an_observer_can_allow_for_a_hidden_variable_that_is_not_there():
    env, beliefs, infos = run(450, 0, n=2, hidden=0, omega=0.5, assumed={"hidden": 1})
    offline = ouenvs.infer(infos["values"], infos["held"], omega=0.5, sigma=5, hidden=1)
    np.testing.assert_allclose(beliefs[-1], flat(offline), atol=1e-3)
    assert env.observer.correct(np.array([0]))[0].tolist() == [True, True, *(offline.best_hidden_links == 0)]


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_the_task_conforms(observer):
    ouenvs.check_task("OUDiscover-v0", hidden=1, n=2, observer=observer)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n": 5}, "whole graphs"),
        ({"bound": 30}, "raise bound above 34.41"),
        ({"omega": 2.5, "observer": "local"}, "keep omega below 2"),
        ({"n": 200}, "whole graphs"),
        ({"n": 4, "num_envs": 10**5}, "GB of memory"),
        ({"parameters": "uncertain"}, "hidden=0"),
        ({"parameters": "uncertain", "observer": "local"}, "hidden=0"),
    ],
)
def test_what_will_not_fit_or_be_right_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make_vec("OUDiscover-v0", hidden=1, **arguments)


def test_infer_refuses_what_it_cannot_do_rightly():
    for n, arguments, cause in [(2, {"sigma": 20}, "often on the bound"), (4, {"observer": "local"}, "give both")]:
        with pytest.raises(ValueError, match=cause):
            ouenvs.infer(np.zeros((3, n)), hidden=1, **arguments)
