import copy
import re
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, strategies as st

import ouagents
import ouenvs
from ouagents.language.wording import Wording

RACE, TRIAL, MACHINES = "OUDiscover-v0", "OUIdentifyShort-v0", "BuckleExperiment-v0"


class Spy(gym.Wrapper):
    def reset(self, **given):
        self.actions = []
        return super().reset(**given)

    def step(self, action):
        self.actions.append(np.round(np.asarray(action, float), 3).tolist())
        return super().step(action)


def begun(env_id, seed=0, text=None, **arguments):
    env = ouagents.TextEnv(Spy(gym.make(env_id, **arguments)), **text or {})
    env.reset(seed=seed)
    return env


def table_of(frame):
    lines = frame.split("\n\n")[1].splitlines()
    heading, *rows = ([cell.strip() for cell in line.split("|")] for line in lines)
    return [dict(zip(heading, row, strict=True)) for row in rows]


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_every_id_plays_its_own_episode_and_opens_alike_whatever_is_true(env_id):
    env, plain = begun(env_id, 1), gym.make(env_id)
    plain.reset(seed=1)
    frame, reward, *_, info = env.step("ACTION: watch for 3")
    assert reward == pytest.approx(sum(plain.step(np.zeros(plain.action_space.shape))[1] for _ in range(3)))
    assert [row["step"] for row in table_of(frame)] == list("0123") and info["turn_steps"] == 3
    by_sight = {}  # a band or a first trial is drawn, and seen
    for seed in range(12):
        by_sight.setdefault(plain.reset(seed=seed)[0].tobytes(), set()).add(env.reset(seed=seed)[0])
    assert len(by_sight) <= 4 and all(len(texts) == 1 for texts in by_sight.values())
    assert not re.search("inverted|regular|nan|None", env.instructions + env.frame)


def test_rewards_that_tell_the_truth_are_in_no_frame():
    """X stays at 0, so nothing can show whether it causes Y."""
    plays = []
    for strength in (0, 1):
        env = ouagents.TextEnv(gym.make(TRIAL, dense=True, networks=[ouenvs.from_links([strength, 0, 0, 0, 0, 0])]))
        plays.append((env.reset(seed=0)[0], *env.step("hold X at 0 for 8")[:2]))
    assert plays[0][:2] == plays[1][:2]
    assert plays[0][2] != plays[1][2]


def test_a_flat_belief_favours_no_option():
    assert begun(RACE).frame.count("0.33") == 18
    assert "belief" not in begun(RACE, text={"belief": False}).frame
    shown = gym.make(RACE, render_mode="ansi")
    shown.reset(seed=0)
    assert not re.search("inverted|regular|none", shown.render())


def test_the_table_and_the_belief_are_the_envs():
    env = begun("OUDiscoverLagged-v0", text={"history": 2}, stop_at=None)
    frame, *_, info = env.step("hold Y at -70 for 5")
    rows, posterior = table_of(frame), env.unwrapped.posterior
    assert [float(rows[-1][name]) for name in "XYZ"] == pytest.approx(info["values"], abs=0.5)
    assert (len(rows), rows[-1]["held"], len(table_of(env.step("watch")[0]))) == (6, "Y", 2)
    strengths, lags = ([float(each) for each in line.split("|")[1:]] for line in re.findall("^Y->Z.*", frame, re.M))
    assert [*strengths, *lags] == pytest.approx([*posterior.links[1, 2], *posterior.lags[1, 2]], abs=0.006)


UP, DOWN, WATCH = [1, 0, 0, 0.8, 0, 0], [0, 1, 0, 0, -0.5, 0], [0] * 6


