"""POMDPs: the model, its file format and the solvers."""
