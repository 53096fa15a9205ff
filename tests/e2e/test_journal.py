"""Nothing that finished is lost: not to a stop, a kill, a full disk or a damaged journal."""

import os
import random
import shutil
import signal
import struct
import time

import pytest
from costly import KINDS, await_more_calls, by_point, calls, costly_job, exported, take_calls
from faults import bad_disk, finish, kill_every_rank, started
from harness import wait_until

import dsml

DSML = '[dsml]\ntuner = "off"\nmutants = 24\nmu = 2\ntau = 6\nfutures = "independent"\n'


def clean_run(new_run, run, *arguments):
    """The same job left in peace, and its calls."""
    clean = new_run(run.job)
    clean.train(*arguments)
    return clean, take_calls(clean)


def is_start(call):
    kind, *point = call.split()
    return kind == "score" and not any(map(float, point))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=pytest.mark.mpi)])
@pytest.mark.threads
def test_a_generation_longer_than_any_start_ends_and_repeats_nothing(
    new_run, tmp_path, kind, ranks
):
    rest = f"[cns]\nsamples = {10 * (ranks or 1)}\n[stop]\ngenerations = 1"
    run = new_run(costly_job(tmp_path, kind, 0.1, rest))
    clean, expected = clean_run(new_run, run)
    starts, allowed, done = 1, 900, 0
    while run.train(f"stop.wall_time={allowed}ms", ranks=ranks, status=None).returncode == 75:
        # On a slow machine the model may need longer than that to load.
        allowed += 500 * (calls(run).total() == done)
        starts, done = starts + 1, calls(run).total()
        assert starts < 60
    assert starts > 1
    assert run.bits() == clean.bits()
    assert not expected - calls(run)
    # A stop may score the answer, which is still the start, for its summary.
    repeats = [call for call in (calls(run) - expected).elements() if not is_start(call)]
    # A stop may fall between a call's last line and its program's exit, or its reply's arrival.
    in_flight = ranks or kind == "command"
    assert len(repeats) <= (starts - 1) * in_flight


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("ranks", "kills"), [(None, 10), (3, 4)])
def test_kills_repeat_only_what_was_in_flight(new_run, tmp_path, kind, ranks, kills):
    rest = "[cns]\nsamples = 12\n[stop]\ngenerations = 8\n[run]\nevaluations = true"
    run, chance = new_run(costly_job(tmp_path, kind, 0.01, rest)), random.Random(1)
    clean, expected = clean_run(new_run, run)
    for kill in range(kills):
        every = "checkpoint.every=" + ("0s" if kill % 3 == 2 else "60s")
        with started(run, every, ranks=ranks) as process:
            await_more_calls(run, process, chance.randint(1, 5))
            time.sleep(chance.uniform(0, 0.01))
            kill_every_rank(run)
        assert calls(run).total() - len(exported(run)) <= (kill + 1) * (ranks or 1)
    run.train()
    assert run.bits() == clean.bits()
    assert not expected - calls(run)
    assert (calls(run) - expected).total() <= kills * (ranks or 1)
    assert by_point(exported(run)).equals(by_point(exported(clean)))
    if kind == "command":
        assert (run.folder / "best/stdout.txt").read_text() == (
            clean.folder / "best/stdout.txt"
        ).read_text()


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.threads
def test_the_finished_pieces_of_a_long_dsml_round_survive_a_kill(new_run, tmp_path, ranks):
    rest = f"steps = true\n{DSML}[stop]\ngenerations = 1"
    run = new_run(costly_job(tmp_path, "plug-in", 0.03 if ranks else 0.02, rest))
    with started(run, ranks=ranks) as process:
        await_more_calls(run, process, 120)
        kill_every_rank(run)
    take_calls(run)
    run.train()
    steps = 24 * (2 + 4 + 1)
    assert steps - 125 <= take_calls(run).total() <= steps - 50
    quick = new_run(run.job)
    quick.train("system.sleep=0")
    assert run.bits() == quick.bits()


def test_costly_evaluations_among_cheap_ones_are_written_as_they_end(new_run, tmp_path):
    (tmp_path / "model.py").write_text(
        "import os, time\ncount = 0\n"
        "def loss(x):\n"
        "    global count\n"
        "    count += 1\n"
        "    if count > 205 and os.path.exists('slow'):\n"
        "        time.sleep(0.05 if count < 208 else 100)\n"
        "    print(count, file=open('calls', 'a'))\n"
        "    return x @ x\n"
    )
    (tmp_path / "slow").touch()
    run = new_run('[system]\npython = "model.py"\ndimension = 2\n[cns]\nsamples = 20')
    with started(run) as process:
        await_more_calls(run, process, 207)
        wait_until(lambda: len(exported(run)) == 207)
    assert list(exported(run)["seconds"] > 0.04)[-2:] == [True, True]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("noise", [False, True])
def test_a_finished_run_calls_the_model_for_nothing(new_run, tmp_path, kind, noise):
    rest = f"[cns]\nnoisy = {str(noise).lower()}\n[stop]\ngenerations = 2\ntarget = -1"
    run = new_run(costly_job(tmp_path, kind, 0, rest))
    run.train()
    before, bits = run.summary, run.bits()
    assert take_calls(run)
    for ranks in (None, 2):
        run.train(ranks=ranks)
        assert not calls(run)
        assert run.summary | {"ranks": 0, "seconds": 0} == before | {"ranks": 0, "seconds": 0}
    assert run.bits() == bits
    assert kind == "command" or before["metrics"] == {"first": run["state/x"][0]}


