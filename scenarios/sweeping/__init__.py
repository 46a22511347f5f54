"""`chromagym sweep`: a grid of episodes, played by workers and stored as they finish."""
