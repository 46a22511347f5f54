"""Playing an episode and measuring it."""
