"""What was built or stored with a release still works. tests/formats/store.py stores the runs. No
file in a release's folder ever changes. A stored run need not go on along its old path."""

import csv
import json
import pickle
import re
import shutil
import signal

import h5py
import numpy as np
import pytest
from faults import bad_disk
from harness import BUILD, DSML, PLUGINS, ROOT, Run, execute

import dsml
from dsml.library import Handle

FORMATS = ROOT / "tests" / "formats"
CASES = {job.parent.name: job.parent for job in FORMATS.glob("*/*/job.toml")} | {
    job.parent.name: job.parent for job in FORMATS.glob("*/job.toml")
}
# What a user has to take out of a job.
RETIRED = (
    r'(?m)^(tuner = "(cns|rdsa-scaled)"|family = "mixture"|components = .*|update = "zscore")\n'
)
# A budget, and a score that is then reached. Where the best is known, it is in the comment.
GOALS = {
    "arrival": (300, 1e-3),  # 0
    "arrival-2": (300, 1e-6),  # 0
    "auto-mid-generation": (2e4, -100),
    "auto-mid-race": (3e4, 100),
    "auto-vectorised": (5e3, 10),
    "categorical-command": (60, 0.8125),  # the same
    "cns": (600, 1.001),  # 1.0001
    "cns-tuner": (3e4, 50),
    "constrained": (600, 1.99),  # 2
    "descent-2": (300, 1e-6),  # 0
    "diagonal-large": (1e4, 600),
    "diagonal-rollouts": (3e4, 0.2),
    "dsml": (2e4, 60),
    "family-baseline": (3000, 0.01),  # 0
    "fit-2": (100, 1e-12),  # 0
    "fixed-from-another": (5000, 60),
    "full-noise": (3000, 0.5),  # 0
    "full-raw": (3000, 0.01),  # 0
    "full-restarts": (5000, 0.1),  # 0
    "global-model-2": (100, 4.252),  # 4.25
    "halving-2": (1500, 0.05),  # 0
    "journal-1": (300, 5),  # 4
    "low-rank": (2e4, 1),  # 0
    "mid-descent": (800, 1e-6),  # 0
    "mid-halving": (1500, 0.05),  # 0
    "mixture-zscore": (5000, 0.7),  # 0
    "mujoco": (2e4, 0.55),
    "named-feasible": (1500, 1.4),  # 1.5
    "noisy-command": (150, -1.5),  # 0.05
    "noted-states": (6000, 0.1),  # 0
    "off-python": (2000, 10),
    "plastic-rnn": (5e4, 0.8),  # 1
    "rdsa": (5000, 30),
    "rdsa-scaled": (2e5, -0.5),
    "repeated-points": (100, 0),  # the same
    "replicator": (5e4, 1.5),
    "sgd-mlp": (1e4, 0.3),
    "side-searches": (2e4, 0.0035),  # 0
    "states-1": (2000, 0.3),
    "surrogate-mid-generation": (600, 1e-4),  # 0
}
INFERENCE = ["filter-2", "inference", "inference-mid-generation", "inference-published"]
POSTERIORS = ["posterior-2", "posterior-mid-stage"]


def copy_of(case, tmp_path):
    """A case as a run in another folder, with its plug-ins built against the released headers."""
    folder = shutil.copytree(CASES[case], tmp_path / case)
    (folder / "job.toml").write_text(re.sub(RETIRED, "", (folder / "job.toml").read_text()))
    flags = ["-shared", "-fPIC", "-ffp-contract=off", f"-I{CASES[case].parent}/include"]
    for source in folder.glob("*.c"):
        execute("cc", *flags, source, "-o", source.with_suffix(".so"), "-lm")
    return Run(folder / "job.toml", folder)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def listed(folder):
    return execute(DSML, "export", folder, "--evaluations").stdout


def assert_history_begins_with(before, after):
    """It may have been thinned since."""
    rows = np.isin(after.history["generation"], before.history["generation"])
    kept = np.isin(before.history["generation"], after.history["generation"])
    assert kept.all() or after.arrays["progress/history_spacing"] > 1
    for name in ("generation", "cost", "seconds", before.score_name):
        np.testing.assert_array_equal(after.history[name][rows], before.history[name][kept], name)


