import os
import signal

count = 0


def loss(n, shape):
    global count
    count += 1
    if str(count) == os.environ.get("KILL_AT"):
        os.kill(int(os.environ["TRAINER"]), signal.SIGKILL)
    with open("calls", "a") as calls:
        print(n, shape, file=calls)
    return {"loss": abs(n - 300) + len(shape), "twice": 2 * n}
