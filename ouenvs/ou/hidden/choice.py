"""Which class stands behind an observer's name."""

from ouenvs import loading
from ouenvs.core.observer import ObserverSettings
from ouenvs.core.task import Task
from ouenvs.ou.attention import Attention
from ouenvs.ou.live import LiveObserver
from ouenvs.ou.model import OUModel
from ouenvs.ou.observer import SliderObserver

_WITH_HIDDEN = {
    "normative": "ouenvs.ou.hidden.live:HiddenObserver",
    "local": "ouenvs.ou.hidden.local:LocalHiddenObserver",
}


class NamedObserver(SliderObserver):
    """Calling it makes the observer that suits the world as the observer takes it to be."""

    def __new__(  # type: ignore[misc]
        cls, task: Task, settings: ObserverSettings, lanes: int | None = None, offset: int = 0
    ) -> SliderObserver:
        attention = Attention.of(str(settings.observer))
        if attention.name == "event":
            return loading.load("ouenvs.ou.events:EventObserver")(task, settings, lanes, offset)
        believed = OUModel.from_arguments(vars(task.lane_settings.made) | dict(settings.assumed or {}))
        attention.check(believed)
        kind = loading.load(_WITH_HIDDEN[attention.name]) if believed.hidden else LiveObserver
        return kind(task, settings, lanes, offset)
