import gzip
import itertools
import random
import struct

import numpy as np
import pytest
from harness import ROOT

JOB = """
[system]
name = "sgd-mlp"
data = "data"
hidden = 6
learning_rate = 0.05
[dsml]
tuner = "off"
mutants = 3
mu = 20
tau = 24
[stop]
generations = 10
"""
IDX = ['system.labels="labels"']
IDX_TYPES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}
RANDOM = np.random.default_rng(1)
CLASSES = np.repeat([0, 1, 2], 40)
POINTS = (RANDOM.normal(size=(120, 3)) * 4 + 30 * np.eye(3)[CLASSES]).round()
WORDS = np.array(["ash", "elm", "oak"])[CLASSES]


def idx(values, kind="u1"):
    header = struct.pack(f">HBB{values.ndim}I", 0, IDX_TYPES[kind], values.ndim, *values.shape)
    return header + values.astype(f">{kind}").tobytes()


def csv(header, *columns, separator=","):
    rows = [header.split(), *zip(*columns, strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows if row)


TREES = csv("a b c tree", *POINTS.T, WORDS)
PIXELS, LABELS = idx(POINTS + 50), idx(CLASSES)


@pytest.fixture
def with_files(new_run, tmp_path):
    def make(**files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return new_run(JOB)

    return make


def layers_of(run):
    names = sorted(name for name in run.bits() if name.startswith("state/layer_"))
    return [run[name].astype(float) for name in names]


def outputs(run, layers, points):
    values = (points - run["state/input_mean"]) * run["state/input_scale"]
    for layer in layers:
        sums = values @ layer[:-1] + layer[-1]
        values = np.maximum(sums, 0.1 * sums)
    return sums


def cross_entropy(logits, classes):
    return np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(len(classes)), classes])


def test_the_saved_network_gives_the_reported_figures(with_files):
    fresh = POINTS + RANDOM.normal(size=POINTS.shape) * 10
    run = with_files(data=TREES, test=csv("TREE c b a", WORDS, *fresh.T[::-1]))
    run.train('system.test_data="test"', 'system.target="tree"', "system.layers=2")
    logits, metrics = outputs(run, layers_of(run), fresh), run.summary["metrics"]
    assert metrics["holdout_accuracy"] == 1
    assert metrics["test_loss"] == pytest.approx(cross_entropy(logits, CLASSES), rel=1e-4)
    assert metrics["test_accuracy"] == np.mean(logits.argmax(1) == CLASSES)


@pytest.mark.parametrize("clip", [0, 0.01])
def test_a_step_descends_the_gradient(with_files, clip):
    """Of two rows one is held out, so every batch is the other, which the mean gives away."""
    points = np.array([[1.0, 2, 3], [-4, 0, 7]])
    run = with_files(data=csv("", *points.T, [0, 1]))
    settings = ['dsml.selection="none"', "dsml.mu=1", "system.drift=0", "system.layers=2"]
    settings += ["system.weight_decay=0.1", "system.momentum=0.7", f"system.clip={clip}"]
    run.train(*settings, "stop.generations=3")
    layers, velocity = layers_of(run), run["state/velocity"]
    trained = [int(run["state/input_mean"][0] != 1)]
    gradient = []
    for layer in layers:
        for place in np.ndindex(layer.shape):
            losses = []
            for shift in (1e-8, -2e-8):
                layer[place] += shift
                losses.append(cross_entropy(outputs(run, layers, points[trained]), trained))
            layer[place] += 1e-8
            gradient.append((losses[0] - losses[1]) / 2e-8)
    gradient = np.array(gradient) * (clip / np.linalg.norm(gradient) if clip else 1)
    weights = np.concatenate(layers, axis=None)
    velocity = 0.7 * velocity + gradient + 0.1 * weights
    run.train(*settings, "stop.generations=4")
    assert run["state/velocity"] == pytest.approx(velocity, abs=1e-6)
    after = np.concatenate(layers_of(run), axis=None)
    assert after == pytest.approx(weights - 0.05 * velocity, abs=1e-6)


def test_linear_regression_finds_the_line(with_files):
    prices = 1000 + POINTS @ [2, -3, 0.5]
    run = with_files(data=csv("name price a b c", WORDS, prices, *POINTS.T))
    settings = ['system.target="price"', 'system.ignore="name"', 'system.task="regression"']
    run.train(*settings, "system.layers=0", "system.weight_decay=0", "stop.generations=60")
    mean, scale = run["state/target_scaling"]
    assert outputs(run, layers_of(run), POINTS)[:, 0] / scale + mean == pytest.approx(prices, 1e-4)
    assert run.summary["metrics"]["holdout_rmse"] < 0.05
    assert run["state/weight_decay"] == 0


def test_held_out_rows_are_not_trained_on(with_files):
    """Random labels can be learned by heart, but only where they are seen."""
    noise = np.random.default_rng(2)
    table = csv("", *noise.normal(size=(30, 200)), noise.integers(2, size=200))
    run = with_files(data=table, test=table)
    settings = ['dsml.selection="none"', "system.drift=0", "system.hidden=32", "system.holdout=0.5"]
    run.train(*settings, 'system.test_data="test"', "stop.generations=100")
    metrics = run.summary["metrics"]
    assert metrics["holdout_accuracy"] < 0.65
    assert 2 * metrics["test_accuracy"] - metrics["holdout_accuracy"] == pytest.approx(1)


