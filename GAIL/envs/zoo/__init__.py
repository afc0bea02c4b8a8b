"""PettingZoo envs, parallel and turn-based."""
