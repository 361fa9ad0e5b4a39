"""BUCKLE against the paper's equations, written out directly, and against its figures."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import RescorlaWagner
from ouenvs.buckle.streams import shuffled_stream

inside = st.floats(0.01, 0.99)
quick = settings(max_examples=60, deadline=None, derandomize=True)


def final_hidden_strength(model, stream):
    return 100 * model.run(*shuffled_stream(stream, np.random.default_rng(0), 5000)).q_hidden[:, -1].mean()


def test_a_worked_sequence():
    trace = Buckle().run([1, 0, 1, 0, 1, 1, 0, 1], [1, 1, 0, 0, 1, 0, 1, 0])
    expected = [0.5, 1, 0.470987, 0.472664, 0.652879, 0.461525, 1, 0.444801]
    assert trace.p_hidden == pytest.approx(expected, abs=1e-6)
    assert (trace.q_observed[-1], trace.q_hidden[-1]) == pytest.approx((0.144658, 0.190550), abs=1e-6)


@quick
@given(inside, inside, inside, inside, inside)
def test_one_trial_follows_equations_1_to_8(q_o, q_u, prior, alpha_o, alpha_u):
    either = q_o + q_u - q_o * q_u
    printed = {
        (0, 0): prior * (1 - q_u) / (1 - prior + prior * (1 - q_u)),
        (0, 1): 1.0,
        (1, 0): (1 - q_o) * prior * (1 - q_u) / ((1 - q_o) * (1 - prior) + (1 - q_o) * prior * (1 - q_u)),
        (1, 1): prior * either / (q_o * (1 - prior) + prior * either),
    }
    for (o, e), u in printed.items():
        error = e - (o * q_o + u * q_u - o * q_o * u * q_u)
        expected = u, min(q_o + o * alpha_o * 0.5 * error, 1), min(q_u + u * alpha_u * 0.5 * error, 1)
        after = Buckle(alpha_o, alpha_u, hidden_rate=prior).step(q_o, q_u, o, e)
        assert [float(each) for each in after] == pytest.approx(expected, abs=1e-12)


def test_a_negative_strength_prevents():
    assert Buckle().predict(-0.5, 0.8, [0, 1]) == pytest.approx([0.4, 0.2])
    # With u preventing, P(e | o, u) = .6 × .5 and P(e | o, ¬u) = .6.
    assert Buckle().step(0.6, -0.5, 1, 1).p_hidden == pytest.approx(0.3 / 0.9)
    cause = np.tile([0, 1], 100)
    assert Buckle().run(cause, 1 - cause).q_observed[-1] < -0.5


def test_impossible_trials():
    assert Buckle().step(0.3, 0.0, 0, 1).p_hidden == 1
    assert Buckle().step(1.0, 0.4, 1, 0).p_hidden == pytest.approx(0.3 / 0.8)
    assert Buckle(hidden_rate=0.3).step(0.0, 0.0, 1, 1).p_hidden == pytest.approx(0.3)


def test_unexplained_effects_make_the_hidden_cause_strong():
    with_them = np.mean([final_hidden_strength(Buckle(), name) for name in ("unnecessary", "zero")])
    without = np.mean([final_hidden_strength(Buckle(), name) for name in ("perfect", "insufficient")])
    assert (with_them, without) == pytest.approx((66.4, 17.6), abs=0.3)


def test_the_order_effect_and_its_opposite():
    early, late = (final_hidden_strength(Buckle(), name) for name in ("early", "late"))
    assert (early, late) == pytest.approx((69.8, 65.8), abs=0.3)
    early, late = (final_hidden_strength(RescorlaWagner(), name) for name in ("early", "late"))
    assert early < late - 10


def test_inferred_covariation_goes_with_strength():
    composites, strengths = [], []
    for name in ("unnecessary", "zero", "perfect", "insufficient"):
        cause, effect = (each == 1 for each in shuffled_stream(name, np.random.default_rng(0), 5000))
        trace = Buckle().run(cause, effect)
        composites.append(trace.p_hidden[cause & effect].mean() - trace.p_hidden[~cause & ~effect].mean())
        strengths.append(trace.q_hidden[:, -1].mean())
    assert np.corrcoef(composites, strengths)[0, 1] ** 2 == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("model", [Buckle, RescorlaWagner])
def test_settings_broadcast_over_streams_and_steps_add_up_to_a_run(model):
    cause, effect = np.random.default_rng(1).integers(2, size=(2, 4, 30))
    rates = np.array([[0.1], [0.5], [1.0]])
    together = model(alpha_hidden=rates).run(cause, effect)
    assert together.q_hidden.shape == (3, 4, 30)
    for row, rate in enumerate(rates[:, 0]):
        q_observed = q_hidden = np.zeros(4)
        for trial in range(30):
            after = model(alpha_hidden=rate).step(q_observed, q_hidden, cause[:, trial], effect[:, trial])
            _, q_observed, q_hidden = after
            np.testing.assert_allclose(after, np.array(together)[:, row, :, trial], atol=1e-12)


@quick
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), *[st.floats(0, 1)] * 4)
def test_any_stream_stays_in_range(trials, alpha_observed, alpha_hidden, beta, hidden_rate):
    trace = Buckle(alpha_observed, alpha_hidden, beta, hidden_rate).run(*zip(*trials, strict=True))
    assert ((trace.p_hidden >= 0) & (trace.p_hidden <= 1)).all()
    assert (np.abs([trace.q_observed, trace.q_hidden]) <= 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Buckle(alpha_hidden=1.5), "alpha_hidden must be from 0 to 1"),
        (lambda: Buckle(beta=[0.5, -1]), "beta must be from 0 to 1"),
        (lambda: Buckle().run([1, 2], [0, 1]), "cause must hold only 0 and 1"),
        (lambda: Buckle().run([1, 0], [1]), "same trials"),
        (lambda: Buckle(beta=[0.1, 0.2]).run(np.ones((3, 5)), np.ones((3, 5))), r"beta \(2,\), cause \(3,\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
