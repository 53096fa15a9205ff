"""What was built or stored with a release still works. Nothing under tests/formats ever changes."""

import shutil

import h5py
import numpy as np
import pytest
from harness import PLUGINS, ROOT, Run, execute

FORMATS = ROOT / "tests" / "formats"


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


@pytest.mark.parametrize(
    "stored", sorted(FORMATS.glob("*/*/checkpoint.h5")), ids=lambda p: p.parent.name
)
def test_a_stored_run_opens_whole_and_goes_on(tmp_path, stored):
    folder = shutil.copytree(stored.parent, tmp_path / "run")
    run = Run(folder / "job.toml", folder)
    before, generations = run.bits(), run["history/generation"][-1]
    costs = run["history/cost"]
    run.train()
    assert before.items() <= run.bits().items()
    run.train(f"stop.generations={generations + 5}")
    assert run.summary["generations"] == generations + 5
    assert np.array_equal(run["history/cost"][: len(costs)], costs)


def test_a_later_format_is_refused_and_kept(new_run):
    run = new_run('[system]\nname = "walk"\n[dsml]\n[stop]\ngenerations = 1')
    run.train()
    with h5py.File(run.checkpoint, "r+") as file:
        file.attrs["format_version"] = 99
    before = run.checkpoint.read_bytes()
    assert "format version 99" in run.train(status=2).stderr
    assert run.checkpoint.read_bytes() == before
