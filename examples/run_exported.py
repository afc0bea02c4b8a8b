"""Play with an exported file and ONNX Runtime alone: python run_exported.py FILE.onnx ENV.

The env's observation must be one vector.
"""

import sys

import gymnasium
import numpy as np
import onnxruntime

session, env = onnxruntime.InferenceSession(sys.argv[1]), gymnasium.make(sys.argv[2])
state, total, done = env.reset(seed=0)[0], 0.0, False
memory = {i.name: np.zeros((1, i.shape[1]), np.float32) for i in session.get_inputs()[1:]}
while not done:
    actions, *carried = session.run(None, {"states": state[None].astype(np.float32), **memory})
    memory = dict(zip(memory, carried, strict=True))
    action = actions[0].astype(env.action_space.dtype).reshape(env.action_space.shape)
    state, reward, terminated, truncated, _ = env.step(action)
    total, done = total + reward, terminated or truncated
print("Return:", total)
