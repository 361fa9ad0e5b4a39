import multiprocessing
import os

from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
# Tests run side by side, so each keeps to one core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Or each worker of an `AsyncVectorEnv` would import these anew.
multiprocessing.set_forkserver_preload(["gymnasium", "numba.core.registry", "numba.extending", "scipy.special"])

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
