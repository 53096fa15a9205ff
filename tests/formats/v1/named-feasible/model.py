vectorized = True


def reward(share, shift, rate, layers, solver):
    return share - shift**2 - (rate - 0.5) ** 2 - (layers - 6) ** 2 / 8 + (solver == "rk4")


def feasible(share, layers):
    return share * layers < 3
