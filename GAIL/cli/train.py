"""`gail train`."""

from dataclasses import dataclass
from pathlib import Path

from GAIL.cli.flags import parse
from GAIL.config import Config, read_settings
from GAIL.figures import as_return
from GAIL.terminal import quoted, say


@dataclass(frozen=True)
class Flags(Config):
    """Train a policy from demonstrations. With no flags, learn CartPole from built-in ones.

    The defaults shown are ppo's. The common flags come first, and the rest seldom need changing.

    For example: gail train --env Hopper-v5 --demos demos/hopper --out runs/hopper

    With few env steps: gail train --demos demos/hopper --algo dac --steps 50000

    To go on: gail train --out runs/hopper --resume
    """

    config: str | None = None
    """A TOML file of these settings. Flags win over it."""
    resume: bool = False
    """Go on with the run in --out. A larger --steps extends a finished one."""
    quiet: bool = False
    """Show no progress."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "train", arguments, default=Flags())
    typed = {word[2:].partition("=")[0].replace("-", "_") for word in arguments if word[:2] == "--"}
    settings = read_settings(Path(flags.config)) if flags.config else {}
    settings |= {name: getattr(flags, name) for name in Config().settings() if name in typed}

    from GAIL.runs.folder import RunFolder
    from GAIL.training.run import train

    result = train(resume=flags.resume, quiet=flags.quiet, **settings)
    summary, path, config = result.summary, result.path, RunFolder(result.path).read_config()
    say(
        f"Trained for {summary['steps']:,} steps in {summary['seconds']:.0f} s. "
        f"The run is in {path}"
    )
    if summary["eval_return"] is not None:
        expert = summary["expert_return"]
        beside = "" if expert is None else f" (the expert's: {as_return(expert)})"
        say(f"Final return: {as_return(summary['eval_return'])}{beside}")
        say(f"That is from {config.eval_episodes} episodes, without the training's random actions.")
    unity = " --unity" if (config.env or "").startswith("unity:") else ""
    folder = quoted(path)
    say(
        f"\nNext:\n  gail evaluate {folder}\n  gail report {folder} --out report.html\n"
        f"  gail export {folder} --onnx policy.onnx{unity}\n  tensorboard --logdir {folder}"
    )
    if not (flags.resume or settings.keys() & {"env", "demos"}):
        say(
            "Then teach it something harder:\n"
            "  gail record --env Acrobot-v1 --expert scripted --out demos/acrobot\n"
            "  gail train --demos demos/acrobot --out runs/acrobot"
        )
