"""`chromagym regress`: the CI gate."""
