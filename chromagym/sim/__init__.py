"""The simulator: physics, gait, light, renderer and sensor."""
