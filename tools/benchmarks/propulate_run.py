"""One rank of Propulate, for cns_arrival.py. The least loss goes to the file `least`."""

import random
import sys
from pathlib import Path

import numpy as np
import propulate
from models.classics import Classic
from mpi4py import MPI

shape, dimension, seed, seconds, evaluations = sys.argv[1:]
model = Classic(int(dimension), shape, int(seed), float(seconds))
limits = {f"x{i}": (-4.0, 4.0) for i in range(int(dimension))}
world = MPI.COMM_WORLD
rng = random.Random(int(seed) + world.rank)
propagator = propulate.get_default_propagator(2 * world.size, limits, rng=rng)
search = propulate.Propulator(
    lambda point: model.loss(np.array([point[name] for name in limits])),
    propagator,
    rng,
    generations=int(evaluations),
)
search.propulate()
if world.rank == 0:
    Path("least").write_text(str(min(member.loss for member in search.population)))
