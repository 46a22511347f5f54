"""Gymnasium environments, one file a task."""
