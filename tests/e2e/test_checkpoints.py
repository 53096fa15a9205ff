"""Checkpoints under kills, full disks, damage, readers, moves and second trainers.

DSML_KILLS sets the number of kills at random moments.
"""

import itertools
import os
import random
import shutil
import signal
import time

import h5py
import numpy as np
import pytest
from faults import (
    OU,
    arm,
    await_fault,
    await_progress,
    bad_disk,
    clean_bits,
    disarm,
    faulty_job,
    finish,
    started,
    status,
    trainers_of,
    written_status,
)
from harness import ENVIRONMENT, Run, execute, wait_until

KILLS = int(os.environ.get("DSML_KILLS", "16"))
CNS = '[system]\nname = "rastrigin"\ndimension = 12\n[cns]\nmean = 3.0\nsigma = 2.0\n'
JOBS = pytest.mark.parametrize("job", [OU, CNS], ids=["dsml", "cns"])


def generations(run):
    return int(run["progress/generations"]) if run.checkpoint.exists() else 0


def budget(count):
    return f"stop.generations={count}"


@JOBS
def test_kills_at_random_moments_lose_only_unsaved_work(new_run, job):
    run, chance, saved = new_run(job), random.Random(1), 0
    for kill in range(KILLS // 2):
        ranks = 3 if kill % 8 == 7 else None
        earlier = written_status(run.folder).get("pid")
        with started(run, "checkpoint.every=0s", "run.share=always", ranks=ranks):
            wait_until(lambda pid=earlier: written_status(run.folder).get("pid") != pid)
            wait_until(run.checkpoint.exists)
            time.sleep(chance.uniform(0, 0.1))
            saved = max(saved, generations(run))
        wait_until(lambda: not trainers_of(run))
        execute("h5dump", run.checkpoint)
        assert generations(run) >= saved
        saved = generations(run)
    assert saved > 0
    assert "damaged" not in run.train(budget(saved + 5)).stderr
    assert not list(run.folder.glob("*damaged*"))
    assert run.bits() == clean_bits(new_run, run, budget(saved + 5))


def before_the_contest(bits):
    """A run that fails as it ends has saved its verified best as the answer, and its parent too."""
    if bits["dsml/parent_has_won"] == ((), bytes(8)):
        return bits
    swapped = {"dsml/parent_has_won": ((), bytes(8))}
    for name in (name.removeprefix("state/") for name in bits if name.startswith("state/")):
        swapped[f"state/{name}"] = bits[f"dsml/other/{name}"]
        swapped[f"dsml/other/{name}"] = bits[f"state/{name}"]
    return bits | swapped


def each_write_step(new_run, **faults):
    """Extends a run from 3 generations to 4, with a fault at each call that writes, in turn."""
    run = new_run(OU)
    run.train(budget(3))
    before, after = run.bits(), clean_bits(new_run, run, budget(4))
    original = run.folder.rename(run.folder.with_name("original"))
    hit = run.folder.with_suffix(".hit")
    for step in itertools.count(1):
        shutil.copytree(original, run.folder)
        done = run.train(budget(4), env=bad_disk(run, step=step, **faults), status=None)
        if not hit.exists():
            assert done.returncode == 0
            assert step > 15
            return
        hit.unlink()
        if "links" not in faults.get("lacks", ""):
            assert run.bits() in (before, after, before_the_contest(after))
        yield done
        assert "damaged" not in run.train(budget(4), env=bad_disk(run)).stderr
        assert run.bits() == after
        shutil.rmtree(run.folder)


@pytest.mark.parametrize(("mode", "stride"), [("once", 1), ("full", 10)])
def test_each_write_step_may_fail(new_run, mode, stride):
    for done in each_write_step(new_run, mode=mode, stride=stride):
        assert done.returncode == 1, done.stderr
        assert done.stderr.count("No space left on device") == 1, done.stderr


@pytest.mark.parametrize("lacks", ["nothing", "links"])
def test_each_write_step_may_be_the_last(new_run, lacks):
    for done in each_write_step(new_run, mode="kill", lacks=lacks, stride=10):
        assert done.returncode == -signal.SIGKILL


@pytest.mark.mpi
def test_a_full_disk_fails_every_rank(new_run):
    run = new_run(OU)
    codes = run.job.parent / "codes"
    launcher, command = run.command(ranks=3), run.command("checkpoint.every=0s")
    launcher = launcher[: -len(run.command())]
    # Each rank's status is recorded and hidden, so that the launcher kills none.
    recorder = ["sh", "-c", 'LD_PRELOAD=$FAULTS "$@"; echo $? >> "$0"', codes]
    faults = bad_disk(run, step=150, mode="full")
    faults["FAULTS"] = faults.pop("LD_PRELOAD")
    assert "No space left" in execute(*launcher, *recorder, *command, env=faults).stderr
    assert codes.read_text().split() == ["1"] * 3
    end = budget(generations(run) + 5)
    assert "Resuming" in run.train(end).stdout
    assert run.bits() == clean_bits(new_run, run, end)


def test_a_file_size_limit_is_an_error_and_no_signal(new_run):
    run = new_run(OU)
    run.train(budget(3))
    before = run.bits()
    done = execute("prlimit", "--fsize=4096", *run.command(budget(9)), status=1)
    assert "File too large" in done.stderr
    assert run.bits() == before


def zero_an_array(run):
    with h5py.File(run.checkpoint) as file:
        chunk = file["history/reward"].id.get_chunk_info(0)
    with open(run.checkpoint, "r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))


def flip_a_bit_of_the_state(run):
    contents = bytearray(run.checkpoint.read_bytes())
    contents[contents.index(run["state/y"].tobytes())] ^= 1
    run.checkpoint.write_bytes(contents)


DAMAGE = {
    "emptied": lambda run: os.truncate(run.checkpoint, 0),
    "truncated": lambda run: os.truncate(run.checkpoint, run.checkpoint.stat().st_size - 1),
    "flipped": flip_a_bit_of_the_state,
    "zeroed": zero_an_array,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_named_and_kept(new_run, damage):
    run = new_run(OU)
    run.train(budget(150))
    run.train(budget(200))
    DAMAGE[damage](run)
    damaged = run.checkpoint.read_bytes()
    done = run.train(budget(220))
    assert f"{run.checkpoint} is damaged" in done.stderr
    assert "Resuming after generation 150" in done.stdout
    assert (run.folder / "checkpoint.damaged-1.h5").read_bytes() == damaged
    assert run.bits() == clean_bits(new_run, run, budget(220))


def test_with_no_whole_checkpoint_nothing_is_overwritten(new_run):
    run = new_run(OU)
    run.train(budget(5))
    files = [run.checkpoint, run.folder / "checkpoint.previous.h5"]
    for file in files:
        file.write_text("rubble")
    assert "--fresh" in run.train(budget(9), status=1).stderr
    assert [file.read_text() for file in files] == ["rubble"] * 2
    run.train(budget(9), "--fresh")


@JOBS
def test_checkpoints_with_impossible_contents_never_crash(new_run, job):
    """Each array in turn is dropped, reshaped or filled with nonsense, under valid checksums."""
    run, chance = new_run(job), random.Random(2)
    crashes = []
    run.train(budget(7))
    original = run.checkpoint.read_bytes()
    for name in run.bits():
        run.checkpoint.write_bytes(original)
        counts = [-1, 0, 2**62] if run[name].dtype.kind == "i" and "history/" not in name else []
        for nonsense in counts or [chance.choice([-1, 0, 2**62, "drop", "reshape"])]:
            run.checkpoint.write_bytes(original)
            with h5py.File(run.checkpoint, "r+") as file:
                values = np.asarray(file.pop(name)[()])
                if nonsense == "reshape":
                    file[name] = np.stack([values] * 2)
                elif nonsense != "drop":
                    is_real = values.dtype.kind == "f" and nonsense == -1
                    filling = np.full(values.shape, np.nan if is_real else nonsense)
                    file[name] = filling.astype(values.dtype)
            done = run.train(budget(9), "stop.wall_time=200ms", status=None, env=bad_disk(run))
            if done.returncode not in (0, 1, 2, 75) or "crashed" in done.stderr:
                crashes.append((name, nonsense, done.returncode))
    assert not crashes


def test_readers_disturb_nothing(new_run):
    run = new_run(OU)
    with started(run, "checkpoint.every=0s") as process:
        await_progress(run, process)
        with h5py.File(run.checkpoint) as held:
            seen = held["progress/generations"][()]
            wait_until(lambda: generations(run) > seen + 5)
            assert held["history/generation"][-1] == seen
            process.terminate()
            finish(process, 75)
    end = budget(generations(run) + 5)
    with h5py.File(run.checkpoint), h5py.File(run.folder / "checkpoint.previous.h5"):
        run.train(end)
    assert run.bits() == clean_bits(new_run, run, end)


def test_a_run_moves_with_or_without_its_job(new_run, tmp_path):
    run = new_run(OU)
    run.train(budget(5))
    home = tmp_path / "another place"
    home.mkdir()
    moved = Run(shutil.copy(run.job, home), run.folder.rename(home / "renamed"))
    assert "Resuming after generation 5" in moved.train(budget(9)).stdout
    assert moved.bits() == clean_bits(new_run, run, budget(9))


def test_a_folder_moved_from_under_a_trainer_ends_it_and_resumes(new_run, tmp_path):
    run = new_run(OU)
    with started(run) as process:
        await_progress(run, process)
        moved = Run(run.job, run.folder.rename(tmp_path / "moved"))
        assert str(run.folder) in finish(process, 1)
    moved.train(budget(9))
    assert moved.bits() == clean_bits(new_run, run, budget(9))


@pytest.mark.parametrize("second", ["locks", "no locks", "another node"])
def test_a_second_trainer_is_refused_and_a_dead_one_stops_nobody(new_run, second):
    run = new_run(faulty_job(fault="hang", above=20))
    first = ENVIRONMENT if second == "locks" else bad_disk(run, lacks="locks")
    # Where locks are local to a node, the second one's succeeds.
    other = bad_disk(run, host="another") if second == "another node" else first
    arm(run)
    with started(run, env=first):
        await_fault(run)
        fresh = ["--fresh"] if second == "no locks" else []
        assert "in use by another" in run.train(*fresh, env=other, status=2).stderr
        assert status(run.folder, env=other)["state"] == "running"
    disarm(run)
    if second == "another node":  # as if most of the wait for a heartbeat were over
        pid, beat, host = (run.folder / ".owner").read_text().split()
        (run.folder / ".owner").write_text(f"{pid} {float(beat) - 14} {host}")
    run.train(env=other)
    assert run.bits() == clean_bits(new_run, run)


def test_a_trainer_that_lost_its_folder_writes_no_more(new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    arm(run)
    with started(run, env=bad_disk(run, lacks="locks")) as sleeper:
        await_fault(run)
        sleeper.send_signal(signal.SIGSTOP)
        disarm(run)
        (run.folder / ".owner").write_text(f"{sleeper.pid} 0 elsewhere")  # long silent
        run.train(budget(60), env=bad_disk(run, lacks="locks"))
        finished = run.bits()
        sleeper.send_signal(signal.SIGCONT)
        assert "taken over" in finish(sleeper, 1)
    assert run.bits() == finished
    assert status(run.folder)["state"] == "finished"
