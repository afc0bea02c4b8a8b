"""An env of which there is one copy: the user's own object, or one whose copies would clash."""

from typing import Any

import gymnasium

from GAIL.envs.gym.group import GymEnv, GymGroup


class Borrowed(gymnasium.Wrapper[Any, Any, Any, Any]):
    """It stays the user's to close, unless it is `owned`."""

    max_steps: int | None = None
    owned = False
    _steps = 0

    def reset(self, **arguments: Any) -> Any:
        self._steps = 0
        return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        return observation, reward, terminated, truncated or self._steps == self.max_steps, info

    def close(self) -> None:
        if self.owned:
            self.env.close()


class BorrowedScene(GymGroup):
    """Training borrows it to evaluate, as it does any scene, and sets `max_steps` for that."""

    def __init__(
        self, env: GymEnv, ignore: tuple[str, ...], max_steps: int | None, owned: bool
    ) -> None:
        self._lent = Borrowed(env)
        self._lent.owned = owned
        self._lent.max_steps = max_steps
        super().__init__(lambda: self._lent, 1, ignore=ignore)

    @property
    def max_steps(self) -> int | None:
        return self._lent.max_steps

    @max_steps.setter
    def max_steps(self, steps: int | None) -> None:
        self._lent.max_steps = steps
