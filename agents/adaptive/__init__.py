"""The `adaptive` agent, which learns its colours once and follows the light in every frame."""
