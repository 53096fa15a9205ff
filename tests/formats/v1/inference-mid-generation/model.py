import os
import time

import numpy as np

vectorized = True
rows = 0


def loss(level, scale, reading):
    global rows
    rows += len(level)
    if rows > 26000 and "PIN_HANG" in os.environ:
        time.sleep(60)
    return 0.5 * ((reading - level) / scale) ** 2 + np.log(scale)
