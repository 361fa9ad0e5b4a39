"""The two experiments of Luhmann & Ahn (2006), simulated, beside the figures that the paper prints."""

from typing import Any

import numpy as np

from ouenvs import checks
from ouenvs.buckle.infer import infer_stream
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import RescorlaWagner
from ouenvs.buckle.streams import CONTINGENCIES, STREAMS, cell_of, shuffled_stream

CELLS = ("o e", "o ¬e", "¬o e", "¬o ¬e")
ACCOUNTS = ("buckle", "rescorla-wagner", "bayes")
# Mean strength of the hidden cause × 100: the streams averaged, the people's judgment, the paper's model.
_RESULTS = {
    "with_unexplained": ("Exp. 1, with unexplained effects", ("unnecessary", "zero"), 72.60, None),
    "without_unexplained": ("Exp. 1, without them", ("perfect", "insufficient"), 41.47, None),
    "early": ("Exp. 2, unexplained effects early", ("early",), 73.50, 69.19),
    "late": ("Exp. 2, unexplained effects late", ("late",), 61.66, 64.28),
}
CAVEATS = (
    "Calibrated: the paper prints no learning rates. Ours (0.25 observed, 0.15 hidden) were chosen to come near "
    "its figures, so the sizes here are not predictions. Rescorla–Wagner runs at the same rates.",
    "Inferred: strengths start at 0, update together, stay within ±1 and prevent when negative; the trials in "
    "each cell; and the blocks of Experiment 2.",
    "The people's figures are the paper's. Their trial orders are not published, so ours are random.",
)


def replicate_buckle(orders: int = 5000, seed: int = 0) -> dict[str, Any]:
    """Means over random `orders` of each stream. Strengths are × 100, as in the paper."""
    checks.integer("orders", orders, 1, 1_000_000)
    rng = np.random.default_rng(checks.integer("seed", seed))
    streams = {name: _simulate(*shuffled_stream(name, rng, orders)) for name in STREAMS}
    results = [
        {"measure": measure, "label": label, "people": people, "paper_model": paper_model}
        | {account: float(np.mean([streams[name][account]["q_hidden"] for name in names])) for account in ACCOUNTS}
        for measure, (label, names, people, paper_model) in _RESULTS.items()
    ]
    first = [streams[name]["buckle"] for name in CONTINGENCIES]
    composite = [each["p_hidden"][CELLS[0]] - each["p_hidden"][CELLS[-1]] for each in first]
    r_squared = float(np.corrcoef(composite, [each["q_hidden"] for each in first])[0, 1] ** 2)
    label = "Exp. 1, R² with P(u | o e) − P(u | ¬o ¬e)"
    results.append({"measure": "r_squared", "label": label, "people": 0.96, "paper_model": 0.99, "buckle": r_squared})
    return {"orders": orders, "seed": seed, "results": results, "streams": streams, "caveats": list(CAVEATS)}


def _simulate(cause: np.ndarray, effect: np.ndarray) -> dict[str, dict[str, Any]]:
    accounts, cells = {}, cell_of(cause, effect)
    for name, learner in zip(ACCOUNTS, (Buckle(), RescorlaWagner()), strict=False):
        trace = learner.run(cause, effect)
        accounts[name] = {
            "q_observed": float(100 * trace.q_observed[:, -1].mean()),
            "q_hidden": float(100 * trace.q_hidden[:, -1].mean()),
            "p_hidden": {CELLS[cell]: float(trace.p_hidden[cells == cell].mean()) for cell in np.unique(cells[0])},
            "q_hidden_by_trial": (100 * trace.q_hidden.mean(0)).tolist(),
        }
    posterior = infer_stream(cause[0], effect[0], hidden_rate=0.5)  # the same in every order
    return accounts | {"bayes": {"q_observed": 100 * posterior.q_observed, "q_hidden": 100 * posterior.q_hidden}}
