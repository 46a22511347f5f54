"""What a solver returns."""

import dataclasses
from typing import Protocol


class Controller(Protocol):
    """One run of a policy from the start belief. Call `action` and `observe` in turn."""

    def action(self) -> int:
        """The index of the action to take now. Asking twice gives the same one."""

    def observe(self, observation: int) -> None:
        """Take in the index of the observation that followed the action."""


class Policy(Protocol):
    def controller(self) -> Controller: ...


@dataclasses.dataclass(frozen=True)
class Solution:
    """Bounds on the best expected return from the start belief. The policy earns `lower` or more."""

    lower: float
    upper: float
    policy: Policy

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    def controller(self) -> Controller:
        return self.policy.controller()