def test_each_case_has_its_goal():
    assert sorted(CASES) == sorted([*GOALS, *INFERENCE, *POSTERIORS, "sweep"])


@pytest.mark.parametrize("case", CASES)
def test_a_stored_run_is_read_whole_and_left_as_it_is(case):
    before = files_of(CASES[case])
    for folder in (found.parent for found in CASES[case].rglob("checkpoint.h5")):
        run = dsml.load(folder)
        with h5py.File(folder / "checkpoint.h5") as file:
            assert np.array_equal(run.history["cost"], file["history/cost"])
            assert all(np.array_equal(run.state[name], file["state"][name]) for name in run.state)
        assert run.state
        if (folder / "export.json").exists():
            exported = execute(DSML, "export", folder, "--format", "json").stdout
            assert json.loads(exported) == json.loads((folder / "export.json").read_text())
        if (folder / "evaluations.csv").exists():
            stored = (folder / "evaluations.csv").read_text()
            assert listed(folder) == stored
            scores = [float(row[run.score_name]) for row in csv.DictReader(stored.splitlines())]
            assert list(run.evaluations[run.score_name]) == scores
    assert files_of(CASES[case]) == before


@pytest.mark.parametrize("case", GOALS)
def test_a_stored_run_goes_on_to_a_right_answer(tmp_path, case):
    run, (budget, goal) = copy_of(case, tmp_path), GOALS[case]
    before = dsml.load(run.folder)
    run.train("stop.generations=1e9", f"stop.cost={budget}")
    sign = 1 if before.score_name == "reward" else -1
    assert sign * run.summary[before.score_name] >= sign * goal
    assert_history_begins_with(before, dsml.load(run.folder))
    if (run.folder / "evaluations.csv").exists():
        assert listed(run.folder).startswith((run.folder / "evaluations.csv").read_text())


@pytest.mark.parametrize(
    "case", ["auto-mid-race", "cns-tuner", "full-restarts", "low-rank", "mujoco", "replicator"]
)
def test_the_upgrade_keeps_the_answer_even_from_the_spare_checkpoint(tmp_path, case):
    run = copy_of(case, tmp_path)
    before, spare = dsml.load(run.folder), run.folder / "checkpoint.previous.h5"
    stored = run.checkpoint.read_bytes()
    spare.write_bytes(stored)
    run.checkpoint.write_bytes(stored[:1000])
    run.train("stop.generations=1")
    after = dsml.load(run.folder)
    np.testing.assert_equal(after.state, before.state)
    np.testing.assert_equal(after.history["cost"], before.history["cost"])
    if "mean" in before.cns and case != "cns-tuner":
        np.testing.assert_allclose(after.cns["mean"], before.cns["mean"], rtol=1e-9)
    assert spare.read_bytes() == stored


@pytest.mark.parametrize("case", INFERENCE)
def test_a_stored_filter_ends_as_a_new_one_does(new_run, tmp_path, case):
    run = copy_of(case, tmp_path)
    before, fresh = dsml.load(run.folder), new_run(run.job)
    for each in run, fresh:
        each.train("stop.generations=100", status=None)
    after, expected = dsml.load(run.folder), dsml.load(fresh.folder).inference["mean"]
    assert_history_begins_with(before, after)
    assert len(expected) > len(before.inference["mean"])
    np.testing.assert_allclose(after.inference["mean"], expected, atol=0.02)


@pytest.mark.parametrize("case", POSTERIORS)
def test_a_posterior_ends_its_stage_with_the_points_that_it_had(tmp_path, case):
    run = copy_of(case, tmp_path)
    before = dsml.load(run.folder).evaluations["x[0]"]
    run.train()
    after = dsml.load(run.folder)
    samples = after.samples["x[0]"]
    assert (samples.mean(), samples.std()) == pytest.approx((1, 0.5), abs=0.08)
    assert np.array_equal(after.evaluations["x[0]"][: len(before)], before)
    assert len(set(before) & set(np.loadtxt(run.folder / "calls"))) <= 8  # tests of the model


