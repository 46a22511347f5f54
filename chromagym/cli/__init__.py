"""The `chromagym` command."""
