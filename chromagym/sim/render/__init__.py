"""From a scene to a frame: visibility, then light, then the sensor."""
