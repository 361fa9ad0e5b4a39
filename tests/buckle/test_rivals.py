"""The rival accounts against closed forms and published values."""

import numpy as np
import pytest

from ouenvs.buckle.rivals import RescorlaWagner, causal_power, causal_support, delta_p


def stream(*cells):
    """Cause and effect from the counts of (o e, o ¬e, ¬o e, ¬o ¬e)."""
    return np.repeat([1, 1, 0, 0], cells), np.repeat([1, 0, 1, 0], cells)


@pytest.mark.parametrize(
    ("cells", "contrast", "power"),
    [
        ((10, 0, 10, 10), 0.5, 1.0),
        ((10, 10, 10, 10), 0.0, 0.0),
        ((10, 10, 0, 10), 0.5, 0.5),
        ((2, 6, 4, 4), -0.25, -0.5),
        ((5, 0, 5, 0), 0.0, np.nan),
        ((5, 5, 0, 0), np.nan, np.nan),
    ],
)
def test_contrast_and_power(cells, contrast, power):
    assert delta_p(*stream(*cells)) == pytest.approx(contrast, nan_ok=True)
    assert causal_power(*stream(*cells)) == pytest.approx(power, nan_ok=True)


def test_support():
    cause, effect = stream(36, 4, 8, 32)
    assert causal_support(cause, effect) == pytest.approx(20.27, abs=0.005)
    both = causal_support([cause, 1 - cause], effect)
    assert both[0] == causal_support(cause, effect)
    assert both[1] < 0


def test_rescorla_wagner_settles_on_the_contrast_and_the_base_rate():
    rng = np.random.default_rng(0)
    cause = rng.random(400_000) < 0.5
    effect = rng.random(400_000) < np.where(cause, 0.8, 0.3)
    trace = RescorlaWagner(0.01, 0.01).run(cause, effect)
    assert trace.q_observed[5000:].mean() == pytest.approx(0.5, abs=0.01)
    assert trace.q_hidden[5000:].mean() == pytest.approx(0.3, abs=0.01)
    assert (trace.p_hidden == 1).all()


def test_rescorla_wagner_predicts_a_probability():
    assert RescorlaWagner().predict([0.5, 0.9, -0.6], 0.2, 1) == pytest.approx([0.7, 1, 0])
