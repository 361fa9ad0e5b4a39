"""The OU family and its ids."""

from ouenvs.core.family import Family
from ouenvs.core.registry import register

OU = Family(
    name="ou",
    evidence=("values", "held"),
    truth="network",
    observers=dict.fromkeys(("normative", "local"), "ouenvs.ou.hidden.choice:NamedObserver"),
    belief="the probability of each strength of each link, with links in the order xy, xz, yx, yz, zx, zy",
    reports="ouenvs.ou.reports:OUReports",
    picture="ouenvs.ou.picture.scene:SliderScene",
    controls="ouenvs.ou.controls:SliderGame",
    records="ouenvs.ou.records:SliderRecords",
    experiments={"ou": "ouenvs.ou.procedure:PAPER"},
)

register("OUIntervene-v0", "ouenvs.ou.tasks.intervene:Intervene", "Watch and hold sliders", 450)
register(
    "OUDiscover-v0",
    "OUIntervene-v0",
    "Make the normative observer sure of the network in few steps",
    observer="normative",
    stop_at=0.99,
    step_cost=0.1,
)
register("OUDiscoverLocal-v0", "OUDiscover-v0", "The same race with the local observer", observer="local")
register("OUDiscoverSlow-v0", "OUDiscover-v0", "The same race with a hand as slow as a person's", hand_speed=20)
register("OUDiscoverLarge-v0", "OUDiscover-v0", "The same race on six variables", n=6)
register("OUIdentify-v0", "ouenvs.ou.tasks.identify:Identify", "The paper's trial: intervene, and answer for each link")
register("OUControl-v0", "ouenvs.ou.tasks.control:Control", "Steer X to keep Y in a band, on a hidden network")
register(
    "OUControlBelief-v0", "OUControl-v0", "The same, seeing the observer's belief", observer="normative", info_weight=0
)
