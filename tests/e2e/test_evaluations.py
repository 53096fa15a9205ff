"""The record of evaluations as users get it: columns, outputs, costs and the best folder."""

import json
import shutil

import h5py
import numpy as np
import pandas
import pytest
from costly import KINDS, by_point, calls, costly_job, exported
from faults import finish, started
from harness import DSML, PLUGINS, execute, wait_until

import dsml

MIXED = """
[system]
python = "model.py"
[parameters]
rate = { kind = "log", lower = 1e-3, upper = 1 }
seconds = { kind = "integer", lower = 1, upper = 9 }
"a/b" = { choices = ["=1+1", "two, \\"three\\"", "größe"] }
[cns]
costly = false
[stop]
generations = 6
"""
MIXED_MODEL = """
def reward(rate, seconds, **more):
    found = {"reward": -abs(rate - 0.1) - seconds, "rate": 2 * rate, "train/loss": len(more["a/b"])}
    if seconds > 4:
        found["rare"] = seconds
    return found if seconds != 3 else float("nan")
"""


def loaded(run):
    return pandas.DataFrame(dsml.load(run.folder).evaluations)


def assert_same(first, second):
    pandas.testing.assert_frame_equal(first, second, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.threads
def test_a_row_for_each_call_on_any_rank_count(new_run, tmp_path, kind):
    alone, together = (new_run(costly_job(tmp_path, kind, 0.002)) for _ in range(2))
    keep = ["run.evaluations=true"] if kind == "plug-in" else []
    alone.train(*keep)
    table = exported(alone)
    assert list(table) == ["generation", "x[0]", "x[1]", "loss", "sum", "status", "seconds", "host"]
    points = [
        tuple(map(float, line.split()[1:])) for line in calls(alone).elements() if "score" in line
    ]
    assert sorted(zip(table["x[0]"], table["x[1]"], strict=True)) == sorted(points)
    assert np.allclose(table["loss"], table["x[0]"] ** 2 + table["x[1]"] ** 2, rtol=1e-14)
    assert table["sum"].equals(table["x[0]"] + table["x[1]"])
    assert list(table["generation"][:25]) == [1] * 9 + [2] * 8 + [3] * 8  # with the start
    assert set(table["status"]) == {"ok"}
    assert table["seconds"].min() >= 0.002
    assert set(table["host"]) == {execute("hostname").stdout.strip()}
    assert_same(loaded(alone), table)
    together.train(*keep, ranks=3)
    assert_same(by_point(exported(together)), by_point(table))


def test_names_types_and_gaps_are_the_same_in_every_reader(new_run, tmp_path):
    (tmp_path / "model.py").write_text(MIXED_MODEL)
    run = new_run(MIXED)
    run.train()
    table = loaded(run)
    assert list(table)[:8] == [
        "generation",
        "rate",
        "parameters.seconds",
        "a/b",
        "reward",
        "outputs.rate",
        "rare",
        "train/loss",
    ]
    failed = table["parameters.seconds"] == 3
    assert table["parameters.seconds"].dtype == np.int64
    assert failed.any() and list(table["status"] == "non_finite") == list(failed)
    assert table["outputs.rate"][~failed].equals(2 * table["rate"][~failed])
    assert list(table["rare"].notna()) == list(table["parameters.seconds"] > 4)

    from_csv = exported(run)
    assert set(from_csv["a/b"]) == {"'=1+1", 'two, "three"', "größe"}
    assert_same(from_csv.replace("'=1+1", "=1+1"), table)
    execute(DSML, "export", run.checkpoint, "--evaluations", "-o", tmp_path / "all.json")
    assert_same(pandas.DataFrame(json.loads((tmp_path / "all.json").read_text())), table)

    (stored,) = (run.folder / "evaluations").iterdir()
    assert '"non_finite"' in execute("h5dump", "-d", "status", stored).stdout
    with h5py.File(stored) as file:
        assert np.array_equal(file["rate"], table["rate"])
        assert [text.decode() for text in file["a%2Fb"]] == list(table["a/b"])


def test_the_journal_gives_the_rows_that_hdf5_will(new_run, tmp_path):
    stall = "\nimport time\ndef report(**all):\n    open('stalled', 'w')\n    time.sleep(100)\n"
    (tmp_path / "model.py").write_text(MIXED_MODEL + stall)
    run = new_run(MIXED)
    with started(run, "cns.rollouts=2", "cns.noisy=true", "summary.samples=3") as process:
        wait_until((tmp_path / "stalled").exists)
        (stored,) = (run.folder / "evaluations").iterdir()
        whole, journal = loaded(run), exported(run)
        stored.unlink()
        assert_same(loaded(run), whole)
        assert_same(exported(run), journal)
        process.terminate()
        finish(process, 75)
    assert len(whole) == len(journal) > run.summary["cost"]


def test_readers_see_a_growing_prefix_while_the_run_goes_on(new_run):
    run = new_run('[system]\nname = "sphere"\ndimension = 300\n[cns]\n[run]\nevaluations = true')
    seen = []
    with started(run, "checkpoint.every=50ms", "stop.cost=12000", "cns.family=full") as process:
        wait_until(run.checkpoint.exists)
        while process.poll() is None:
            seen.append(dsml.load(run.folder).evaluations["loss"])
        finish(process, 0)
    final = dsml.load(run.folder).evaluations["loss"]
    assert len(final) == run.summary["cost"] + 2
    assert all(np.array_equal(part, final[: len(part)]) for part in seen)
    assert [len(part) for part in seen] == sorted(len(part) for part in seen)
    assert max(file.stat().st_size for file in (run.folder / "evaluations").iterdir()) < 8e6
    assert sum(file.stat().st_size for file in (run.folder / "journal").iterdir()) < 1e4


def test_memory_does_not_grow_with_the_evaluations(new_run):
    peaks = []
    for cost in (1e5, 1e6):
        run = new_run('[system]\nname = "rastrigin"\ndimension = 3\n[cns]\nmax_samples = 64')
        words = run.command(f"stop.cost={cost}", "run.evaluations=true", "history.rows=100", "-q")
        peaks.append(int(execute("/usr/bin/time", "-f", "%M", *words).stderr.split()[-1]))
    assert len(dsml.load(run.folder).evaluations["loss"]) == run.summary["cost"] + 2
    assert peaks[1] < peaks[0] + 8000


def test_the_key_overrides_the_default(new_run, tmp_path):
    python, cheap = (
        new_run(costly_job(tmp_path, "python", 0)),
        new_run(costly_job(tmp_path, "plug-in", 0)),
    )
    python.train("run.evaluations=false")
    cheap.train()
    for run in python, cheap:
        assert (
            "run.evaluations = true"
            in execute(DSML, "export", run.folder, "--evaluations", status=2).stderr
        )
        assert dsml.load(run.folder).evaluations == {}
    walk = new_run('[system]\nname = "walk"\n[dsml]\ntuner = "off"\nmutants = 5\nmu = 1\ntau = 4')
    walk.train("run.evaluations=true", "stop.generations=3")
    table = exported(walk)
    assert list(table) == ["generation", "reward", "status", "seconds", "host"]
    assert (table["generation"] == 1).sum() == 5 * 2


def test_a_damaged_file_of_evaluations_is_named_and_ends_no_run(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "python", 0))
    run.train()
    (stored,) = (run.folder / "evaluations").iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert (
        f"{stored} is damaged"
        in execute(DSML, "export", run.folder, "--evaluations", status=1).stderr
    )
    with pytest.raises(dsml.RunError):
        loaded(run)
    assert f"{stored}-1.damaged" in run.train("stop.generations=4").stderr
    assert (exported(run)["generation"] == 4).sum() >= 8


