"""POMDPs: the model, its file format and the solvers."""

from chromagym.pomdp.model import Model
from chromagym.pomdp.reading import read
from chromagym.pomdp.simulation import simulate
from chromagym.pomdp.solution import Controller, Solution
from chromagym.pomdp.solver import solve
from chromagym.pomdp.storage import load_solution, save_solution
from chromagym.pomdp.writing import write

__all__ = [
    "Controller",
    "Model",
    "Solution",
    "load_solution",
    "read",
    "save_solution",
    "simulate",
    "solve",
    "write",
]
