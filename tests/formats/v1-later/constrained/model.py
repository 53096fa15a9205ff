import itertools
import os
import signal

calls = itertools.count(1)


def count(*point):
    if str(next(calls)) == os.environ.get("KILL_AT"):
        os.kill(int(os.environ["TRAINER"]), signal.SIGKILL)
    with open("calls", "a") as file:
        print(*point, file=file)


def reward(x):
    count(*x)
    return {"reward": x[0] + x[1], "size": x @ x, "first": x[0]}