PRICED = {
    "python": "def loss(x):\n    return {'loss': x @ x, 'cost': 0.1 * (1 + abs(x[0]))}",
    "vectorized": "vectorized = True\n"
    "def loss(x):\n    return {'loss': (x * x).sum(1), 'cost': 0.1 * (1 + abs(x[:, 0]))}",
    "command": """command = ["awk", "-v", "x={x[0]}", "-v", "y={x[1]}", '''BEGIN {
        printf "Cost: %.17g\\n%.17g\\n", 0.1 * (1 + sqrt(x * x)), x * x + y * y }''']
        dimension = 2\noutputs = ["Cost:"]""",
    "plug-in": f'library = "{PLUGINS}/costly.so"\nprice = 0.1',
    "lanes": f'library = "{PLUGINS}/costly.so"\nprice = 0.1\nlanes = 16',
}


@pytest.mark.parametrize("kind", PRICED)
def test_a_reported_cost_replaces_1_in_the_budget(new_run, tmp_path, kind):
    (tmp_path / "model.py").write_text(PRICED[kind])
    system = 'python = "model.py"\ndimension = 2' if "def " in PRICED[kind] else PRICED[kind]
    job = f"[system]\n{system}\n[cns]\ndescent = false\n[stop]\ncost = 5.5\n"
    job += '[run]\nevaluations = true\nshare = "always"'
    run, pieced = new_run(job), new_run(job)
    run.train()
    table, history = exported(run), run["history/cost"]
    assert np.allclose(table["cost"], 0.1 * (1 + table["x[0]"].abs()), rtol=1e-14)
    assert history[-2] < 5.5 <= history[-1] == run.summary["cost"]
    assert table["cost"][: run["progress/cost"]].sum() == pytest.approx(history[-1])
    pieced.train("stop.cost=2", "run.evaluations=false")
    pieced.train(ranks=3)
    assert pieced.bits() == run.bits()


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_rollout_has_the_mean_of_its_outputs_and_the_sum_of_its_costs(
    new_run, tmp_path, vectorized
):
    (tmp_path / "model.py").write_text(
        f"vectorized = {vectorized}\n"
        "def init():\n    return {'x': 0.0, 't': 0.0}\n"
        "def step(s, rng):\n    s.x += rng.normal()\n    s.t += 1\n"
        "def reward(s):\n    return {'reward': s.x, 't': s.t, 'cost': 0.25}\n"
    )
    system = '[system]\npython = "model.py"\n[stop]\ngenerations = 2\n'
    search = new_run(system + '[cns]\nfield = "x"\nsteps = 5\nsamples = 4\nmax_effort = 1')
    search.train()
    assert (set(exported(search)["t"]), set(exported(search)["cost"])) == ({3}, {1.25})
    assert search.summary["cost"] == (2 * 4 + 3) * (5 + 1.25)  # with the start and the final duel
    learner = new_run(system + '[dsml]\ntuner = "off"\nmutants = 3\nmu = 1\ntau = 4')
    learner.train()
    assert learner.summary["cost"] == 2 * 3 * (1 + 4 * 1.25)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("{'stress': 1.0}", "must have the key 'loss'; it has 'stress'"),
        ("{'loss': 1.0, 'note': 'fine'}", "for its output 'note', not 'fine'"),
        ("{'loss': 1.0, 'cost': -2}", "its output cost is -2"),
        ("{'loss': 1.0, 'cost': float('nan')}", "its output cost is nan"),
        ("{'loss': 1.0, **{f'o{i}': i for i in range(1001)}}", "limit of 1000 outputs"),
    ],
)
def test_a_bad_output_is_named(new_run, tmp_path, returned, message):
    (tmp_path / "model.py").write_text(f"def loss(x):\n    return {returned}")
    run = new_run('[system]\npython = "model.py"\ndimension = 2\n[cns]')
    assert message in run.train(status=1).stderr


