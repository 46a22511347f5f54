"""Scenario files, and the code that runs and reports them."""
