from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ouenvs
from direct import all_graphs

TABLE = Path(__file__).parents[3] / "shared" / "data" / "networks.csv"


def drawn(count, **arguments):
    env = gym.make_vec("OUIntervene-v0", count, **arguments)
    env.reset(seed=0)
    return env.network


def counts_of(networks, options):
    place = {option.tobytes(): i for i, option in enumerate(options + 0.0)}
    return np.bincount([place[network.tobytes()] for network in networks], minlength=len(options))


@pytest.mark.skipif(not TABLE.exists(), reason="needs the authors' networks")
def test_the_papers_networks():
    table = pd.read_csv(TABLE)
    assert list(ouenvs.PAPER_FAMILIES) == table["family"].tolist()
    for cause, effect in ("xy", "xz", "yx", "yz", "zx", "zy"):
        ours = ouenvs.PAPER_NETWORKS[:, "xyz".index(cause), "xyz".index(effect)]
        np.testing.assert_array_equal(ours, table[f"theta_{cause}{effect}"])


@pytest.mark.parametrize("arguments", [{}, {"link_prob": 0.4}, {"max_parents": 1}, {"strengths": [-0.5, 2]}])
def test_drawn_networks_follow_the_prior(arguments):
    graphs = all_graphs(3, arguments.get("strengths", (-1, 0, 1)))
    graphs = graphs[(graphs != 0).sum(1).max(1) <= arguments.get("max_parents", 2)]
    chance, links = arguments.get("link_prob", 2 / 3), (graphs != 0).sum((1, 2))
    prior = (chance / 2) ** links * (1 - chance) ** (6 - links)
    assert stats.chisquare(counts_of(drawn(100_000, **arguments), graphs), 100_000 * prior / prior.sum()).pvalue > 0.001


@pytest.mark.parametrize(("name", "networks"), [("paper", ouenvs.PAPER_NETWORKS), ("control", ouenvs.CONTROL_NETWORKS)])
def test_listed_networks_are_equally_likely(name, networks):
    assert stats.chisquare(counts_of(drawn(10_000, networks=name), networks)).pvalue > 0.001


def test_any_real_matrix_sets_n():
    theta = [[0, 0.25, 0, 0], [0, 0, -3.5, 0], [0, 0, 0, 0], [1, 0, 0, 0]]
    np.testing.assert_array_equal(drawn(2, networks=[theta]), [theta, theta])


def test_sparse_networks_of_twenty():
    parents = (drawn(500, n=20, max_parents=3, link_prob=0.1) != 0).sum(1)
    expected = stats.binom.pmf(range(4), 19, 0.1)
    assert stats.chisquare(np.bincount(parents.ravel()), parents.size * expected / expected.sum()).pvalue > 0.001