@pytest.mark.parametrize("case", ["cns-tuner", "rdsa-scaled"])
def test_a_retired_tuner_may_give_way_to_rdsa(tmp_path, case):
    run = copy_of(case, tmp_path)
    before = dsml.load(run.folder)
    run.train("dsml.tuner=rdsa", "stop.generations=200")
    assert run.summary["generations"] == 200
    assert_history_begins_with(before, dsml.load(run.folder))


def test_choices_that_were_stored_without_their_types_go_on(tmp_path):
    run = copy_of("states-1", tmp_path)
    real = "parameters.sign.choices=[-1.0, 1.0]"
    assert "was [-1, 1]" in run.train(real, status=2).stderr
    with h5py.File(run.checkpoint, "r+") as file:
        job = file.attrs["job"]
        old = (job if isinstance(job, bytes) else job.encode()).replace(b"typed = true\n", b"")
        file.attrs.create("job", old, dtype=h5py.string_dtype(length=len(old) + 1))
    run.train(real)
    assert repr(run.summary["parameters"]["sign"]) in ("-1.0", "1.0")


def test_a_stored_sweep_goes_on(tmp_path):
    run = copy_of("sweep", tmp_path)
    before = {member.name: member for member in dsml.load(run.folder)}
    run.train("stop.generations=20", ranks=2)
    for member in dsml.load(run.folder):
        assert member.summary["generations"] == 20
        assert_history_begins_with(before.pop(member.name), member)
    assert not before


def test_a_run_goes_on_from_its_note_of_opaque_states(tmp_path):
    run = copy_of("noted-states", tmp_path)
    run.train("stop.generations=1")
    assert run.summary["generations"] > 250


def test_a_stored_learner_comes_alive_and_starts_another_run(new_run, tmp_path):
    folder = copy_of("states-1", tmp_path).folder
    learner = dsml.load(folder).model(python=folder / "model.py")
    assert learner.loss() == 0.5276191578444808
    run = new_run(folder / "job.toml")
    run.train(f"start.from={CASES['states-1']}", "stop.cost=200")
    assert dsml.load(run.folder).model().steps > learner.steps > 0


def points_of(rows):
    return [tuple(row) for row in np.column_stack([rows[name] for name in rows if "[" in name])]


@pytest.mark.parametrize("case", ["arrival", "arrival-2", "constrained", "mid-descent"])
def test_what_only_the_journal_had_is_counted_and_never_run_again(tmp_path, case):
    run = copy_of(case, tmp_path)
    before = points_of(dsml.load(run.folder).evaluations)
    # Another BLAS rounds differently, and from there on the stored arrivals are other points.
    parting = re.search(r"has no arrival (\d+) that fits", run.train("stop.cost=80").stderr)
    unused = len(before) + 1 - int(parting[1]) if parting else 0
    after = points_of(dsml.load(run.folder).evaluations)
    called = [tuple(row) for row in np.loadtxt(run.folder / "calls")]
    assert after[: len(before)] == before
    assert set(after[len(before) :]) - set(before) == set(called) - set(before)
    assert len(set(called) & set(before)) <= 10  # the answer, and tests of the model
    assert 0 <= len(after) - run.summary["cost"] <= 6 + unused  # which cost nothing


def test_a_run_whose_only_scores_are_in_its_journal_is_tested_by_those(tmp_path):
    run = copy_of("journal-1", tmp_path)
    with h5py.File(run.checkpoint, "r+") as file:  # as if no round had ended
        file["cns/answer/loss"][()] = np.inf
        file["progress/target/proven"][()] = np.nan
    model = run.folder / "model.py"
    original = model.read_text()
    model.write_text(original.replace("len(shape)", "len(shape) + 1000"))
    assert "another model" in run.train(status=2).stderr
    model.write_text(original)
    run.train()