def test_the_form_of_the_data_and_the_test_set_change_no_bit(with_files):
    untidy = csv("a b c tree", *POINTS.T, [*np.char.upper(WORDS[:9]), *WORDS[9:]], separator=";")
    untidy = "\ufeffTrees of the wood\n\n" + untidy.replace(".", ",") + ";;;\n"
    thousandths = TREES.replace(".0", ".000")
    with_serials = thousandths.replace("\n", ",1.234.567\n").replace("1.234.567", "serial", 1)
    forms = [
        ({"data": TREES}, []),
        ({"data": thousandths.replace(",", ";")}, ['system.decimal_mark="point"']),
        ({"data": with_serials}, ['system.ignore="serial"', 'system.target="tree"']),
        ({"data": untidy.replace("\n", "\r\n")}, []),
        ({"data": csv("", *POINTS.T, 10 * CLASSES - 5)}, []),
        ({"data": csv("", *POINTS.T, WORDS)}, []),
        ({"data": "," + csv("a b c tree", range(120), *POINTS.T, WORDS)}, []),
        ({"data": TREES + "1,2,3,yew\n"}, ["system.max_rows=120"]),
        ({"data": TREES, "test": "a,b,c,tree\n1e6,0,0,oak\n"}, ['system.test_data="test"']),
        *[
            ({"data": pack(idx(POINTS, kind)), "labels": idx(CLASSES, kind)}, IDX)
            for kind, pack in zip(list(IDX_TYPES)[1:], itertools.cycle([gzip.compress, bytes]))
        ],
    ]
    bits = []
    for files, settings in forms:
        run = with_files(**files)
        run.train(*settings)
        bits.append(run.bits())
    assert [one == bits[0] for one in bits] == [True] * len(forms)


@pytest.mark.parametrize(
    ("files", "settings", "words"),
    [
        ({"data": TREES + "1,,3,oak\n"}, [], 'data:122: column "b": the value is missing'),
        ({"data": TREES + "1,2,3,\n"}, [], 'data:122: column "tree": the value is missing'),
        ({"data": TREES + "1,2,1e39,oak\n"}, [], 'data:122: column "c": 1e+39 is too large'),
        ({"data": TREES}, ['system.target="a"'], '"ash" is not a number (if it is no feature'),
        ({"data": TREES + "1,2,3,oak.\n"}, [], 'no other row has the class "oak."'),
        ({"data": TREES}, ['system.target="bush"'], "bush"),
        ({"data": TREES}, ["system.max_rows=30"], "from 2 to 10000 classes, and finds 1"),
        ({"data": TREES}, ['system.test_data="data"'], "the same file"),
        ({"data": TREES}, ["system.hidden=100000", "system.layers=3"], "lower system.hidden"),
        ({"data": "a,b\n1,0.5\n2,1\n"}, [], '"regression"'),
        ({"data": "a;b\n1.234;0\n2;1\n"}, [], "set system.decimal_mark"),
        ({"data": "a,b\n"}, [], "no examples"),
        ({"data": TREES, "test": "a,b,c,tree\n1,2,3,yew"}, ['system.test_data="test"'], "test:2"),
        ({"data": gzip.compress(PIXELS)}, [], "system.labels"),
        ({"data": TREES, "labels": LABELS}, IDX, "not an IDX file"),
        ({"data": LABELS, "labels": PIXELS}, IDX, "no file of labels"),
        ({"data": PIXELS, "labels": idx(CLASSES[1:])}, IDX, "119 labels"),
        ({"data": PIXELS[:-1], "labels": LABELS}, IDX, "cut short"),
        ({"data": gzip.compress(PIXELS)[:-3], "labels": LABELS}, IDX, "cut short"),
        ({"data": PIXELS + b"0", "labels": LABELS}, IDX, "longer than its header"),
        ({"data": PIXELS[:4] + b"\xff" + PIXELS[5:], "labels": LABELS}, IDX, "promises"),
        ({"data": idx(POINTS + np.nan, "f4"), "labels": LABELS}, IDX, "example 1 holds"),
    ],
    ids=itertools.count(),
)
def test_bad_data_gets_one_message(with_files, files, settings, words):
    message = with_files(**files).train(*settings, status=2).stderr
    assert words in message
    assert len(message.splitlines()) == 1


def test_mangled_idx_is_read_or_refused(with_files):
    chance, statuses = random.Random(1), []
    for _ in range(150):
        kind = chance.choice(list(IDX_TYPES))
        files = {"data": idx(POINTS.reshape(120, 3, 1) + 50, kind), "labels": idx(CLASSES, kind)}
        name, packing = chance.choice(list(files)), chance.choice(["none", "before", "after"])
        whole = gzip.compress(files[name], mtime=0) if packing == "before" else files[name]
        content = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(chance.choice([16, len(content)]))
            byte = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
            content[at : at + chance.choice([0, 1, 1, 1, 4])] = [byte] * chance.choice([0, 1, 1, 1])
        files[name] = gzip.compress(content) if packing == "after" else bytes(content)
        done = with_files(**files).train(*IDX, "--dry-run", status=None)
        assert done.returncode in (0, 2), done.stderr
        assert len(done.stderr.splitlines()) == done.returncode // 2
        statuses.append(done.returncode)
    assert 0 < statuses.count(0) < 100


@pytest.mark.parametrize("rate", ["1e-5", "3"])
def test_selection_mends_the_learning_rate_on_fashion_mnist(new_run, rate):
    small = [f"system.learning_rate={rate}", "system.max_rows=10000", "system.hidden=16"]
    small += ["system.batch=32", "system.score_batch=256", "stop.generations=70"]
    selected, control = (new_run(ROOT / "jobs" / "fashion-mnist.toml") for _ in range(2))
    selected.train(*small)
    control.train(*small, 'dsml.selection="none"')
    accuracies = [run.summary["metrics"]["test_accuracy"] for run in (selected, control)]
    assert accuracies[0] > 0.8 > 0.7 > accuracies[1]
    assert 1e-4 < selected["state/learning_rate"] < 0.3
