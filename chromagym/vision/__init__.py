"""Colour vision on plain arrays. Nothing here needs the simulator."""
