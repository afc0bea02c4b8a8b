"""`gail train`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from GAIL.cli.flags import parse
from GAIL.config import Config, read_settings
from GAIL.terminal import flag_of, say


@dataclass(frozen=True)
class _Commands:
    config: str | None = None
    """A TOML file of these settings. Flags win over it."""
    seeds: tuple[int, ...] = ()
    """Train a run for each seed, side by side, and give their mean with an interval."""
    resume: bool = False
    """Go on with the run in --out. One that has had its --steps needs more."""
    quiet: bool = False
    """Show no progress."""


@dataclass(frozen=True, kw_only=True)
class Flags(Config, _Commands):
    """Train a policy from demonstrations. With no flags, learn CartPole from built-in ones."""


_HELP = """usage: gail train [FLAGS]

Train a policy from demonstrations. With no flags, learn CartPole from built-in ones.

  --demos PATH ...       files, or folders of them
  --env ENV              a Gymnasium id, file.py:function, unity:PATH, godot:PATH, or ENGINE:editor
  --out FOLDER           the run folder; by default, a new one under runs/
  --env-kwargs K=V ...   arguments for the env
  --wrapper NAME ...     wrap the env, as in FlattenObservation
  --columns ROLE=NAMES   which of a file's columns are what, as in state=x,vx action=a
  --algo ppo|dac|bc      dac needs far fewer env steps; bc only clones, and needs no env
  --surpass              use the env's reward to play better than the demonstrations
  --humanlike            play with the player's reactions, holds and pauses, at any skill
  --styles               learn each path in --demos as a style, to be chosen at run time
  --steps N              train for this many env steps; by default it stops by itself
  --minutes M            finish within this time
  --resume               go on with the run in --out
  --init-from RUN        start from this run's policy
  --frames N             show the policy its latest N observations, so that it sees motion
  --memory N             units of memory, for a task that hides part of its state; try 64
  --workers N            processes that step envs; by default one a core, where that pays
  --seed N               the same seed and settings give the same policy
  --seeds N ...          a run for each seed, and their mean
  --config FILE.toml     read these settings from a file
  --quiet                show no progress
  --help-all             list every flag

For example: gail train --env Hopper-v5 --demos demos/hopper --out runs/hopper"""


def parse_flags(arguments: list[str]) -> Flags:
    return parse(Flags, "train", ["--help" if x == "--help-all" else x for x in arguments])


def _without_nones(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Take out each `--flag None`, which lifts a limit that a run or a TOML file has."""
    liftable = [x.name for x in dataclasses.fields(Config) if x.default is None]
    flags = {flag_of(name): name for name in liftable if name not in ("env", "out", "init_from")}
    rest: list[str] = []
    lifted = []
    for word in arguments:
        if word == "None" and rest and rest[-1] in flags:
            lifted.append(flags[rest.pop()])
        elif word.endswith("=None") and word.removesuffix("=None") in flags:
            lifted.append(flags[word.removesuffix("=None")])
        else:
            rest.append(word)
    return rest, lifted


def run(arguments: list[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        say(_HELP)
        return
    arguments, lifted = _without_nones(arguments)
    flags = parse_flags(arguments)

    from GAIL.runs.advice import next_commands
    from GAIL.runs.folder import RunFolder
    from GAIL.runs.results import Runs
    from GAIL.training.run import train

    typed = {word[2:].partition("=")[0].replace("-", "_") for word in arguments if word[:2] == "--"}
    settings = {}
    if flags.config and (run := RunFolder(Path(flags.config).parent)).holds_config(flags.config):
        settings = run.config_to_train().replace(out=None).changed()
    elif flags.config:
        settings = read_settings(Path(flags.config))
    settings |= {name: getattr(flags, name) for name in Config().settings() if name in typed}
    settings |= dict.fromkeys(lifted)

    result = train(
        seeds=flags.seeds or None,
        resume=flags.resume,
        quiet=flags.quiet,
        conclude=False,
        **settings,
    )
    if isinstance(result, Runs):
        say(f"{result.conclusion}\nThe runs are in {result.path}")
        return
    say(f"{result.conclusion}\nThe run is in {result.path}")
    say("\n  ".join(["\nNext:", *next_commands(result.summary, result.path)]))
    if not (flags.resume or settings.keys() & {"env", "demos", "init_from"}):
        say(
            "Then teach it something harder:\n"
            "  gail record --env Acrobot-v1 --expert scripted --out demos/acrobot\n"
            "  gail train --demos demos/acrobot --out runs/acrobot"
        )
