"""What an observer adds to a task's goal and its score, in a player's words."""

from ouenvs.core.single import TaskEnv
from ouenvs.drawing.scene import spell

_GAINS = {
    "entropy": "An ideal observer learns from what you do, and you get {} for each bit of doubt that it loses.",
    "surprise": "An ideal observer learns from what you do, and you get {} for each bit by which its belief shifts.",
    "truth": "An observer learns from what you do, and you get {} each time that its faith in the truth doubles.",
    "confidence": "An ideal observer learns from what you do. Each step pays {} times the chance that it is right.",
}


def race_goal(env: TaskEnv) -> str:
    """What ends a race; or "" if the observer's being sure ends nothing."""
    if env.observer is None or (settings := env.observer.settings).stop_at is None:
        return ""
    sure = f"{spell(100 * settings.stop_at)}% sure" + " and right" * (settings.gain == "truth")
    return f"Make the observer {sure}, with as high a score as you can."


def observer_scoring(env: TaskEnv) -> str:
    """What the observer pays; or "" if nothing."""
    if env.observer is None or not (settings := env.observer.settings).info_weight:
        return ""
    sentence = _GAINS[settings.gain].format(spell(settings.info_weight, 6))
    return sentence if settings.observer == "normative" else sentence.replace("An ideal", "An")