@pytest.mark.parametrize(
    "reply",
    [
        "ACTION: hold X at 80 for 2; hold Y at -50; watch",
        "Hold on, X = 12 looks odd.\nhold Z at 3\n\n**Action:** `hold x at +80.0 for 2 steps`; `Hold Y at −50`; wait.",
        "<think>ACTION: hold Z at 1</think>\n1. Hold X at 80 for 2 steps\n2. Hold Y at -50\n3. Watch\n\nDone.",
        "I will test X.\n```\nhold X 80 x2  # a push\r\nset Y to -50\r\nobserve 1 step\n```\nWatch what follows!",
        "hold X at 80 for 2, then hold Y at -50 (to test Y), and then watch",
        "hold X at 80 for 2, hold Y at -50, watch",
        '{"reasoning": "try X first",\n"action": "X=80 for 2; Y=-50; watch"}',
        "Final action:\n- hold X at 80 × 2\n- hold Y at -50 to see what follows\n- do nothing",
        "Let me look. <action>hold X at ８０ for 2; hold Y at -5e1; watch</action>",
    ],
)
def test_replies_as_models_write_them(reply):
    env = begun("OUIntervene-v0")
    assert not env.step(reply)[-1]["bad_reply"]
    assert env.env.actions == [UP, UP, DOWN, WATCH]


@pytest.mark.parametrize(
    ("env_id", "reply", "actions"),
    [
        (TRIAL, "hold X max\nanswer X → Z: inverted, Z->Y = 1", [[1, 0, 0, 1, 0, 0, 0, -1, 0, 0, 0, 1]]),
        ("OUControl-v0", "move 5; move X down by 30; watch", [[1, 0.5], [1, -1], [0, 0]]),
        (
            MACHINES,
            "try 2 and press and peek, try machine 4 without pressing",
            [[0, 1, 0, 0, 1, 1], [0, 0, 0, 1, 0, 0]],
        ),
        (MACHINES, "Action: press 3 for 2 trials", [[0, 0, 1, 0, 0, 1]] * 2),
        ("BuckleStream-v0", "I say so.\nACTION: predict 75%", [[0.5]]),
        ("BuckleStream-v0", "0.25", [[-0.5]]),
        (
            "BuckleJudge-v0",
            "chance 1 and visible -0.4 and hidden strength .75; chance 0",
            [[1, -0.4, 0.5], [-1, -0.4, 0.5]],
        ),
    ],
)
def test_each_kind_of_action(env_id, reply, actions):
    env = begun(env_id)
    env.step(reply)
    assert env.env.actions == actions


@pytest.mark.parametrize(
    ("env_id", "reply", "cause"),
    [
        (RACE, "", "no command"),
        (RACE, "I cannot help with that.", "no command"),
        (RACE, "ACTION: hold X at 50; hold Y near 20", '"hold y near 20" is not a command'),
        (RACE, "hold W at 50", "no variable W"),
        (RACE, "hold X at 50 and Y at 50", "only 1 at a time"),
        ("OUDiscoverRemote-v0", "hold Z at 50", "Z cannot be held"),
        (TRIAL, "answer X->Y 1; answer X->Z 0.5", "a strength is -1, 0 or 1"),
        (MACHINES, "try 1; press", "needs its machine"),
        (MACHINES, "try 9", "no machine 9"),
        ("BuckleStream-v0", "predict 70", "from 0 to 1"),
    ],
)
def test_a_bad_reply_is_counted_named_and_costs_one_idle_step(env_id, reply, cause):
    env = begun(env_id)
    frame, *_, info = env.step(reply)
    assert cause in frame and info["bad_reply"]
    assert len(env.env.actions) == env.summary()["bad_replies"] == 1 and not any(env.env.actions[0])


WORDS = re.split(" ", "hold X y at for 0 1e99 -3 99999999999 . , ; \n answer -> ACTION: watch and ( % try nan ∞ ٣")


