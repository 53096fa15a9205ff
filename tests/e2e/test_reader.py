"""The Python package, on the folders of real runs."""

import errno
import io
import os
import shutil

import h5py
import numpy as np
import pytest
from harness import DSML, execute, wait_until

import dsml

OU = """
[system]
name = "ou"
[dsml]
tuner = "off"
[stop]
generations = 30
[history]
fields = ["z"]
"""
SPHERE = """
[system]
name = "sphere"
dimension = 3
[cns]
[stop]
generations = 5
[history]
fields = ["x"]
"""


@pytest.fixture
def trained(new_run):
    run = new_run(OU)
    run.train()
    return run


def test_version_is_the_programs():
    assert execute(DSML, "--version").stdout.split() == ["dsml", dsml.__version__]


def test_a_finished_run(trained):
    run = dsml.load(trained.folder)
    assert list(run.history)[:4] == ["generation", "cost", "seconds", "reward"]
    assert {column.shape for column in run.history.values()} == {(30,)}
    assert np.array_equal(run.history["reward"], trained["history/reward"])
    assert run.state["z"] == run.history["state/z"][-1] == run.state_history["z"][-1]
    assert run.job["system"]["dt"] == run.settings["system.dt"] == 0.01
    assert (run.summary, run.running, run.score_name) == (trained.summary, False, "reward")
    assert dsml.load(str(trained.checkpoint)).summary == run.summary


@pytest.mark.parametrize(("family", "spread"), [("full", "covariance"), ("diagonal", "variance")])
def test_the_distribution_of_cns(new_run, family, spread):
    trained = new_run(SPHERE)
    trained.train(f"cns.family={family}")
    run = dsml.load(trained.folder)
    assert set(run.cns) == {"mean", spread}
    assert np.array_equal(run.cns[spread], trained[f"cns/{spread}"])
    assert run.state_history["x"].shape == (5, 3)
    assert run.score_name == "loss" and "state/x" not in run.history


def test_a_running_run_is_whole_at_every_reading(new_run):
    trained = new_run(OU)
    trained.train()
    endless = ("stop.generations=1000000000", "checkpoint.every=0s")
    with trained.start(*endless) as process:
        try:
            wait_until(lambda: len(trained["history/cost"]) > 30)
            for _ in range(20):
                run = dsml.load(trained.folder)
                assert run.running and not run.summary
                assert run.history["state/z"][-1] == run.state["z"]
        finally:
            process.kill()


def test_a_run_before_its_first_checkpoint(tmp_path):
    (tmp_path / "status.json").write_text('{"state": "running", "loss": null}')
    run = dsml.load(tmp_path)
    assert (run.running, run.history, run.state, run.score_name) == (True, {}, {}, "loss")


def test_a_checkpoint_that_h5py_holds_open(trained):
    with h5py.File(trained.checkpoint):
        assert len(dsml.load(trained.folder).history["cost"]) == 30


def test_a_sweep(new_run):
    trained = new_run(OU + '[sweep]\nseed = [10, 2]\n"dsml.mu" = [5, 1]\n')
    trained.train()
    sweep = dsml.load(trained.folder)
    assert sweep.swept == ["seed", "dsml.mu"]
    assert list(sweep.table["seed"]) == [10, 10, 2, 2]
    assert list(sweep.table["reward"]) == [run.summary["reward"] for run in sweep]
    assert {column.shape for column in sweep.history.values()} == {(120,)}
    last = (sweep.history["seed"] == 2) & (sweep.history["dsml.mu"] == 1)
    assert np.array_equal(sweep.history["reward"][last], sweep[-1].history["reward"])

    table = trained.folder / "sweep.csv"
    table.write_text("\n".join(table.read_text().splitlines()[:-1]))  # as if edited by hand
    assert list(dsml.load(trained.folder).table["seed"]) == [2, 2, 10, 10]
    trained.train("sweep.seed=[2]")
    assert list(dsml.load(trained.folder).table["seed"]) == [2, 2]


def test_a_damaged_checkpoint_gives_way_to_the_one_before(trained):
    previous = trained.folder / "checkpoint.previous.h5"
    shutil.copy(trained.checkpoint, previous)
    trained.checkpoint.write_bytes(previous.read_bytes()[:2000])
    with pytest.warns(UserWarning, match="damaged.*reading checkpoint.previous.h5"):
        assert len(dsml.load(trained.folder).history["cost"]) == 30
    previous.unlink()
    with pytest.raises(dsml.RunError, match="checkpoint.h5 is damaged"):
        dsml.load(trained.folder)


def test_what_is_not_a_run_is_named(trained, tmp_path):
    h5py.File(tmp_path / "other.h5", "w").close()
    with h5py.File(trained.checkpoint, "r+") as file:
        file.attrs["format_version"] = 3
    for path, cause in [
        (tmp_path / "absent", "no such file"),
        (tmp_path, "not a run, but holds some"),
        (trained.job, "is a job"),
        (tmp_path / "other.h5", "not a checkpoint of dsml"),
        (trained.folder, "format version 3"),
    ]:
        with pytest.raises(dsml.RunError, match=cause):
            dsml.load(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reads", [0, 12])
def test_a_checkpoint_that_goes_stale_as_on_nfs_is_read_again(trained, monkeypatch, reads):
    opened = []

    class StaleAtFirst(io.FileIO):
        left = reads

        def readinto(self, buffer):
            self.left -= 1
            if self is opened[0] and self.left < 0:
                raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
            return super().readinto(buffer)

    def open_on_nfs(path, mode):
        opened.append(StaleAtFirst(path))
        return opened[-1]

    monkeypatch.setattr(dsml.run, "open", open_on_nfs, raising=False)
    assert dsml.load(trained.folder).history["generation"][-1] == 30
    assert [file.name for file in opened] == [trained.checkpoint] * 2
