"""Learn ViZDoom's shooting range from pixels, and export the policy: python doom.py

It needs `pip install vizdoom`. The expert is a script, which is told where the monster stands.
The policy sees only the screen. To play it yourself:

    gail record --env doom.py:make --ignore gamevariables --expert human --out demos/doom
"""

import gymnasium
import vizdoom
import vizdoom.gymnasium_wrapper  # It registers the scenarios.

from GAIL import evaluate, export, record, train

SHOOT, RIGHT, LEFT = 1, 2, 3


def make(render_mode=None):
    return gymnasium.make(
        "VizdoomBasic-v1",
        frame_skip=4,
        screen_resolution=vizdoom.ScreenResolution.RES_160X120,
        objects_info_enabled=True,
        render_mode=render_mode,
    )


def script(observation, env):
    """Step sideways until the monster is straight ahead, and shoot."""
    places = {thing.name: thing.position_y for thing in env.unwrapped.state.objects}
    to_the_left = places.get("Cacodemon", 0) - places["DoomPlayer"]
    return SHOOT if abs(to_the_left) < 28 else LEFT if to_the_left > 0 else RIGHT


def main(episodes=500, steps=20_000, scored=100):
    """Return the exported policy's score, where random play has 0 and the script 1."""
    demos = record(make, script, episodes=episodes, out="demos/doom", ignore="gamevariables")
    run = train(env=make, demos=demos, steps=steps, envs=8)  # Each copy is a process of Doom's.
    players = "random", script, export(run, "doom.onnx")
    worst, best, ours = (
        evaluate(player, make, episodes=scored, ignore="gamevariables").mean_return
        for player in players
    )
    print(f"Mean return: random {worst:.1f}, the script {best:.1f}, doom.onnx {ours:.1f}")
    return (ours - worst) / (best - worst)


if __name__ == "__main__":
    print(f"Score: {main():.0%}")
