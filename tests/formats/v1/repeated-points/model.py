def loss(width, depth, solver):
    return (width - 2) ** 2 + depth / 4 + (solver == "euler") / 16


def report(width, depth):
    return {"size": width * (depth + 1)}
