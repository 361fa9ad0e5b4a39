"""How an observed cause and a hidden cause bring about an effect.

Both rules take arrays in Python, and numbers or vectors in compiled code. A strength is from −1 to 1, and a
negative one prevents.
"""

from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.vectors import where


@inline
def effect_probability(q_observed: Any, q_hidden: Any, cause: Any, hidden: Any) -> Any:
    """P(e | o, u): a noisy OR of the generative causes (Eq. 5), which each preventive cause may block.

    `cause` and `hidden` are 0, 1, or the probability of being present.
    """
    observed, unobserved = cause * q_observed, hidden * q_hidden
    generated = 1 - where(observed > 0, 1 - observed, 1.0) * where(unobserved > 0, 1 - unobserved, 1.0)
    return generated * where(observed < 0, 1 + observed, 1.0) * where(unobserved < 0, 1 + unobserved, 1.0)


@inline
def hidden_probability(q_observed: Any, q_hidden: Any, cause: Any, effect: Any, hidden_rate: Any) -> Any:
    """P(u | o, e) by Bayes' rule, which for generative causes gives Eqs. 1 to 4."""
    # Eq. 3 cancels its (1 − q_o), and so holds at q_o = 1 too.
    acting = where((effect == 0) & (q_observed >= 0) & (q_hidden >= 0), 0.0 * cause, 1.0 * cause)
    with_hidden = effect_probability(q_observed, q_hidden, acting, 1.0)
    without = effect_probability(q_observed, q_hidden, acting, 0.0)
    present = hidden_rate * where(effect == 0, 1 - with_hidden, with_hidden)
    total = present + (1 - hidden_rate) * where(effect == 0, 1 - without, without)
    posterior = where(total > 0, present / where(total > 0, total, 1.0), hidden_rate)
    return where((cause == 0) & (effect != 0), 1.0, posterior)  # Eq. 2: an unexplained effect
