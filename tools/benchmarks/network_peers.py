"""The evolution strategy of Salimans and others (arXiv 1703.03864): mirrored normal samples,
centred ranks and Adam. All of a generation's samples get one minibatch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

TABLE = 8_000_000  # normals, of which a sample is a stretch, as in the paper


class Setting(NamedTuple):
    deviation: float
    rate: float
    samples: int


def adam_es(
    loss: Callable[[Any, Any], float],
    start: Any,
    budget: int,
    setting: Setting,
    seed: int,
    has_table: bool = True,
) -> Any:
    deviation, rate, samples = setting
    rng, x, size = np.random.default_rng(seed), start.copy(), start.size
    table = rng.standard_normal(min(TABLE, 100 * size) * has_table, np.float32)
    first, second = np.zeros_like(x), np.zeros_like(x)
    for age in range(1, budget // samples + 1):
        if has_table:
            noise = [
                table[at : at + size] for at in rng.integers(len(table) - size, size=samples // 2)
            ]
        else:
            noise = list(rng.standard_normal((samples // 2, size), np.float32))
        batch, losses = rng.integers(2**63), []
        for each in noise:
            step = np.float32(deviation) * each
            losses += [loss(point, np.random.default_rng(batch)) for point in (x + step, x - step)]
        ranks = np.argsort(np.argsort(losses)) / (samples - 1)
        slope = np.zeros_like(x)
        for each, weight in zip(noise, ranks[::2] - ranks[1::2], strict=True):
            slope += np.float32(weight) * each
        first += 0.1 * (slope - first)
        second += 0.001 * (slope * slope - second)
        x -= rate * first / (1 - 0.9**age) / (np.sqrt(second / (1 - 0.999**age)) + 1e-8)
    return x


def tune(judge: Callable[[Setting], float], best: Setting, most_moves: int) -> Setting:
    """Until no halving or doubling of one number is better; the deviation goes by threes."""
    for _ in range(most_moves):
        began = best
        for name, factor in (("rate", 2), ("samples", 2), ("deviation", 3)):
            for change in (1 / factor, factor):
                value = getattr(best, name) * change
                rounded: Any = max(round(value), 4) if name == "samples" else value
                other = best._replace(**{name: rounded})
                if judge(other) < judge(best):
                    best = other
                    break
        if best == began:
            break
    return best


def evosax_generations(size: int, samples: int) -> Callable[[], None]:
    """One generation of its Open_ES with Adam, compiled whole, on a loss that takes no time."""
    import jax
    import optax
    from evosax.algorithms import Open_ES

    start = jax.numpy.zeros(size)
    search = Open_ES(samples, start, optimizer=optax.adam(0.01))
    settings = search.default_params

    def generation(key: Any, state: Any) -> Any:
        key, asking, telling = jax.random.split(key, 3)
        points, state = search.ask(asking, state, settings)
        return key, search.tell(telling, points, points[:, 0], state, settings)[0]

    step, held = jax.jit(generation), [jax.random.key(0)]
    held.append(search.init(held[0], start, settings))

    def advance() -> None:
        held[:] = jax.block_until_ready(step(*held))

    advance()
    advance()
    return advance
