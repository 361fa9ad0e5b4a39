"""The likelihood of people's answers under one account, over a grid of the parameters in which they differ."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ouenvs.fitting.model import Account, Believer, Values
from ouenvs.fitting.parameters import Floats


class Likelihood:
    """An account, and the trials that its model has seen.

    Attributes:
        people: (people,) the numbers of the participants who have trials here.
        person: (trials,) each trial's place in `people`, block after block.
        by_person: (people, trials) the sets of each one's trials.
        kept: The model's settings in the last table, and the rule's statistics there.
    """

    def __init__(self, account: Account, believers: Sequence[Believer]) -> None:
        self.account, self.believers = account, believers
        self.blocks = [each.block for each in believers]
        self.people, self.person = np.unique(np.concatenate([each.person for each in self.blocks]), return_inverse=True)
        self.by_person = self._sets([np.flatnonzero(self.person == each) for each in range(len(self.people))])
        self.kept: tuple[object, list[Floats]] = None, []

    def table(self, values: Values, grids: Mapping[str, Floats], sets: csr_array | None = None) -> Floats:
        """(sets, *grids) log likelihoods. By default the sets are the people.

        Args:
            values: Every free parameter that has no grid.
            grids: The values to try of the others, in the order of the account's parameters.
            sets: (sets, trials) 0s and 1s.
        """
        account, values = self.account, {**self.account.fixed, **values}
        of_model = tuple(tuple(grids[name] if name in grids else [values[name]]) for name in account.kind.parameters)
        if self.kept[0] != of_model:  # most steps of a search change only the rule's parameters
            settings = [dict(zip(account.kind.parameters, each, strict=True)) for each in itertools.product(*of_model)]
            found = [np.stack([account.rule.statistics(each, at) for at in settings], 1) for each in self.believers]
            self.kept = of_model, found
        varied = [name for name in grids if name in account.rule.parameters]
        mesh = dict(zip(varied, np.meshgrid(*(grids[name] for name in varied), indexing="ij"), strict=True))
        of_rule = {
            name: np.ravel(mesh[name] if name in mesh else float(values[name])) for name in account.rule.parameters
        }
        logs = account.rule.log_likelihoods(
            self.blocks, self.kept[1], self.by_person if sets is None else sets, of_rule
        )
        return logs.reshape(len(logs), *map(len, grids.values()))

    def beginnings(self, people: Sequence[int]) -> tuple[NDArray[np.intp], csr_array]:
        """Some people's trials, each one's in the order played; and for each, the set of it and those before it."""
        number = np.concatenate([each.number for each in self.blocks])
        theirs = [rows[np.argsort(number[rows])] for rows in (np.flatnonzero(self.person == each) for each in people)]
        return np.concatenate(theirs), self._sets([rows[: last + 1] for rows in theirs for last in range(len(rows))])

    def _sets(self, members: Sequence[NDArray[np.intp]]) -> csr_array:
        starts = np.cumsum([0, *map(len, members)])
        return csr_array((np.ones(starts[-1]), np.concatenate(members), starts), (len(members), len(self.person)))
