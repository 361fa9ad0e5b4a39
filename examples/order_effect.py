"""The same 60 trials in two orders. BUCKLE, like people, rates the hidden cause higher when it shows itself early."""

import numpy as np

import ouenvs

rng = np.random.default_rng(0)
for order in ("early", "late"):
    cause, effect = ouenvs.shuffled_stream(order, rng, orders=2000)
    strengths = {
        "BUCKLE": ouenvs.Buckle().run(cause, effect).q_hidden[:, -1].mean(),
        "Rescorla–Wagner": ouenvs.RescorlaWagner().run(cause, effect).q_hidden[:, -1].mean(),
        "Bayes": ouenvs.infer_stream(cause[0], effect[0], hidden_rate=0.5).q_hidden,
    }
    print(f"{order:>5}:", ", ".join(f"{name} {100 * strength:.1f}" for name, strength in strengths.items()))
