"""A stable-baselines3 policy for the tabletop: one small network, shared by all regions."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from chromagym.agents.learned.slot_reading import (
    EVIDENCE_SIZE,
    GAIN,
    OUTLINE_SIZE,
    SUMMARY_SIZE,
    Regions,
    SlotReader,
)
from chromagym.vision.operators import OPERATORS
from chromagym.world.questions import ANSWERS, FORMS

_FORBIDDEN = -1e8
"""A logit whose probability is exactly 0. Minus infinity would put NaN in the gradients."""
_RELUCTANCE = 2.0
"""Marks and answers cannot be undone. They start this far below looks, so early episodes hold evidence."""
_LEAST_BOREDOM = 0.2
"""Each use of a tool on a region lowers its logit there by this, and by a learned amount more."""
_PATIENCE = 40
"""The answers' logits rise by the square of the table's looks and failed splits, in units of this."""


class SlotNetwork(nn.Module):
    """Logits and a value. The output weights start at zero, so it is not told what to look at or to mark."""

    def __init__(self, reader: SlotReader, width: int) -> None:
        super().__init__()
        self.reader = reader
        self.region = nn.Sequential(_hidden(reader.size, width), _hidden(width, width))
        self.table = _hidden(2 * width + len(FORMS), width)
        self.region_head, self.table_head = _output(width, reader.tools + 2), _output(width, 3)
        self.summary_head = _output(SUMMARY_SIZE, 3, bias=False)
        self.look_head, self.split_head = _output(EVIDENCE_SIZE, 1), _output(OUTLINE_SIZE, 1)
        self.tool_head = _output(reader.operators, reader.tools)
        self.trust, self.boredom = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(reader.tools))

    def forward(self, observations: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        regions: Regions = self.reader(observations)
        form, is_allowed = observations["question"][:, : len(FORMS)], observations["action_mask"] > 0
        hidden, tables = self.region(regions.features), len(form)
        pooled = [_largest(hidden, regions, tables), _total(hidden, regions, tables) / 4, form]
        stop, yes, value = self.table_head(self.table(torch.cat(pooled, 1))).split(1, 1)
        rows, match = self._region_logits(regions, hidden)
        slots = rows.new_zeros(tables, self.reader.slots, rows.shape[1])
        slots[regions.table, regions.slot] = rows
        scores = self._answer_scores(regions, match, yes)
        answers = scores.masked_fill(~is_allowed[:, -len(ANSWERS) :], _FORBIDDEN).log_softmax(1)
        # This and boredom alone grow without bound, so even the greedy policy comes to an answer.
        impatience = (_total(regions.tries.sum(1, keepdim=True), regions, tables) / _PATIENCE) ** 2
        logits = torch.cat([slots.flatten(1), answers + stop + impatience - _RELUCTANCE], 1)
        return logits.masked_fill(~is_allowed, _FORBIDDEN), value

    def _region_logits(self, regions: Regions, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Of each tool and the mark; and the match, a score that marks and all forms of answer share."""
        tools, mark, match = self.region_head(hidden).split([self.reader.tools, 1, 1], 1)
        fit, look, split = self.summary_head(regions.summary - 0.5).split(1, 1)
        looks = look + self.look_head(regions.evidence)[..., 0]
        splits = (split + self.split_head(regions.outline)).expand(-1, tools.shape[1] - looks.shape[1])
        boredom = _LEAST_BOREDOM + (GAIN * self.boredom).exp()
        direct = torch.cat([looks, splits], 1) + self.tool_head(regions.evidence[..., -2])
        tools = tools + GAIN * direct - boredom * regions.tries
        match = match + GAIN * fit
        return torch.cat([tools, mark + match - _RELUCTANCE], 1), match

    def _answer_scores(self, regions: Regions, match: Tensor, yes: Tensor) -> Tensor:
        """A label scores by the votes of the regions that match best, and "yes" by the best match."""
        tables = len(yes)
        best = _largest(match, regions, tables)
        weight = (match - best[regions.table]).exp()
        votes = _total(weight * regions.votes, regions, tables) / _total(weight, regions, tables).clamp(min=1)
        is_yes = torch.arange(len(ANSWERS), device=yes.device) == ANSWERS.index("yes")
        return 4 * GAIN * self.trust * votes + (yes + best) * is_yes


class SlotPolicy(ActorCriticPolicy):
    """For plain PPO or A2C on `TabletopQuery-v0`. It takes no action that `action_mask` rules out.

    `operators` are the env's, by name and in its order, and `width` is that of the hidden layers.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        operators: Sequence[str] = tuple(OPERATORS),
        **keywords: Any,
    ) -> None:
        self._width, self.operators = width, list(operators)
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def forward(self, obs: PyTorchObs, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._judge(obs)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: PyTorchObs, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._judge(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: PyTorchObs) -> Distribution:
        return self._judge(obs)[0]

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self._judge(obs)[1]

    def _judge(self, observations: PyTorchObs) -> tuple[Distribution, Tensor]:
        assert isinstance(observations, dict)
        logits, values = self.network(observations)
        return self.action_dist.proba_distribution(logits), values

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = SlotNetwork(SlotReader(self.observation_space, self.operators), self._width)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"width": self._width, "operators": self.operators}


def _hidden(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Linear(inputs, outputs)
    ActorCriticPolicy.init_weights(layer, gain=2**0.5)
    return nn.Sequential(layer, nn.ReLU())


def _output(inputs: int, outputs: int, bias: bool = True) -> nn.Module:
    layer = nn.Linear(inputs, outputs, bias)
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer


def _largest(rows: Tensor, regions: Regions, tables: int) -> Tensor:
    """Over each table's regions, or 0 if it has none."""
    index = regions.table[:, None].expand_as(rows)
    return rows.new_zeros(tables, rows.shape[1]).scatter_reduce(0, index, rows, "amax", include_self=False)


def _total(rows: Tensor, regions: Regions, tables: int) -> Tensor:
    return rows.new_zeros(tables, rows.shape[1]).index_add(0, regions.table, rows)
