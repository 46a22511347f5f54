"""Policies. They see observations and the briefing, never the simulator."""
