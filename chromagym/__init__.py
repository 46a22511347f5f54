"""Test and train robot vision under changing light."""
