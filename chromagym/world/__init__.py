"""Plain data: what is where. The simulator and the agents both read it."""
