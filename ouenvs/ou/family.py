"""The OU family and its ids."""

from pathlib import Path

from ouenvs.core.family import Family
from ouenvs.core.registry import register

OU = Family(
    name="ou",
    evidence=("values", "held"),
    truth="network",
    observers=dict.fromkeys(("normative", "local", "focused", "event"), "ouenvs.ou.hidden.choice:NamedObserver"),
    belief="the probability of each strength of each link, with links in the order xy, xz, yx, yz, zx, zy",
    reports="ouenvs.ou.reports:OUReports",
    people="ouenvs.ou.people.catalog:OUPeople",
    picture="ouenvs.ou.picture.scene:SliderScene",
    controls="ouenvs.ou.controls:SliderGame",
    records="ouenvs.ou.records:SliderRecords",
    experiments={"ou": Path(__file__).with_name("study") / "study.toml"},
)

register("OUIntervene-v0", "ouenvs.ou.tasks.intervene:Intervene", "Watch and hold sliders", 450)
register(
    "OUDiscover-v0",
    "OUIntervene-v0",
    "A race to make the normative observer sure of the network in few steps",
    observer="normative",
    stop_at=0.99,
    step_cost=0.1,
)
register("OUDiscoverLocal-v0", "OUDiscover-v0", "The race with the local observer", observer="local")
register("OUDiscoverSlow-v0", "OUDiscover-v0", "The race with a hand as slow as a person's", hand_speed=20)
register("OUDiscoverLarge-v0", "OUDiscover-v0", "The race on six variables", n=6)
register("OUIdentify-v0", "ouenvs.ou.tasks.identify:Identify", "The paper's trial: intervene, and answer for each link")
register("OUControl-v0", "ouenvs.ou.tasks.control:Control", "Steer X to keep Y in a band, on a hidden network")
register(
    "OUControlBelief-v0", "OUControl-v0", "The same, seeing the observer's belief", observer="normative", info_weight=0
)
register(
    "OUDiscoverRemote-v0",
    "OUDiscover-v0",
    "The race, where only two of four variables can be held",
    # In about one network in ten no hand reaches the rest. Without this limit those would take half of all steps.
    max_episode_steps=150,
    n=4,
    holdable=[0, 1],
)
register("OUDiscoverGentle-v0", "OUDiscover-v0", "The race, paying for how far a hand moves", n=4, move_cost=1)
register("OUDiscoverCostly-v0", "OUDiscover-v0", "The race, paying for each step of holding", n=4, hold_cost=1)
register(
    "OUDiscoverThreshold-v0",
    "OUDiscover-v0",
    "The race, where each link acts above a threshold of its own",
    shapes=[f"above:{threshold}" for threshold in range(-75, 76, 30)],
)
register("OUDiscoverLagged-v0", "OUDiscover-v0", "The race, where each link has a delay", lags=[1, 4, 8])
register(
    "OUDiscoverHidden-v0",
    "OUDiscover-v0",
    "The race, with a hidden common cause",
    hidden=1,
    # In the paper's world a hidden link takes hundreds of steps to show, whatever the hands do.
    omega=0.3,
    sigma=10,
    strengths=[-2, 0, 2],
)
register("OUTeach-v0", "OUDiscoverLocal-v0", "Make the local observer sure and right", gain="truth")
register(
    "OUTrack-v0",
    "ouenvs.ou.tasks.track:Track",
    "Keep the observer right while the network changes",
    observer="normative",
    gain="confidence",
)
register("OUIdentifyShort-v0", "OUIdentify-v0", "The same trial in only ten steps", horizon=10)
register(
    "OUControlWide-v0",
    "ouenvs.ou.tasks.wide_control:WideControl",
    "Keep Y in a band by holding any of four others, on a drawn network",
    n=5,
    hand_speed=10,
    observer="normative",
    info_weight=0,
)
