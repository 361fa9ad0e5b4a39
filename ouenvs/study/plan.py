"""What one participant is to do. It follows from the study, their counterbalancing group and their seed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ouenvs.study.design import Item, Levels, Part, Setup, Study, Trials


@dataclass(frozen=True)
class Trial:
    """One episode to play. Its `factors` are those between people, and those within that its part varies."""

    part: Trials
    item: Item
    factors: Levels
    setup: Setup
    seed: int = 0

    def record(self) -> dict[str, Any]:
        """As a recording's plan has it."""
        return {
            "env_id": (self.setup.id or "").rpartition(":")[2],
            "arguments": self.setup.arguments,
            "options": self.setup.options,
            "condition": self.item.condition,
            "factors": self.factors,
            "practice": self.part.practice,
            "seed": self.seed,
        }


@dataclass(frozen=True)
class Plan:
    """A participant's levels of the factors between people, the parts that they get, and their trials in order."""

    factors: Levels
    parts: tuple[Part, ...]
    trials: tuple[Trial, ...]


def cell_count(study: Study) -> int:
    """How many combinations the factors between people have. Group g has the same as group g + this."""
    return math.prod(map(len, study.between.values()))


def group_count(study: Study) -> int:
    """How many groups it takes to cross those combinations with every counterbalanced order."""
    return math.prod(_sizes(study).values())


def plan_of(study: Study, group: int, seed: int) -> Plan:
    """The same for the same arguments."""
    sizes, rng = _sizes(study), np.random.default_rng(seed)
    rows = dict(zip(sizes, _crossed(list(sizes.values()), group), strict=True))
    factors = {factor: list(levels)[rows["level", factor]] for factor, levels in study.between.items()}
    parts = tuple(part for part in study.parts if part.is_for(factors))
    undrawn: dict[str, list[Item]] = {}
    trials = [
        trial_of(study, part, item, {**factors, **levels})
        for part in parts
        if isinstance(part, Trials)
        for item, levels in _dealt(study, part, rows, undrawn, rng)
    ]
    seeds = [int(rng.integers(2**31)) for _ in trials]
    seeded = (
        replace(each, seed=seed if each.item.seed is None else each.item.seed)
        for each, seed in zip(trials, seeds, strict=True)
    )
    return Plan(factors, parts, tuple(seeded))


def trial_of(study: Study, part: Trials, item: Item, factors: Levels) -> Trial:
    """Without its seed."""
    return Trial(part, item, factors, study.setup_at(factors, part.setup | item.setup, part.ignore))


def combinations(factors: Mapping[str, Mapping[str, Setup]]) -> list[Levels]:
    """Every way to give each factor a level."""
    return [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]


def blocks_of(study: Study, part: Trials) -> list[Levels]:
    """The combinations of the factors within people that a part varies."""
    return combinations({factor: study.within[factor] for factor in part.within})


def williams_row(size: int, row: int) -> list[int]:
    """An order of `size` things. Over all rows each stands equally often in each place, and after each other one."""
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(size)]
    order = [(each + row) % size for each in first]
    return order[::-1] if row >= size else order


def _row_count(size: int) -> int:
    return size if size % 2 == 0 or size == 1 else 2 * size


def _sizes(study: Study) -> dict[tuple[str, str], int]:
    """Each thing that is balanced, with its number of options. Parts that vary the same factors share their order."""
    sizes = {("level", factor): len(levels) for factor, levels in study.between.items()}
    for part in study.parts:
        if isinstance(part, Trials) and not part.mixed:
            sizes["blocks", " ".join(part.within)] = _row_count(len(blocks_of(study, part)))
        if isinstance(part, Trials) and part.order == "counterbalanced":
            sizes["order", part.name] = _row_count(part.draw or len(part.items))
    return sizes


def _crossed(sizes: Sequence[int], group: int) -> Iterator[int]:
    """An option for each size. All move on from one group to the next, and the groups make every combination."""
    before = 1
    for size in sizes:
        own = group % (before * size)
        yield (own + own // math.lcm(before, size)) % size
        before *= size


def _dealt(
    study: Study,
    part: Trials,
    rows: Mapping[tuple[str, str], int],
    undrawn: dict[str, list[Item]],
    rng: np.random.Generator,
) -> list[tuple[Item, Levels]]:
    blocks, dealt = blocks_of(study, part), list[tuple[Item, Levels]]()
    for block in williams_row(len(blocks), rows.get(("blocks", " ".join(part.within)), 0)):
        items = list(part.items)
        if part.draw:
            left = undrawn.setdefault(part.source, items)
            if len(left) < part.draw:
                raise ValueError(
                    f"{part.where}.draw: {part.source} has {len(part.items)} entries, and runs out, since nobody "
                    "gets one twice: draw fewer, or list more"
                )
            picks = sorted(rng.permutation(len(left))[: part.draw].tolist())
            items = [left.pop(pick) for pick in reversed(picks)][::-1]
        for _ in range(part.repeat):
            order: Sequence[int] = range(len(items))
            if part.order == "random":
                order = rng.permutation(len(items)).tolist()
            elif part.order == "counterbalanced":
                order = williams_row(len(items), rows["order", part.name])
            dealt += [(items[place], blocks[block]) for place in order]
    return [dealt[place] for place in rng.permutation(len(dealt))] if part.mixed else dealt
