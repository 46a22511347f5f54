"""The tabletop's training phase: the operators' outcomes and run times on objects of known kinds."""

from chromagym.scenarios.operator_training.outcomes import measure

__all__ = ["measure"]
