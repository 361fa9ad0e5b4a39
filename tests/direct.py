"""Slow, direct readings of the equations, which share no code with the package."""

import itertools

import numpy as np
from scipy.special import entr, logsumexp
from scipy.stats import norm


def all_graphs(n=3, strengths=(-1, 0, 1)):
    links = np.array(list(itertools.product(strengths, repeat=n * (n - 1))), float)
    graphs = np.zeros((len(links), n, n))
    graphs[:, ~np.eye(n, dtype=bool)] = links
    return graphs


def step_log_likelihoods(graphs, values, held, omega=0.1, sigma=5.0, bound=100.0):
    """(graphs, steps, variables)."""
    values = np.asarray(values, float)
    before, after = values[:-1], values[1:]
    mean = before + omega * (np.einsum("tj,gji->gti", before, graphs) - before)
    terms = norm.logpdf(after, mean, sigma)
    top, bottom = after >= bound, after <= -bound
    terms[:, top] = norm.logsf(bound, mean[:, top], sigma)
    terms[:, bottom] = norm.logcdf(-bound, mean[:, bottom], sigma)
    return np.where(np.asarray(held)[1:], 0, terms)


def graph_posteriors(graphs, values, held, observer="normative", log_prior=0.0, **model):
    """(steps + 1, graphs) log posteriors over whole graphs, from the prior on."""
    if observer == "normative":
        terms = step_log_likelihoods(graphs, values, held, **model).sum(-1)
    else:
        terms = 0
        for cause, effect in itertools.permutations(range(graphs.shape[-1]), 2):
            strengths, which = np.unique(graphs[:, cause, effect], return_inverse=True)
            alone = np.zeros((len(strengths), *graphs.shape[1:]))
            alone[:, cause, effect] = strengths
            terms = terms + step_log_likelihoods(alone, values, held, **model)[which, :, effect]
    logs = np.pad(terms.cumsum(1), ((0, 0), (1, 0))).T + log_prior
    return logs - logsumexp(logs, axis=1, keepdims=True)


def link_marginals(graphs, log_posterior, strengths=(-1, 0, 1)):
    """(..., cause, effect, strength), with a diagonal of zeros."""
    matches = (graphs[..., None] == strengths) & ~np.eye(graphs.shape[-1], dtype=bool)[..., None]
    return np.tensordot(np.exp(log_posterior), matches.astype(float), 1)


def bits(log_posterior):
    return entr(np.exp(log_posterior)).sum(-1) / np.log(2)


def stream_posterior(cause, effect, hidden=None, rate=0.5, observer="normative", switch=0.0, nodes=600):
    """P(none), P(generative), P(preventive), by the midpoint rule."""
    q = (np.arange(nodes) + 0.5) / nodes
    q_o, q_u = np.meshgrid(q, q if observer == "normative" else [0.5])
    hidden = np.full(len(cause), -1) if hidden is None or observer == "local" else hidden
    trials = np.column_stack([cause, effect, hidden])

    def log_chance(o, e, u):
        w = (rate if u < 0 else u) * q_u
        p = np.stack([w, 1 - (1 - w) * (1 - o * q_o), w * (1 - o * q_o)])
        with np.errstate(divide="ignore"):
            return np.log(p if e else 1 - p)

    if switch:
        weights = prior = np.full((3, *q_o.shape), 1 / (3 * q_o.size))
        for trial in trials:
            weights = ((1 - switch) * weights + switch * prior) * np.exp(log_chance(*trial))
            weights /= weights.sum()
        return weights.sum((1, 2))
    logs = sum(
        count * log_chance(*kind) for kind, count in zip(*np.unique(trials, axis=0, return_counts=True), strict=True)
    )
    evidence = logsumexp(logs, axis=(1, 2))
    return np.exp(evidence - logsumexp(evidence))
