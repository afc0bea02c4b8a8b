"""Says how a run went, and what to try. The run itself and its report both say this."""

from pathlib import Path
from typing import Any

from GAIL import recipe
from GAIL.data.checks import GRAVE
from GAIL.formatting import as_return
from GAIL.runs.tables import feel_sentence, missed_sentence, outcome_sentence
from GAIL.terminal import quoted

_VERDICTS = {
    "below": "The policy plays worse than the demonstrations",
    "matches": "The policy plays as well as the demonstrations",
    "above": "The policy plays better than the demonstrations",
    "unknown": "Whether the policy plays as well as the demonstrations is not known",
}
_DOUBTS = {
    "unmarked": "they do not mark where episodes end. Save that as a column called done.",
    "stopped": "most of them were stopped before their end. Record some whole episodes.",
}
_STOPS = {
    "learned": "the policy played like the demonstrations",
    "plateau": "the policy had stopped improving",
    "limit": "that is the most that a run takes by itself",
    "minutes": "its --minutes were up",
    "callback": "its callback said so",
    "steps": "those were its --steps",
}


def conclusion(summary: dict[str, Any], run: Path) -> list[str]:
    """Return the verdict, then any advice, and then how the run ended."""
    if not summary.get("finished"):
        return [f"This run is not finished. Go on with: gail train --out {quoted(run)} --resume"]
    styles = summary.get("styles", {})
    lines = [f"As {name}: {_verdict(summary | own)}" for name, own in styles.items()]
    lines = lines or [_verdict(summary)]
    if outcomes := summary.get("outcomes"):
        missed = summary["verdict"] == "below" and missed_sentence(outcomes)
        lines.append(missed or outcome_sentence(outcomes))
    if feel := summary.get("feel"):
        lines.append(feel_sentence(feel))
    if summary.get("by_return") and not _env_rewarded(summary):
        lines.insert(0, "The env gave no reward, so this run could only imitate.")
        lines.append("Try: check that its step() returns a reward.")
    elif summary.get("verdict") == "below":
        cause, remedy = _diagnosis(summary, quoted(run))
        lines += [f"The likeliest cause: {cause}", f"Try: {remedy}"]
    if summary.get("needs_masks"):
        lines.append("It relies on the env's action masks, so `act` and its exports need them too.")
    if _is_unranked(summary):
        lines.append(
            "Likeness is undefined here, as random play visits much the same states as the player, "
            "for as long. So the run could not rank its policies, and kept the latest."
        )
    return [*lines, _ending(summary)]


def next_commands(summary: dict[str, Any], run: Path) -> list[str]:
    folder = quoted(run)
    commands = [f"gail watch {folder}", f"gail report {folder} --out report.html"]
    if summary["verdict"] != "below":
        engine = (summary["env"] or "").partition(":")[0]
        export = f"gail export {folder} --onnx policy.onnx"
        export += f" --{engine}" if engine in ("unity", "godot") else ""
        if engine == "godot" and summary.get("styles"):
            export += f" --style {quoted(next(iter(summary['styles'])))}"
        commands = [f"gail evaluate {folder}", *commands, export]
    if summary["verdict"] == "matches" and _env_rewarded(summary) and not summary["by_return"]:
        commands.append(f"gail train --init-from {folder} --surpass")
    return [*commands, f"tensorboard --logdir {folder}"]


def _env_rewarded(summary: dict[str, Any]) -> bool:
    """Tell whether the env gave any reward, in training or in the verdict's episodes."""
    return any(summary.get(name) for name in ("env_rewarded", "eval_return", "random_return"))


def _only_clones(summary: dict[str, Any]) -> bool:
    return bool(summary["steps"] and not summary.get("env_steps"))


def _is_unranked(summary: dict[str, Any]) -> bool:
    return bool(summary.get("likeness_undefined")) and not summary.get("by_return")


