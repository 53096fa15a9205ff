import itertools
import os
import time

calls = itertools.count(1)


def loss(x):
    if next(calls) == 24 and "PIN_HANG" in os.environ:
        time.sleep(60)
    return sum(10 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)