def test_each_write_of_the_record_may_fail_or_be_the_last(new_run, tmp_path):
    rest = "[cns]\nsamples = 3\n[stop]\ngenerations = 1\n[run]\nevaluations = true"
    run = new_run(costly_job(tmp_path, "plug-in", 0.001, rest))
    clean, expected = clean_run(new_run, run)
    rows, hit = len(dsml.load(clean.folder).evaluations["loss"]), run.folder.with_suffix(".hit")
    for step in range(1, 1000):
        mode = ("full", "kill")[step % 2]
        done = run.train(env=bad_disk(run, step=step, mode=mode, stride=20), status=None)
        if not hit.exists():
            break
        hit.unlink()
        assert done.returncode == (-signal.SIGKILL if mode == "kill" else 1)
        assert mode == "kill" or done.stderr.count("No space left on device") == 1
        run.train(env=bad_disk(run))
        assert run.bits() == clean.bits()
        assert (take_calls(run) - expected).total() <= 1
        assert len(dsml.load(run.folder).evaluations["loss"]) == rows
        shutil.rmtree(run.folder)
    assert 30 < step < 999


class Killed:
    """A run whose journal holds most of a generation and more, with no checkpoint of it."""

    def __init__(self, new_run, folder):
        rest = "[cns]\nsamples = 4\n[stop]\ngenerations = 2\n[run]\nevaluations = true"
        self.run = new_run(costly_job(folder, "plug-in", 0.001, rest))
        self.clean, self.expected = clean_run(new_run, self.run)
        # The clock adds writes now and then, so a step may overshoot.
        step = 1
        for _ in range(1000):
            shutil.rmtree(self.run.folder, ignore_errors=True)
            self.run.train(env=bad_disk(self.run, step=step, mode="kill", stride=99), status=None)
            made = take_calls(self.run).total()
            journal = b"".join(path.read_bytes() for path in self.run.folder.glob("journal/*"))
            if made == 7 and journal.count(b"dsj1") == 6:
                break
            step += 1 if made < 7 else -1
        (self.file,) = (self.run.folder / "journal").iterdir()
        self.original = shutil.copytree(self.run.folder, folder / "original")
        self.bytes = self.file.read_bytes()
        (self.record_size,) = struct.unpack_from("<Q", self.bytes, 8)
        assert len(self.bytes) == 6 * self.record_size

    def resume_with(self, contents, lost):
        shutil.rmtree(self.run.folder)
        shutil.copytree(self.original, self.run.folder)
        self.file.write_bytes(contents)
        assert len(dsml.load(self.run.folder).evaluations["loss"]) == 6 - lost
        self.run.train(env=bad_disk(self.run))
        assert take_calls(self.run).total() == self.expected.total() - 6 + lost
        assert self.run.bits() == self.clean.bits()


def test_a_journal_cut_within_its_last_record(new_run, tmp_path):
    """tests/engine/test_journal.c cuts at every byte."""
    killed = Killed(new_run, tmp_path)
    killed.resume_with(killed.bytes + bytes(100), 0)
    for cut in [*range(1, killed.record_size, 11), killed.record_size]:
        killed.resume_with(killed.bytes[:-cut], 1)


def test_a_flipped_bit_costs_one_evaluation(new_run, tmp_path):
    killed, chance = Killed(new_run, tmp_path), random.Random(3)
    for _ in range(30):
        contents = bytearray(killed.bytes)
        contents[chance.randrange(len(contents))] ^= 1 << chance.randrange(8)
        killed.resume_with(contents, 1)


@pytest.mark.threads
def test_a_damaged_checkpoint_costs_no_evaluation(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "python", 0.01, "[cns]\nsamples = 4"))
    with started(run, "checkpoint.every=0s") as process:
        await_more_calls(run, process, 18)
        process.terminate()
        finish(process, 75)
    budget = f"stop.generations={run.summary['generations'] + 2}"
    os.truncate(run.checkpoint, 100)
    assert "is damaged" in run.train(budget).stderr
    spent = take_calls(run)
    clean, expected = clean_run(new_run, run, budget)
    assert (spent, run.bits()) == (expected, clean.bits())


def test_a_journal_without_its_checkpoint_belongs_to_another_run(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "python", 0))
    run.train()
    first = take_calls(run)
    for file in run.folder.glob("checkpoint*"):
        file.unlink()
    assert "evaluations.old-1" in run.train().stderr
    assert calls(run) == first
    assert len(exported(run)) == first.total() - 1


def test_a_checkpoint_that_cannot_be_looked_for_is_not_written_over(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "plug-in", 0))
    run.train()
    before = run.checkpoint.read_bytes()
    done = run.train(env=bad_disk(run, lacks="answers"), status=1)
    assert "checkpoint.h5: Stale file handle" in done.stderr
    assert run.checkpoint.read_bytes() == before


def test_a_record_is_synced_within_a_second_while_the_next_call_lasts(new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "plug-in", 0.3))
    log = tmp_path / "writes"
    with started(run, env=bad_disk(run, log=log)) as process:
        await_more_calls(run, process, 6)
    # Between two writes there is a sync, or else only one write follows before it.
    kinds = "".join(line[0] for line in log.read_text().splitlines() if line.endswith(".bin"))
    assert kinds.count("p") >= 5
    assert "pppp" not in kinds


def test_cheap_systems_write_no_record_of_their_rounds(new_run):
    run = new_run('[system]\nname = "sphere"\n[cns]\n[stop]\ngenerations = 2000')
    run.train()
    assert not (run.folder / "evaluations").exists()
    assert sum(file.stat().st_size for file in (run.folder / "journal").iterdir()) < 2000