def _verdict(summary: dict[str, Any]) -> str:
    verdict = _VERDICTS[summary.get("verdict") or "unknown"]
    if not (episodes := summary.get("episodes")):
        return f"{verdict}, as the run did not judge it in an env. `gail evaluate` does that."
    earned = f"Its return over {episodes} new episodes is {as_return(summary['eval_return'])}"
    if summary["horizon"]:
        earned += f", in up to {summary['horizon']:,} steps each"
    if doubt := summary.get("doubt"):
        return f"{verdict}, as {_DOUBTS[doubt]} {earned}."
    if summary["score"] is not None:
        return (
            f"{verdict}: its score is {_figure(summary, 'score')}, where random play is 0 and they "
            f"are 1. {earned}. Theirs is {as_return(summary['expert_return'])}, and random "
            f"play's {as_return(summary['random_return'])}."
        )
    if "likeness_interval" not in summary or (summary.get("by_return") and _env_rewarded(summary)):
        return f"{earned}, and random play's {as_return(summary['random_return'])}."
    return (
        f"{verdict}: over {episodes} new episodes, its likeness to them is "
        f"{_figure(summary, 'likeness')}, where random play is 0 and they are 1. There is no "
        "score, as no rewards set them apart from random play."
    )


def _figure(summary: dict[str, Any], name: str) -> str:
    low, high = summary[f"{name}_interval"]
    return f"{summary[name]:.2f} ({low:.2f} to {high:.2f}, with 95% confidence)"


def _diagnosis(summary: dict[str, Any], run: str) -> tuple[str, str]:
    validation = summary.get("study") or {}
    stopped_by = summary["stopped_by"]
    if faults := [x for x in validation.get("warnings", []) if x.startswith(GRAVE)]:
        return f"a fault in the data. {faults[0]}", "mend that, and train again."
    if _only_clones(summary):
        return (
            "a clone never learns to recover from its own mistakes.",
            "train again without --algo bc, so that it also learns from playing.",
        )
    if stopped_by in ("steps", "minutes", "limit") or _is_unranked(summary):
        more = {"steps": f" --steps {3 * summary['steps']}", "minutes": " --minutes None"}
        return (
            "it ran out of steps or time, and may still improve.",
            f"gail train --out {run} --resume{more.get(stopped_by, '')}",
        )
    if (summary.get("likeness") or 0) >= recipe.LEARNED and not summary.get("by_return"):
        other = "--deterministic" if summary.get("sampled") else "--stochastic"
        return (
            "it does all that was seen to set the player apart, so the run could not tell what it "
            "lacks.",
            f"compare with gail evaluate {run} {other}, or learn from the reward too, with gail "
            f"train --init-from {run} --surpass",
        )
    if validation.get("beaten_by_baseline"):
        return (
            "the observation says less about the player's actions than their last action does, in "
            "this many episodes.",
            "record more episodes, and check that the observation holds all that the player saw.",
        )
    out = "--style STYLE --out ITS_FOLDER" if summary.get("styles") else "--out fixes"
    return (
        "it gets into situations that the demonstrations do not show.",
        f"show it what to do there, with gail watch {run} {out}",
    )


def _ending(summary: dict[str, Any]) -> str:
    why = _STOPS.get(summary.get("stopped_by") or "steps")
    if summary.get("by_return") and summary["stopped_by"] == "learned":
        why = "the return had stopped rising"
    elif summary.get("stopped_by") == "plateau" and _is_unranked(summary):
        why = "that is its budget where it cannot measure progress"
    elif summary.get("verdict") == "below" and summary["stopped_by"] in ("learned", "plateau"):
        why = "the run could see no more progress"
    text = f"Stopped after {summary['steps']:,} steps and {summary['seconds']:.0f} s: {why}."
    if not (summary["steps"] or _only_clones(summary)):
        text = f"Stopped after cloning, in {summary['seconds']:.0f} s: {why}."
    elif _only_clones(summary):
        text = f"Cloned {summary['steps']:,} rows in {summary['seconds']:.0f} s"
        text += f": {why}." if summary.get("stopped_by") == "minutes" else "."
    elif summary.get("policy_steps") not in (None, summary["steps"]):
        text += f" The policy of step {summary['policy_steps']:,} played best, and is kept."
    if "sampled" in summary:
        text += " It samples its actions." if summary["sampled"] else " It plays greedily."
    return text
