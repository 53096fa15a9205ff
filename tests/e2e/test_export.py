"""Using an answer: dsml export, and a job that starts from another run."""

import csv
import json
import shutil

import numpy as np
import pytest
from harness import DSML, PLUGINS, execute

ALL_TYPES = f'[system]\nlibrary = "{PLUGINS}/all_types.so"\n[dsml]\n[stop]\ngenerations = 1\n'
WALK = '[system]\nname = "walk"\n[dsml]\ntuner = "off"\n[stop]\ngenerations = 30\n'
SPHERE = '[system]\nname = "sphere"\ndimension = 3\n[cns]\n[stop]\ngenerations = 40\n'
NAMED = """
[parameters.rate]
kind = "log"
lower = 0.5
upper = 9
[parameters.layers]
kind = "integer"
lower = 2
upper = 9
[parameters.shape]
choices = ["=a, b", "c"]
"""


def trained(run):
    run.train()
    return run


def export(run, *arguments, **options):
    return execute(DSML, "export", run.folder, *arguments, **options)


def starting_from(source):
    return f'[start]\nfrom = "{source.folder.name}"\n'


def test_every_type_and_shape_is_written_exactly(new_run, tmp_path):
    run = trained(new_run(ALL_TYPES))
    rows = dict(csv.reader(export(run).stdout.splitlines()))
    assert rows["name"] == "value"
    assert (rows["grid[1][0]"], rows["seed"], rows["flag"]) == ("-0.75", str(2**63 - 1), "200")
    assert float(rows["'=odd, name[1]"]) == 1 / 3
    export(run, "-o", tmp_path / "answer.JSON")
    assert json.loads((tmp_path / "answer.JSON").read_text()) == {
        "grid": run["state/grid"].tolist(),
        "seed": 2**63 - 1,
        "=odd, name": [None, 1 / 3],
        "flag": 200,
    }
    grid = np.loadtxt(export(run, "--field", "grid").stdout.splitlines(), delimiter=",")
    assert np.array_equal(grid, run["state/grid"])
    alone = execute(DSML, "export", run.checkpoint, "--field=flag", "--format=json")
    assert json.loads(alone.stdout) == 200


def test_named_parameters_go_by_name(new_run):
    run = trained(new_run(SPHERE + NAMED))
    rate = run["state/x"][0]
    answer = json.loads(export(run, "--format", "json").stdout)
    assert list(answer.items()) == [("rate", rate), ("layers", 2), ("shape", "=a, b")]
    assert isinstance(answer["layers"], int)
    rows = list(csv.reader(export(run).stdout.splitlines()))
    assert float(rows[1][1]) == rate
    assert rows[2:] == [["layers", "2"], ["shape", "'=a, b"]]


def test_bad_requests_are_refused_and_replace_nothing(new_run, tmp_path):
    run = trained(new_run(WALK))
    kept = tmp_path / "kept.csv"
    kept.write_text("kept")
    for arguments, message in [
        ([run.folder, "--field", "y", "-o", kept], 'no field "y"; it has x'),
        ([run.folder, "--format", "xml"], "csv or json"),
        ([run.folder, "-o", run.checkpoint], "could replace"),
        ([run.folder, "-o", tmp_path / "no/such.csv"], "cannot write"),
        ([tmp_path], "holds no checkpoint.h5"),
        ([tmp_path / "absent"], "no such run"),
        ([kept], "kept.csv"),
        ([], "one run"),
    ]:
        assert message in execute(DSML, "export", *arguments, status=2).stderr
    assert kept.read_text() == "kept"


def test_a_job_starts_where_another_ended(new_run):
    source = trained(new_run(WALK))
    second = trained(new_run(WALK + starting_from(source)))
    assert second["start/x"] == source["state/x"] > 10
    assert second["state/x"] == pytest.approx(2 * source["state/x"])  # the same seed, so steps


@pytest.mark.parametrize("names", ["", NAMED])
def test_cns_searches_around_the_borrowed_state(new_run, names):
    source = trained(new_run(SPHERE + names))
    second = new_run(SPHERE + names + starting_from(source))
    second.train("stop.generations=1", "parameters.rate.spread=1e-6" if names else "cns.sigma=1e-6")
    assert second["state/x"][0] == pytest.approx(source["state/x"][0], abs=1e-4)


@pytest.mark.parametrize("job", [WALK, SPHERE, SPHERE + "[sweep]\nseed = [3]\n"])
def test_resuming_does_not_depend_on_the_source(new_run, job):
    source = new_run(job.split("[sweep]")[0])
    source.train("stop.generations=3")
    whole, parts = (new_run(job + starting_from(source)) for _ in range(2))
    whole.train()
    parts.train("stop.generations=5")
    source.train()
    parts.train("stop.generations=10")
    shutil.rmtree(source.folder)
    parts.train(ranks=2)
    assert "there is no such run" in parts.train("--fresh", status=2).stderr
    if "sweep" in job:
        whole.folder, parts.folder = whole.folder / "seed=3", parts.folder / "seed=3"
    assert parts.bits() == whole.bits()


def test_fields_are_chosen_and_must_fit(new_run):
    source = trained(new_run(WALK.replace("walk", "ou")))
    only = trained(new_run(WALK.replace("walk", "ou") + starting_from(source) + 'fields = "z"'))
    assert (only["start/z"], only["start/y"]) == (source["state/z"], 0)
    named = trained(new_run(SPHERE + NAMED))
    for job, message in [
        (WALK + starting_from(source), 'toml:8: start.from cannot be used: it has no field "x"'),
        (WALK + starting_from(named), "[3], and this job's is"),
        (WALK + starting_from(source) + 'fields = "q"', "no field of walk"),
        (WALK + "[start]", "start.from"),
        (SPHERE + NAMED.replace("rate", "pace") + starting_from(named), "its parameters are rate"),
    ]:
        assert message in new_run(job).train(status=2).stderr
