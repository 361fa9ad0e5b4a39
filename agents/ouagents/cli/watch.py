"""`ouagents watch`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ouagents.cli.compare import DeterministicOption
from ouenvs.terminal.shell import OverwriteOption, SetOption, new_app, parse_settings, progress

app = new_app()


@app.command()
def watch(
    env_id: Annotated[str, typer.Argument(metavar="ID", help="A task's id, or the file that registers your own.")],
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A name, a saved policy, or module:object.")],
    episodes: Annotated[int | None, typer.Option(min=1, help="By default 5 in a window, and 1 in a film.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Episode i has this seed plus i.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a .gif or an .mp4; open no window.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the episodes as a recording too.")] = None,
    belief: Annotated[bool | None, typer.Option(help="Show a belief; by default, if the task has an observer.")] = None,
    width: Annotated[int, typer.Option(help="Of the film, in pixels.")] = 960,
    deterministic: DeterministicOption = None,
    overwrite: OverwriteOption = False,
    settings: SetOption = None,
) -> None:
    """Show a policy at work in a window, or save it as a GIF or an MP4."""
    import gymnasium as gym

    import ouagents
    import ouenvs
    from ouagents.policies.network import plays_mode
    from ouagents.seeds import seeded_globals

    arguments = ouenvs.checked_arguments(env_id, parse_settings(settings))
    if out:
        ouenvs.check_film(out, width, overwrite)
    env = ouenvs.RecordEpisodes(gym.make(ouenvs.checked_id(env_id), **arguments), None)
    agent, name = ouagents.load_policy(policy, env, seed), Path(policy).name
    recorder = None if record is None else ouenvs.Recorder(record, name)
    for episode in range(episodes or (1 if out else 5)):
        with seeded_globals(seed + episode):
            _run(env, agent, seed + episode, plays_mode(agent, deterministic))
    if recorder is not None:
        recorder.add(*env.episodes)
    ouenvs.show_episodes(env.episodes, out, title=name, belief=belief, width=width, overwrite=overwrite, bar=progress)
    if out is not None:
        print(f"Saved {out}")


def _run(env: Any, agent: Any, seed: int, deterministic: bool) -> None:
    import numpy as np

    obs, _ = env.reset(seed=seed)
    state, is_first, is_over = None, True, False
    while not is_over:
        actions, state = agent.predict(obs[None], state, np.array([is_first]), deterministic)
        obs, _, terminated, truncated, _ = env.step(np.reshape(actions, env.action_space.shape))
        is_first, is_over = False, terminated or truncated
