"""The BUCKLE family and its ids."""

from pathlib import Path

from ouenvs.core.family import Family
from ouenvs.core.registry import register

BUCKLE = Family(
    name="buckle",
    evidence=("cause", "effect"),
    truth="world",
    observers=dict.fromkeys(("normative", "local"), "ouenvs.buckle.observer:StreamObserver"),
    belief="14 numbers for each machine, which `ouenvs.split_belief` names",
    reports="ouenvs.buckle.reports:BuckleReports",
    people="ouenvs.buckle.people.catalog:BucklePeople",
    picture="ouenvs.buckle.picture.scene:TrialScene",
    controls="ouenvs.buckle.controls:StreamGame",
    records="ouenvs.buckle.records:TrialRecords",
    experiments={
        name: Path(__file__).with_name("studies") / f"{name}.toml" for name in ("buckle", "buckle1", "buckle2")
    },
)

register(
    "BuckleStream-v0", "ouenvs.buckle.tasks.predict:Predict", "Predict each effect of a stream with a hidden cause"
)
register(
    "BuckleJudge-v0", "ouenvs.buckle.tasks.judge:Judge", "Judge the hidden cause in each trial, and both strengths"
)
register(
    "BuckleExperiment-v0",
    "ouenvs.buckle.tasks.experiment:Experiment",
    "Share 40 trials among four machines",
    observer="normative",
)
