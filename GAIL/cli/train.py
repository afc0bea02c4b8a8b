"""`gail train`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from GAIL.cli.flags import parse
from GAIL.config import Config, read_settings
from GAIL.figures import as_return
from GAIL.terminal import quoted, say


@dataclass(frozen=True)
class _Commands:
    config: str | None = None
    """A TOML file of these settings. Flags win over it."""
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

    In a set time: gail train --demos demos/hopper --minutes 5

    To go on: gail train --out runs/hopper --resume
    """


def _parsed(arguments: list[str]) -> Flags:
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


def run(arguments: list[str]) -> None:
    flags = _parsed(arguments)
    typed = {word[2:].partition("=")[0].replace("-", "_") for word in arguments if word[:2] == "--"}
    settings = read_settings(Path(flags.config)) if flags.config else {}
    settings |= {name: getattr(flags, name) for name in Config().settings() if name in typed}

    from GAIL.runs.folder import RunFolder, describe_handover, describe_stop
    from GAIL.training.run import train

    result = train(resume=flags.resume, quiet=flags.quiet, **settings)
    summary = result.summary
    path = result.path
    config = RunFolder(result.path).read_config()
    say(
        f"Trained for {summary['steps']:,} steps in {summary['seconds']:.0f} s. "
        f"The run is in {path}"
    )
    if why := describe_stop(summary):
        say(f"{why} To go on: gail train --out {quoted(path)} --resume")
    if summary["likeness"] is not None:
        say(describe_handover(summary))
    if summary["eval_return"] is not None:
        expert = summary["expert_return"]
        beside = "" if expert is None else f" (the expert's: {as_return(expert)})"
        say(f"Final return: {as_return(summary['eval_return'])}{beside}")
        say(f"That is from {config.eval_episodes} episodes, without the training's random actions.")
    unity = " --unity" if (config.env or "").startswith("unity:") else ""
    folder = quoted(path)
    say(
        f"\nNext:\n  gail evaluate {folder}\n  gail watch {folder}\n"
        f"  gail report {folder} --out report.html\n"
        f"  gail export {folder} --onnx policy.onnx{unity}\n  tensorboard --logdir {folder}"
    )
    if not (flags.resume or settings.keys() & {"env", "demos"}):
        say(
            "Then teach it something harder:\n"
            "  gail record --env Acrobot-v1 --expert scripted --out demos/acrobot\n"
            "  gail train --demos demos/acrobot --out runs/acrobot"
        )
