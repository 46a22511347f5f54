"""Policies that stable-baselines3 has trained. Only `names` can be imported without the `train` extra."""
