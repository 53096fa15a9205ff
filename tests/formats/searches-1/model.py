def residuals(x):
    return {"residuals": [10 * (x[1] - x[0] ** 2), 1 - x[0], 0.5], "size": x @ x}
