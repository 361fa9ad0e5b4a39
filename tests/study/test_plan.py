"""Conditions, orders and groups."""

from collections import Counter
from itertools import pairwise, product

import pytest
from hypothesis import given, strategies as st

from ouenvs.recording.journal import Event
from ouenvs.study.plan import group_count, plan_of, williams_row
from ouenvs.study.reading import read_study
from ouenvs.study.roster import enrol, everyone, present

DESIGN = """
id = "OUIdentify-v0"
arguments = { omega = 0.1, sigma = 5, horizon = 9 }
between.speed = { slow.arguments.omega = 0.05, fast.arguments.omega = 0.2 }
between.help = { none = {}, traces.show = ["traces"] }
within.noise = { low.arguments.sigma = 2, mid = {}, high.arguments.sigma = 8 }
lists.pool = [
  {condition = "a"}, {condition = "b"}, {condition = "c"}, {condition = "d"}, {condition = "e"},
  {condition = "f"}, {condition = "g"}, {condition = "h", seed = 7},
]
parts = [
  { kind = "text", text = "Mind the traces", only.help = "traces" },
  { kind = "trials", list = "pool", draw = 1, practice = true, ignore = "speed" },
  { kind = "trials", list = "pool", draw = 2, within = "noise" },
]
"""


@pytest.mark.parametrize("size", range(2, 9))
def test_orders_balance_places_and_neighbours(size):
    rows = [williams_row(size, row) for row in range(size * (1 + size % 2))]
    places = Counter(each for row in rows for each in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(places), len(neighbours)) == (size**2, size * (size - 1))
    assert len(set(places.values())) == len(set(neighbours.values())) == 1


def test_the_groups_cross_every_level_with_every_order(folder):
    study = read_study(folder(DESIGN))
    plans = [plan_of(study, group, 0) for group in range(group_count(study))]
    kinds = [(*plan.factors.values(), tuple(each.factors["noise"] for each in plan.trials[1::2])) for plan in plans]
    assert len(set(kinds)) == len(kinds) == 2 * 2 * 6
    assert {kind[:2] for kind in kinds[:4]} == set(product(["slow", "fast"], ["none", "traces"]))


@given(group=st.integers(0, 100), seed=st.integers(0, 2**31))
def test_nobody_gets_an_entry_twice_and_levels_set_their_trials(tmp_path_factory, group, seed):
    (file := tmp_path_factory.getbasetemp() / "design.toml").write_text(DESIGN)
    plan = plan_of(read_study(file), group, seed)
    practice, *tests = plan.trials
    assert len({each.item.condition for each in plan.trials}) == 7
    assert practice.setup.arguments == {"omega": 0.1, "sigma": 5, "horizon": 9}
    assert len(plan.parts) == 2 + (plan.factors["help"] == "traces")
    assert Counter(each.factors["noise"] for each in tests) == {"low": 2, "mid": 2, "high": 2}
    for trial in tests:
        omega, sigma = {"slow": 0.05, "fast": 0.2}, {"low": 2, "mid": 5, "high": 8}
        expected = {"omega": omega[trial.factors["speed"]], "sigma": sigma[trial.factors["noise"]], "horizon": 9}
        assert trial.setup.arguments == expected and (trial.seed == 7) == (trial.item.condition == "h")


def test_mixed_levels_are_not_in_blocks(folder):
    study = read_study(folder(DESIGN.replace('within = "noise"', 'within = "noise", mixed = true')))
    orders = [[each.factors["noise"] for each in plan_of(study, 0, seed).trials[1:]] for seed in range(10)]
    assert group_count(study) == 4 and any(order[0] != order[1] for order in orders)


def test_those_who_finish_are_balanced_whoever_drops_out(folder, tmp_path):
    study, root = read_study(folder(DESIGN)), tmp_path / "recordings"
    for number in range(20):
        with present(own := root / f"participant-{number}"):
            recorder = enrol(study, own, str(number)).recorder
            if number % 5 == 1:
                recorder.add(Event("stopped", {"reason": "declined"}))
            elif number % 5 != 2:
                recorder.add(Event("finished"))
    people = everyone(root, study.dropout_minutes)
    assert Counter(state for _, state in people) == {"finished": 12, "declined": 4, "dropped out": 4}
    finished = [each.details for each, state in people if state == "finished"]
    assert set(Counter(str(each["factors"]) for each in finished).values()) == {3}
    assert len({each["group"] for each in finished}) == 12


def test_new_wording_is_resumed_but_other_trials_are_not(folder, tmp_path):
    own = tmp_path / "recordings" / "participant-p"
    first = enrol(read_study(folder(DESIGN)), own, "p", group=0)
    again = enrol(read_study(folder(DESIGN.replace("Mind", "Watch"))), own, "p")
    assert [each.record() for each in again.plan.trials] == first.recorder.details["plan"]
    with pytest.raises(ValueError, match="trials have changed"):
        enrol(read_study(folder(DESIGN.replace("0.05", "0.06"))), own, "p")
