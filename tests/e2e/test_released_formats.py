"""What was built or stored with a release still works. tests/formats/pin.py stores runs and what
the release made of them next. No file in a version's folder ever changes."""

import csv
import json
import pickle
import shutil

import h5py
import numpy as np
import pytest
from formats.pin import copy_and_compile, datasets, exported, members, outcome, results
from harness import DSML, PLUGINS, ROOT, Run, execute

import dsml

FORMATS = ROOT / "tests" / "formats"
cases = pytest.mark.parametrize(
    "case",
    sorted(job.parent for job in FORMATS.glob("*/*/job.toml")),
    ids=lambda case: f"{case.parent.name}-{case.name}",
)
# Worked out anew at each save, for readers, so another CPU may round them otherwise.
DERIVED = {"cns/mean", "cns/covariance", "cns/variance"}
RANKS = {"auto-mid-generation": 3, "replicator": 2, "repeated-points": 2, "sweep": 2}


@pytest.mark.parametrize("headers", sorted(FORMATS.glob("*/include")), ids=lambda p: p.parent.name)
def test_a_plug_in_built_against_a_released_header(new_run, tmp_path, headers):
    source = ROOT / "tests" / "plugins" / "probe.c"
    flags = ["-shared", "-fPIC", "-ffp-contract=off", f"-I{headers}"]
    execute("cc", *flags, source, "-o", tmp_path / "probe.so", "-lm")
    job = '[system]\nlibrary = "{}/probe.so"\nfloats = 3\n[dsml]\n[stop]\ngenerations = 30'
    old, new = new_run(job.format(tmp_path)), new_run(job.format(PLUGINS))
    old.train(ranks=2)
    new.train()
    assert old.bits() == new.bits()


def assert_matches(found, expected, where):
    """Later releases may add entries. Reals may differ by rounding, since OpenBLAS and libm choose
    their kernels by the CPU."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where}: no {key}"
            assert_matches(found[key], value, f"{where}: {key}")
        return
    found, expected = np.asarray(found), np.asarray(expected)
    # JSON keeps no shape for an empty array.
    assert found.shape == expected.shape or found.size == expected.size == 0, where
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=where)
    else:
        np.testing.assert_array_equal(found, expected, err_msg=where)


def record_of(case):
    return json.loads((case / "next.json").read_text())


@cases
def test_a_stored_run_is_read_and_exported(case):
    loaded, stored = dsml.load(case), record_of(case)["stored"]
    read = list(loaded) if isinstance(loaded, dsml.Sweep) else [loaded]
    assert sorted(run.path for run in read) == sorted(case / name for name in stored)
    for run in read:
        name = str(run.path.relative_to(case))
        member = Run(case / "job.toml", run.path)
        kept = datasets(member)
        assert_matches(run.arrays, kept, name)
        assert np.array_equal(run.history["cost"], kept["history/cost"])
        assert {f"state/{field}" for field in run.state} == {
            path for path in kept if path.startswith("state/")
        }
        assert exported(member) == stored[name]["export"]


@cases
def test_a_stored_run_resumes_whole(tmp_path, case):
    run, record = copy_and_compile(case, tmp_path / "run"), record_of(case)
    before = {name: (member.bits(), datasets(member)) for name, member in members(run).items()}
    # With nothing to do the trainer writes no checkpoint, unless it had only the spare one to read.
    for member in members(run).values():
        member.checkpoint.rename(member.folder / "checkpoint.previous.h5")
        (member.folder / "summary.json").unlink(missing_ok=True)
    run.train(f"stop.generations={record['budgets'][0]}")
    after = members(run)
    for name, (bits, values) in before.items():
        now = after[name].bits()
        assert {path for path in bits if now.get(path) != bits[path]} <= DERIVED
        assert_matches(datasets(after[name]), values, name)
        assert_matches(results(after[name]), record["stored"][name], name)


@cases
def test_a_stored_run_goes_on_as_it_did_in_its_release(tmp_path, case):
    run, record = copy_and_compile(case, tmp_path / "run"), record_of(case)
    _, halfway, end = record["budgets"]
    run.train(f"stop.generations={halfway}", "run.share=always", ranks=RANKS.get(case.name))
    run.train(f"stop.generations={end}")
    assert_matches(outcome(run), record["next"], case.name)


@pytest.mark.parametrize("case", sorted(FORMATS.glob("journal-*")), ids=lambda case: case.name)
def test_a_stored_journal_is_read_and_spares_its_evaluations(tmp_path, case):
    stored = (case / "evaluations.csv").read_text()
    assert execute(DSML, "export", case, "--evaluations").stdout == stored
    rows = list(csv.DictReader(stored.splitlines()))
    assert list(dsml.load(case).evaluations["twice"]) == [float(row["twice"]) for row in rows]
    folder = shutil.copytree(case, tmp_path / "run")
    run = Run(folder / "job.toml", folder)
    run.train()
    new = (folder / "calls").read_text().splitlines()
    # Three of the generation's eight were left, and one score confirms the answer.
    assert len(new) == 3 + 1
    assert not {f"{row['n']} {row['shape']}" for row in rows} & set(new[:3])
    assert execute(DSML, "export", folder, "--evaluations").stdout.startswith(stored)


@pytest.mark.parametrize("case", sorted(FORMATS.glob("states-*")), ids=lambda case: case.name)
def test_stored_opaque_states_come_alive_and_go_on(tmp_path, case):
    record, folder = record_of(case), shutil.copytree(case, tmp_path / "run")
    assert dsml.load(folder).model(python=folder / "model.py").loss() == record["stored"]
    run = Run(folder / "job.toml", folder)
    run.train(ranks=2)
    assert_matches(run.summary, record["next"], case.name)


@pytest.mark.parametrize(
    "name, answer", [("fit", [1, 1]), ("constrained", [0.786415, 0.617698]), ("posterior", None)]
)
def test_stored_searches_open_whole_and_go_on_to_their_answers(tmp_path, name, answer):
    """A descent's differences magnify rounding, so another CPU's next steps cannot be pinned."""
    folder = shutil.copytree(FORMATS / "searches-1", tmp_path / "run")
    run = Run(folder / f"{name}.toml", folder / name)
    before = datasets(run)
    run.checkpoint.rename(run.folder / "checkpoint.previous.h5")
    run.train()
    assert_matches(datasets(run), before, name)
    run.train("stop.cost=20000")
    if answer:
        assert run["state/x"] == pytest.approx(answer, abs=1e-4)
    else:
        assert run.summary["stop_reason"] == "converged"
        assert np.array_equal(run["posterior/draws/points"][:270], before["posterior/draws/points"])


def test_a_pickled_search_goes_on():
    search = pickle.loads((FORMATS / "searches-1" / "search.pickle").read_bytes())
    assert (search.result.nfev, len(search.ask())) == (5, 2)
    while len(points := search.ask()):
        search.tell(points, [abs(each["a"] - 2) + each["n"] for each in points])
    assert search.result.parameters == pytest.approx({"a": 2, "n": 1})


def test_a_later_format_is_refused_and_kept(new_run):
    run = new_run('[system]\nname = "walk"\n[dsml]\n[stop]\ngenerations = 1')
    run.train()
    with h5py.File(run.checkpoint, "r+") as file:
        file.attrs["format_version"] = 99
    before = run.checkpoint.read_bytes()
    assert "format version 99" in run.train(status=2).stderr
    assert run.checkpoint.read_bytes() == before
