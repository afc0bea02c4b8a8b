"""Fill a GAILMem from a loop of your own, train on it, and act with the policy."""

import gymnasium

from GAIL import GAILMem, load_policy, train

env, memory = gymnasium.make("CartPole-v1"), GAILMem()
for seed in range(3):
    state, done = env.reset(seed=seed)[0], False
    while not done:
        action = int(0.1 * state[1] + 3 * state[2] + state[3] > 0)
        following, reward, terminated, truncated, _ = env.step(action)
        done = terminated or truncated
        memory.saveMems(state, None, action, reward, done)
        state = following
print("Saved", memory.saveMemtoFile("demos/own-loop"))

policy = load_policy(train(env="CartPole-v1", demos=memory, steps=10_000))
state, total, done = env.reset(seed=99)[0], 0.0, False
policy.reset()
while not done:
    state, reward, terminated, truncated, _ = env.step(policy.act(state))
    total, done = total + reward, terminated or truncated
print("Return:", total)
