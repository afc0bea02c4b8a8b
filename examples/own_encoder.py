"""Bring a network of your own. It is written once, and both trains and exports.

Run `python own_encoder.py`, or give `gail train` the flag `--encoder own_encoder.py:gated`.
"""

from GAIL import evaluate, export, record, train


def gated(net, x):
    """Return features for a batch of standardised observations: x, and two gated layers."""
    hidden = net.dense(x, 32)
    for _ in range(2):
        hidden = hidden + net.tanh(net.dense(hidden, 32)) * net.sigmoid(net.dense(hidden, 32))
    return net.join([x, hidden])


if __name__ == "__main__":
    demos = record("CartPole-v1", "scripted", episodes=3)
    run = train(demos=demos, encoder=gated, steps=10_000)
    model = export(run, "gated.onnx")
    print(f"Mean return: {evaluate(model, 'CartPole-v1').mean_return:.0f}")
