"""Every phrase that the BUCKLE picture and its controls can show to a study's participants."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ouenvs.buckle.picture.scene import TrialScene

VARIABLES = ("visible button", "hidden button", "light")
_MACHINE = ("ON", "off", "PRESSED", "not pressed", "hidden", "button")
_RATING = ("1 to 9", "rate", "Not at all likely", "Definitely likely")
_PREDICTING = (
    "How likely is it that the {effect} will come on?",
    "Last trial",
    "said {n}%",
    "This trial",
    "No more trials",
)
_JUDGING = (
    *("How likely is it that the {hidden} was pressed?", "Next trial", "Space", "next trial"),
    *("How strongly does the {cause} cause the {effect}?", "−100 always prevents it", "0 no effect"),
    *("always causes it 100", "That was the last trial. Set both scales.", "move", "Shift", "finely", "Tab"),
    *("other scale", "Done", "Enter", "done"),
)
_CHOOSING = (
    *("Machine {n}", "just tried", "Press", "Watch", "Peek", "Stop peeking", "choose", "press", "watch", "Enter"),
    *("peek or not", "Peeking at the {hidden} costs {n} a trial."),
)
_TALLY = ("pressed: lit {n} of {m}", "not pressed: lit {n} of {m}")
_STRUCTURES = ("no effect", "generates", "prevents")


def trial_phrases(kind: "type[TrialScene]", shown: Collection[str]) -> Iterator[str]:
    """Those that can appear where these things are shown."""
    yield from (*VARIABLES, *_MACHINE)
    yield from _STRUCTURES * ("belief" in shown or "truth" in shown)
    yield from _TALLY * ("traces" in shown)
    if not kind.scale_names:
        yield from (*_CHOOSING, *["Trials used: {n} of {m}"] * ("clock" in shown))
        yield from ("Truth: {structure} ({n})", "Truth: {structure}") * ("truth" in shown)
        return
    yield from (*_RATING, *(_PREDICTING if kind.predicts else _JUDGING))
    yield from ("Trial {n} of {m}",) * ("clock" in shown)
    yield from ("Trials so far",) * ("traces" in shown)
    yield from ("True strengths: {cause} {n}, {hidden} {m}", "truth: {n}") * ("truth" in shown)
