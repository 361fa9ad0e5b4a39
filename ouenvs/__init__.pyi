from .buckle.infer import StreamPosterior as StreamPosterior, infer_stream as infer_stream
from .buckle.model import Buckle as Buckle
from .buckle.observer import split_belief as split_belief
from .buckle.people.models import StreamModel as StreamModel
from .buckle.rivals import (
    RescorlaWagner as RescorlaWagner,
    causal_power as causal_power,
    causal_support as causal_support,
    delta_p as delta_p,
)
from .buckle.streams import shuffled_stream as shuffled_stream
from .conformance import ConformanceError as ConformanceError, check_task as check_task
from .core.env import checked_arguments as checked_arguments, default_arguments as default_arguments
from .core.family import Family as Family
from .core.noise import Noise as Noise
from .core.observer import Observer as Observer, Reading as Reading
from .core.registry import checked_id as checked_id, full_id as full_id, register as register
from .core.settings import Settings as Settings
from .core.single import TaskEnv as TaskEnv
from .core.task import Task as Task
from .core.vector import TaskVectorEnv as TaskVectorEnv
from .core.wrappers import BayesianObserver as BayesianObserver, VectorBayesianObserver as VectorBayesianObserver
from .drawing.canvas import Canvas as Canvas
from .drawing.scene import Belief as Belief, Scene as Scene
from .fitting.comparison import Fit as Fit, fit as fit
from .fitting.parameters import Parameter as Parameter
from .fitting.participant import Participant as Participant
from .fitting.people import simulated_participant as simulated_participant
from .fitting.recovery import Recovery as Recovery, recover as recover
from .fitting.summary import Summary as Summary, summarise as summarise
from .ou.dynamics import expected_value as expected_value
from .ou.gain.expected import ExpectedGain as ExpectedGain
from .ou.gain.outlook import Outlook as Outlook
from .ou.hidden.posterior import HiddenPosterior as HiddenPosterior
from .ou.infer import infer as infer
from .ou.model import OUModel as OUModel
from .ou.networks import (
    CONTROL_NETWORKS as CONTROL_NETWORKS,
    PAPER_FAMILIES as PAPER_FAMILIES,
    PAPER_NETWORKS as PAPER_NETWORKS,
    from_links as from_links,
    to_links as to_links,
)
from .ou.observer import SliderObserver as SliderObserver
from .ou.people.base import NetworkModel as NetworkModel
from .ou.people.holds import HoldHabits as HoldHabits, HumanHolds as HumanHolds
from .ou.picture.scene import SliderScene as SliderScene
from .ou.planning.forecast import Forecast as Forecast, Forecaster as Forecaster
from .ou.planning.search import PlanSearch as PlanSearch
from .ou.posterior import Posterior as Posterior
from .ou.replication.authors import read_authors_data as read_authors_data
from .ou.simulation import Trajectory as Trajectory, simulate as simulate
from .ou.tasks.settings import SliderSettings as SliderSettings
from .ou.tasks.sliders import SliderTask as SliderTask
from .ou.user_series.fit import SeriesFit as SeriesFit, fit_series as fit_series
from .ou.world import SliderWorld as SliderWorld
from .play.game import Game as Game
from .play.viewer import show_episodes as show_episodes
from .recording.episode import AIDED_OR_CUT_SHORT as AIDED_OR_CUT_SHORT, Episode as Episode, Recording as Recording
from .recording.film import check_film as check_film
from .recording.format import (
    Recorder as Recorder,
    read_recording as read_recording,
    read_recordings as read_recordings,
    write_recording as write_recording,
)
from .recording.records import Records as Records
from .recording.replay import Replay as Replay
from .recording.wrapper import RecordEpisodes as RecordEpisodes
from .registration import IDS as IDS

__version__: str