def test_a_kill_at_any_write_of_the_upgrade_loses_nothing(tmp_path):
    clean = copy_of("constrained", tmp_path / "clean")
    clean.train("stop.cost=1")
    stored = (clean.folder / "evaluations.csv").read_text()
    for step in range(1, 1000, 19):
        run = copy_of("constrained", tmp_path / str(step))
        done = run.train("stop.cost=1", env=bad_disk(run, step=step, mode="kill"), status=None)
        assert done.returncode == -signal.SIGKILL
        assert listed(run.folder).startswith(stored)
        with h5py.File(run.checkpoint) as file:
            is_upgraded = file.attrs["format_version"] == 2
        run.train("stop.cost=1")
        assert run.bits() == clean.bits()
        assert listed(run.folder).count("\n") == listed(clean.folder).count("\n")
        if is_upgraded:
            break
    assert step > 1


@pytest.mark.parametrize(
    ("case", "change", "cause"),
    [
        ("diagonal-large", "cns.samples=9", "cns.samples is 9, and was 8"),
        ("diagonal-large", "cns.lower=-3", "cns.lower is -3, and was not set"),
        ("cns-tuner", "dsml.mutants=5", "dsml.mutants is 5, and was 4"),
        ("cns-tuner", "system.reward_noise=0", "system.reward_noise is 0, and was 0.1"),
    ],
)
def test_a_job_that_has_really_changed_is_refused(tmp_path, case, change, cause):
    run = copy_of(case, tmp_path)
    before = run.checkpoint.read_bytes()
    assert cause in run.train(change, status=2).stderr
    assert run.checkpoint.read_bytes() == before


@pytest.mark.parametrize(
    "name, answer", [("fit", [1, 1]), ("constrained", [0.786415, 0.617698]), ("posterior", None)]
)
def test_stored_searches_go_on_to_their_answers(tmp_path, name, answer):
    folder = shutil.copytree(FORMATS / "searches-1", tmp_path / "run")
    run = Run(folder / f"{name}.toml", folder / name)
    before = dsml.load(run.folder)
    run.train(f"stop.cost={1000 if name == 'fit' else 20000}")
    assert_history_begins_with(before, dsml.load(run.folder))
    if answer:
        # The constrained job has no descents and no full covariance, and creeps along its limit.
        assert run["state/x"] == pytest.approx(answer, abs=1e-4 if name == "fit" else 0.05)
    else:
        drawn = "posterior/draws/points"
        assert run.summary["stop_reason"] == "converged"
        assert np.array_equal(run[drawn][:270], before.arrays[drawn])


def test_a_pickled_search_goes_on():
    search = pickle.loads((FORMATS / "searches-1" / "search.pickle").read_bytes())
    assert search.result.nfev == 5
    while len(points := search.ask()):
        search.tell(points, [abs(each["a"] - 2) + each["n"] for each in points])
    assert search.result.parameters == pytest.approx({"a": 2, "n": 1})


def test_a_saved_search_goes_on_without_its_retired_key():
    search = Handle.restored((FORMATS / "v1-later" / "saved" / "search.h5").read_bytes())
    assert search.summary()["evaluations"] == search.summary()["cost"] == 12
    while len(points := search.ask()):
        search.tell(list(((points - [1, 2]) ** 2).sum(1)))
    assert search.summary()["parameters"] == pytest.approx({"soil.k": 1, "a": 2}, abs=1e-3)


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


def test_a_program_built_against_the_released_library(tmp_path):
    release, program = FORMATS / "v1-later", tmp_path / "program"
    flags = [f"-I{release}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib"]
    execute("cc", release / "program.c", *flags, "-l:libdsml.so.1", "-o", program)
    assert "libdsml.so.1" in execute("ldd", program).stdout
    found = execute(program, tmp_path / "saved.h5").stdout.split()
    assert list(map(float, found)) == pytest.approx([1, 2], abs=1e-3)


def test_a_later_format_is_refused_and_kept(new_run):
    run = new_run('[system]\nname = "walk"\n[dsml]\n[stop]\ngenerations = 1')
    run.train()
    with h5py.File(run.checkpoint, "r+") as file:
        file.attrs["format_version"] = 99
    before = run.checkpoint.read_bytes()
    assert "format version 99" in run.train(status=2).stderr
    assert run.checkpoint.read_bytes() == before
