"""`infer_stream` with no hidden rate given."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from ouenvs import infer_stream


def trials(cells):
    return np.repeat([1, 1, 0, 0], cells), np.repeat([1, 0, 1, 0], cells)


@pytest.mark.parametrize("cells", [(10, 10, 20, 0), (8, 0, 8, 0), (3, 1, 0, 5), (300, 200, 6, 4), (530, 470, 480, 520)])
def test_against_two_beta_distributions(cells):
    a, b, c, d = cells
    with_cause, without = stats.beta(a + 1, b + 1), stats.beta(c + 1, d + 1)
    higher = integrate.quad(lambda p: with_cause.pdf(p) * without.cdf(p), 0, 1, points=[with_cause.mean()])[0]
    factor = np.exp(special.betaln(a + 1, b + 1) + special.betaln(c + 1, d + 1) - special.betaln(a + c + 1, b + d + 1))
    exact = np.array([1, 2 * factor * higher, 2 * factor * (1 - higher)])
    np.testing.assert_allclose(infer_stream(*trials(cells)).structure, exact / exact.sum(), atol=1e-6)


@pytest.mark.parametrize("rate", [0, 0.1, 0.3, 0.5, 0.6, 0.9, 1])
@pytest.mark.parametrize("sizes", [(10, 10), (500, 10), (10, 500), (1000, 1000)])
def test_none_is_likeliest_wherever_the_rates_are_equal(rate, sizes):
    cells = [round(size * share) for size in sizes for share in (rate, 1 - rate)]
    none, *links = infer_stream(*trials(cells)).structure
    assert none > 1.5 * max(links)


def test_peeks_against_the_midpoint_rule():
    cause, effect, hidden = np.array(
        [[1, 0, 1, 0, 1, 1, 0, 0, 1], [1, 0, 1, 1, 0, 1, 1, 0, 0], [-1, -1, -1, -1, 1, 1, 1, 1, 0]]
    )
    q, unseen, present = np.meshgrid(*[(np.arange(60) + 0.5) / 60] * 3, sparse=True)
    evidence = []
    for link, prior in [
        (lambda w: w, lambda w: 1),
        (lambda w: w + (1 - w) * q, lambda w: 2 - 2 * w),
        (lambda w: w * (1 - q), lambda w: 2 * w),
    ]:
        weight = prior(unseen) * prior(present)
        for o, e, u in zip(cause, effect, hidden, strict=True):
            base = {-1: unseen, 0: 0, 1: present}[u]
            chance = link(base) if o else base
            weight = weight * (chance if e else 1 - chance)
        evidence.append(weight.mean())
    np.testing.assert_allclose(infer_stream(cause, effect, hidden).structure, evidence / np.sum(evidence), atol=1e-3)


@pytest.mark.parametrize("observer", ["normative", "local"])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_peeking_mostly_with_the_cause_makes_no_link(observer, rate):
    rng = np.random.default_rng(0)
    cause, hidden, works, peek = rng.random((4, 2000))
    cause, hidden = cause < 0.5, hidden < rate
    seen = np.where(peek < np.where(cause, 0.9, 0.1), hidden, -1)
    assert infer_stream(cause, hidden & (works < 0.8), seen, observer).structure[0] > 0.7
