"""On the chain X → Y → Z, the local observer makes people's mistake: it adds a direct link from X to Z."""

import numpy as np

import ouenvs

chain = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
hand = np.full((200, 3), np.nan)
hand[:, 0] = np.repeat([100, -100, 100, -100], 50)
values, held = ouenvs.simulate(chain, 200, interventions=hand, seed=0)

for observer in ("normative", "local"):
    posterior = ouenvs.infer(values, held, observer)
    print(f"{observer:>9}: P(X → Z is regular) = {posterior.links[0, 2, 2]:.3f}, {posterior.entropy:.2f} bits left")
