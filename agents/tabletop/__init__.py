"""The agents that answer questions about the table."""
