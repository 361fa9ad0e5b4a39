"""The posterior with a hidden variable after a whole series, in float64."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs._simd.memory import Numbers
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Field
from ouenvs.ou.hidden.bank import Banks, step_bank
from ouenvs.ou.hidden.graphs import SMALLER, whole_graphs
from ouenvs.ou.hidden.posterior import HiddenPosterior
from ouenvs.ou.model import OUModel
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.series_likelihood import ROUNDING


def weigh_hidden(
    model: OUModel, series: NDArray[np.float64], held: NDArray[np.bool_], seen: Posterior | None
) -> tuple[HiddenPosterior, float]:
    """The posterior, and the log probability of the series under the banks. The hidden variable is 0 at row 0.

    Given `seen`, the local observer's posterior over the seen links, the hidden links are judged locally too. A step
    that needs a missing value is left out, and the filters run on through it.
    """
    graphs = whole_graphs(model, "normative" if seen is None else "local")
    checks.fits_in_memory("this posterior", 72 * graphs.size + 32 * series.size, SMALLER)
    before = np.ascontiguousarray(series[:-1]).reshape(-1, graphs.banks, graphs.width)
    unusable = held[1:].reshape(before.shape) | np.isnan(before).any(-1, keepdims=True)
    after = np.ascontiguousarray(np.where(unusable, np.nan, series[1:].reshape(before.shape)))
    banks = Banks(graphs, 1, np.float64)
    banks.write(banks.log_weights, graphs.prior(model.link_prob), IMPOSSIBLE)
    own: dict[str, Field] = {"omega": model.omegas[0], "sigma": model.sigmas[0], "bound": model.bound}
    run = Program(_step, (float, float), 1, [banks.fields(), own, {"bank_count": graphs.banks}], 0).run
    for step in zip(before, after, strict=True):
        run(*step)
    logs, densities = banks.read(banks.log_weights)[0], np.count_nonzero(np.abs(after) < model.bound * (1 - ROUNDING))
    evidence = np.logaddexp.reduce(logs, -1).sum() - densities * math.log(model.sigmas[0] * math.sqrt(2 * math.pi))
    return HiddenPosterior(graphs, logs, seen), float(evidence)


def _step(header: Any, before: Numbers, after: Numbers) -> None:
    b = at(header, 0)
    for bank in range(b.bank_count):
        step_bank(b, bank, before + bank * b.width, after + bank * b.width, b.omega, b.sigma, b.bound)