@given(st.sampled_from([TRIAL, MACHINES, "BuckleJudge-v0"]), st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_any_reply_plays_at_least_a_step_and_at_most_a_turn(env_id, reply):
    env = begun(env_id, text={"steps_per_turn": 4})
    env.step(reply)
    assert 1 <= len(env.env.actions) <= 4 and np.abs(env.env.actions).max() <= 1


def test_a_turn_stops_for_the_answers_which_are_then_paid():
    env = begun(TRIAL, networks=[ouenvs.from_links([1, 0, 0, -1, 0, 0])])
    assert "give your answers now" in env.step("answer X->Y 1; hold X at 100 for 50")[0]
    assert env.step("answer Y->Z -1")[1:3] == (1, True)
    with pytest.raises(gym.error.ResetNeeded):
        env.step("watch")


def test_discrete_actions_an_observer_wrapper_and_a_copy():
    inner = Spy(ouenvs.BayesianObserver(gym.make("OUIntervene-v0", actions="discrete"), stop_at=0.9))
    env = ouagents.TextEnv(inner)
    assert "probability of 0.9" in env.reset(seed=0)[0] and env.frame.count("0.33") == 18
    twin = copy.deepcopy(env)
    assert env.step("hold Y at 60; watch")[:2] == twin.step("hold Y at 60; watch")[:2]
    assert inner.actions == [1 + 5 + 3, 0]
    with pytest.raises(ValueError, match="rescaled"):
        ouagents.TextEnv(gym.wrappers.NormalizeObservation(gym.make(RACE)))
    with pytest.raises(ValueError, match="single env of ouenvs"):
        ouagents.TextEnv(gym.make("CartPole-v1"))


def test_a_family_of_the_users_reads_by_its_named_parts():
    runpy.run_path(str(Path(__file__).parents[1] / "test_third_family.py"))
    env = begun("FindLeak-v0", observer="normative")
    assert type(env._wording) is Wording
    for said in ("Listen at one pipe a step", "Find the pipe that leaks", "reliability = 0.8", "listen <4 numbers>"):
        assert said in env.instructions
    frame = env.step("ACTION: listen [0, 0, 1, -0.5] for 2")[0]
    assert env.env.actions == [[0, 0, 1, -0.5]] * 2 and list(table_of(frame)[0]) == ["step", "alarm"]
    assert "takes 4 numbers, not 1" in env.step("listen 2")[0]


class Lift(ouenvs.SliderTask):
    scoring = "Each step pays the height of Z."

    def action_sizes(self):
        return super().action_sizes() | {"side_bet": 1}

    def observe(self):
        return {"target": np.full(self.lanes, 0.25)}


def test_a_task_of_the_users_adds_its_own_words_to_its_familys():
    ouenvs.register("OULift-v0", Lift)
    env = begun("OULift-v0")
    assert Lift.scoring in env.instructions and "3 variables" in env.instructions
    assert table_of(env.step("hold X at 80 and side bet -0.5")[0])[-1]["target"] == "0.25"
    assert env.env.actions == [[*UP, -0.5]]


def spoken(env_id, action):
    if env_id == MACHINES:
        return f"try {action[:4].argmax() + 1}" + " peek" * bool(action[4] > 0) + " press" * bool(action[5] > 0)
    grips, positions = np.split(action, 2)
    return f"hold {'XYZ'[grips.argmax()]} at {100 * positions[grips.argmax()]:.1f}" if grips.max() > 0 else "watch"


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(RACE, {}), ("OUDiscoverSlow-v0", {}), ("OUDiscoverThreshold-v0", {}), (MACHINES, {"peek_cost": 0})],
)
def test_greedy_in_words_has_its_own_return_and_the_whole_gain(env_id, arguments):
    env, plain = begun(env_id, 4, **arguments), gym.make(env_id, **arguments)
    policy, (obs, _) = ouagents.load_policy("greedy", plain), plain.reset(seed=4)
    state, total, is_over = None, 0, False
    while not is_over:
        action, state = policy.predict(obs, state)
        obs, reward, is_over, *_ = plain.step(action)
        total += reward
        assert env.step(spoken(env_id, action))[2] == is_over
    assert env.summary()["return"] == pytest.approx(total, abs=1e-3)
    assert env.summary()["gain_share"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("position", [0, 30, -60])
def test_a_first_holds_share_of_the_gain_has_its_closed_form(position):
    """Under a flat belief the pull of X on each other variable has the variance ⅔ x², and ω ÷ σ is 0.02."""
    env = begun(RACE)
    env.step(f"hold X at {position}")
    nats = np.log1p(2 / 3 * (0.02 * np.array([position, 100])) ** 2)
    assert env.summary()["gain_share"] == pytest.approx(nats[0] / nats[1], abs=1e-4)
