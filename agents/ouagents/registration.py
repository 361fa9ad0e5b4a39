"""Where the built-in families' policies are. Each set is loaded when a task first asks for it."""

DEFAULT_ID = "OUDiscover-v0"

POLICY_SETS = {
    "sliders": "ouagents.ou.sets:SLIDERS",
    "discovery": "ouagents.ou.sets:DISCOVERY",
    "identify": "ouagents.ou.sets:IDENTIFY",
    "control": "ouagents.ou.sets:CONTROL",
    "wide-control": "ouagents.ou.sets:WIDE_CONTROL",
    "track": "ouagents.ou.sets:TRACK",
    "predict": "ouagents.buckle.sets:PREDICT",
    "judge": "ouagents.buckle.sets:JUDGE",
    "experiment": "ouagents.buckle.sets:EXPERIMENT",
}
"""By a task's `policy_set`."""

WORDINGS = {"ou": "ouagents.ou.wording:SliderWording", "buckle": "ouagents.buckle.wording:TrialWording"}
"""How tasks read in words, by their family's name."""