def test_a_cost_for_only_some_lanes_is_refused(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "plug-in", 0, "lanes = 16\nskips_lanes = true\n[cns]"))
    run.train("stop.generations=2")
    assert "once for each lane" in run.train("--fresh", "system.price=1", status=1).stderr


def test_a_status_says_why_a_command_left_no_score(new_run):
    script = (
        "case $0 in a) echo 1;; b) exit 3;; c) kill -SEGV $$;; d) sleep 99;; e) echo nan;; esac"
    )
    run = new_run(
        f'[system]\ncommand = ["sh", "-c", "{script}", "{{k}}"]\ntime_limit = "4s"\nretries = 0\n'
        '[parameters]\nk = { choices = ["a", "b", "c", "d", "e", "f"] }\n[cns]'
    )
    run.train()
    for table in exported(run), loaded(run):
        assert dict(zip(table["k"], table["status"], strict=True)) == {
            "a": "ok",
            "b": "exit_3",
            "c": "signal_11",
            "d": "time_limit",
            "e": "non_finite",
            "f": "no_score",
        }


@pytest.mark.parametrize("ranks", [None, 4])
@pytest.mark.parametrize("score", ["($0 - 1)^2", "($0 > 0 ? 0 : 1)"], ids=["bowl", "ties"])
@pytest.mark.threads
def test_the_best_folder_is_the_answers(new_run, tmp_path, ranks, score):
    (tmp_path / "sim").write_text(
        f"#!/bin/sh\nmkdir out\necho $1 > out/k\nawk '{{ print {score} }}' out/k\n"
    )
    (tmp_path / "sim").chmod(0o755)
    run = new_run(
        '[system]\ncommand = ["./sim", "{k}"]\n'
        "[parameters]\nk = { lower = -5, upper = 5 }\n[cns]\nsamples = 8"
    )
    for generations in (1, 4):
        run.train(f"stop.generations={generations}", ranks=ranks)
        assert float((run.folder / "best/out/k").read_text()) == run.summary["parameters"]["k"]
        assert (
            json.loads((run.folder / "best/dsml-evaluation.json").read_text())["loss"]
            == run.summary["loss"]
        )
    assert {path.name for path in run.folder.glob(".*")} == {".lock"}


