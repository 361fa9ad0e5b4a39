"""What an observer adds to a task's goal and its score, in a player's words."""

from ouenvs.core.single import TaskEnv
from ouenvs.drawing.scene import spell

_OBSERVERS = {"normative": "An ideal observer", "local": "An observer that judges each link alone"}
_GAINS = {
    "entropy": "You get a point for each bit of doubt that it loses.",
    "surprise": "You get a point for each bit by which its belief shifts.",
    "truth": "You get a point each time that its faith in the truth doubles, and lose one when that halves.",
    "confidence": "Each step pays the chance that it is right.",
}


def race_goal(env: TaskEnv) -> str:
    """What ends a race; or "" if the observer's being sure ends nothing."""
    if env.observer is None or (settings := env.observer.settings).stop_at is None:
        return ""
    sure = f"{spell(100 * settings.stop_at)}% sure" + " and right" * (settings.gain == "truth")
    return f"Make the observer {sure}, with as high a score as you can."


def observer_scoring(env: TaskEnv) -> list[str]:
    """What the observer pays, if anything."""
    if env.observer is None or not (settings := env.observer.settings).info_weight:
        return []
    sentences = [
        f"{_OBSERVERS.get(str(settings.observer), 'An observer')} learns from what you do.",
        _GAINS[settings.gain],
    ]
    return sentences + [f"That is multiplied by {spell(settings.info_weight, 6)}."] * (settings.info_weight != 1)
