from .benchmarking.command import benchmark as benchmark
from .benchmarking.scores import Benchmark as Benchmark
from .comparison import Comparison as Comparison, compare as compare
from .evaluation import evaluate as evaluate
from .language.wrapper import TextEnv as TextEnv
from .ou.people import evaluate_recordings as evaluate_recordings
from .policies.catalog import load_policy as load_policy, policy_names as policy_names
from .policies.policy import BatchPolicy as BatchPolicy, Policy as Policy
from .training.adapter import make_sb3_env as make_sb3_env
from .training.run import train as train