def test_a_list_that_has_lost_rows_says_so_everywhere(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "python", 0))
    run.train("checkpoint.every=0s")
    shutil.rmtree(run.folder / "evaluations")
    assert "is incomplete" in run.train("--quiet").stderr
    assert "is incomplete" in run.summary["warnings"][0]
    assert "is incomplete" in execute(DSML, "export", run.folder, "--evaluations").stderr
    with pytest.warns(UserWarning, match="is incomplete"):
        assert len(loaded(run)) < run.summary["cost"]
    shutil.rmtree(run.folder / "journal")
    assert "journal has lost files" in run.train().stderr


def test_an_export_of_names_like_formulas_starts_another_run(new_run, tmp_path):
    (tmp_path / "model.py").write_text("def loss(**p):\n    return p['=1+1'] + len(p['@k'])")
    job = """[system]\npython = "model.py"\n[cns]\n[stop]\ncost = 20\n[parameters]
        "=1+1" = { kind = "integer", lower = 0, upper = 2 }\n"@k" = { choices = ["=a", "'=a"] }"""
    first, second = new_run(job), new_run(job)
    first.train()
    execute(DSML, "export", first.folder, "--evaluations", "-o", tmp_path / "tried.csv")
    second.train("start.evaluations=tried.csv")
    assert second.summary["parameters"] == first.summary["parameters"] == {"=1+1": 0, "@k": "=a"}
    assert second.summary["cost"] < first.summary["cost"]


def test_a_job_whose_defaults_pass_the_limit_on_keys_is_resumed_and_exported(new_run):
    keys = "start = 1, spread = 1, lower = 0, upper = 9, step = 0.5"
    names = "".join(f"p{i} = {{ {keys} }}\n" for i in range(1450))
    run = new_run(f'[system]\nname = "sphere"\n[cns]\n[parameters]\n{names}')
    run.train("stop.generations=1")
    run.train("stop.generations=2")
    assert len(execute(DSML, "export", run.folder).stdout.splitlines()) == 1 + 1450


def test_a_job_that_could_not_be_read_back_is_refused_at_once(new_run, tmp_path):
    (tmp_path / "model.py").write_text("def loss(x):\n    return x @ x")
    run = new_run('[system]\npython = "model.py"\ndimension = 1\n[cns]\n[stop]\ncost = 5')
    assert "UTF-8" in run.train("cns.shaping=\udcff", status=2).stderr
    assert not run.checkpoint.exists()
