"""`gail train`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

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


@dataclass(frozen=True)
class Flags(Config, _Commands):
    """Train a policy from demonstrations. With no flags, learn CartPole from built-in ones.

    The defaults shown are ppo's. The common flags come first, and the rest seldom need changing.

    For example: gail train --env Hopper-v5 --demos demos/hopper --out runs/hopper

    With few env steps: gail train --demos demos/hopper --algo dac --steps 50000

    Better than the player: gail train --demos demos/hopper --surpass

    In a set time: gail train --demos demos/hopper --minutes 5

    To go on: gail train --out runs/hopper --resume
    """


def parse_flags(arguments: list[str]) -> Flags:
    """The help shows the main flags, and then a box for each group. No flag has a prefix."""
    *groups, main = Config.__bases__
    defaults = Flags()
    boxes: list[Any] = []
    for group in reversed(groups):
        values = group(**{x.name: getattr(defaults, x.name) for x in dataclasses.fields(group)})
        title = tyro.conf.arg(name=group.__name__.lower())
        kind = Annotated[group, tyro.conf.OmitArgPrefixes, title]  # type: ignore[valid-type]
        boxes.append((group.__name__, kind, dataclasses.field(default=values)))
    steps = ("steps", int | None, dataclasses.field(default=None))  # As typed, not as resolved.
    bases = _Commands, main
    shown = dataclasses.make_dataclass("Shown", [steps, *boxes], bases=bases, frozen=True)
    shown.__doc__ = Flags.__doc__
    given = vars(parse(shown, "train", arguments, default=shown())).copy()
    for name, *_ in boxes:
        given |= vars(given.pop(name))
    return Flags(**given)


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
    arguments, lifted = _without_nones(arguments)
    flags = parse_flags(arguments)

    from GAIL.runs.advice import next_commands
    from GAIL.runs.folder import RunFolder
    from GAIL.runs.results import Run, Runs
    from GAIL.training.run import train

    typed = {word[2:].partition("=")[0].replace("-", "_") for word in arguments if word[:2] == "--"}
    settings = {}
    if flags.config and (run := RunFolder(Path(flags.config).parent)).holds_config(flags.config):
        settings = run.config_to_train().replace(out=None).chosen()
    elif flags.config:
        settings = read_settings(Path(flags.config))
    settings |= {name: getattr(flags, name) for name in Config().settings() if name in typed}
    settings |= dict.fromkeys(lifted)

    result: Run | Runs = train(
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
