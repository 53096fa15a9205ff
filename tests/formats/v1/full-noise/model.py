vectorized = True


def loss(x, rng):
    return (x * (0.1 * x + rng.normal(size=x.shape))).sum(axis=1)
