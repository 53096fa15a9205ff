"""A command gets the recorded values and files of its own, and only a good run has a score."""

import os
import subprocess

import pytest
from harness import DSML, ENVIRONMENT, MPIRUN, execute, is_mpich

LINE = "[parameters]\nk = { lower = 0, upper = 5 }\n[cns]\nsamples = 8\n[stop]\ncost = 80\n"
BOWL = "awk -v k=$k 'BEGIN { printf \"%.17g\\n\", 1 + (k - 1)^2 }'"


def statuses(run):
    return execute(DSML, "export", run.folder, "--evaluations").stdout


@pytest.mark.parametrize(
    "key, good, bad, status",
    [
        ('failure_text = ["abort", "ERROR"]', "echo error 0", "echo ERROR >&2", "failed_text"),
        ('failure_text = "ERROR"', ":", "printf %65533sERROR; seq 300000", "failed_text"),
        ('success_text = ["mesh ok", "done"]', "echo mesh ok, done", "echo mesh ok", "no_success"),
    ],
)
def test_a_run_that_gives_up_loses(script_run, key, good, bad, status):
    script = f"k=$1; case $k in [3-5]*) {bad}; echo 0;; *) {good}; {BOWL};; esac"
    run = script_run(script, ["{k}"], f"{key}\nretries = 0\n{LINE}")
    run.train()
    assert run.summary["loss"] == pytest.approx(1, abs=0.01)
    assert statuses(run).count(status) == run.summary["non_finite"] > 0


GIVES_UP = "echo ERROR: solver did not converge; echo 0"


@pytest.mark.parametrize(
    "usual, failing, keys",
    [
        ("echo error = $k; echo 0 errors", "[3-5]*", ""),
        ("echo ERROR: no display in $PWD >&2", "[3-5]*", ""),
        (":", "[2-5]*", "sigma = 0.3\nmean = 2.9"),
        (":", "[3-5]*", 'order = "arrival"'),
    ],
    ids=["plain", "always", "at_the_start", "arrival"],
)
def test_a_run_that_says_it_failed_loses_with_no_key_set(script_run, new_run, usual, failing, keys):
    script = f"k=$1; {usual}; case $k in {failing}) {GIVES_UP};; *) {BOWL};; esac"
    run = script_run(script, ["{k}"], LINE.replace("samples = 8", f"samples = 8\n{keys}"))
    run.train()
    assert run.summary["loss"] == pytest.approx(1, abs=0.05)
    assert float((run.folder / "best/stdout.txt").read_text().split()[-1]) == run.summary["loss"]
    if usual.startswith("echo ERROR"):
        assert "failed_text" in statuses(run)
        shared = new_run(run.job)
        shared.train(ranks=3)
        assert shared.bits() == run.bits()


def test_a_score_that_ends_with_a_disk_block_is_cut_off(script_run):
    run = script_run("printf '%4094s\\n1'")
    assert "breaks off within a number" in run.train("stop.non_finite=1", status=1).stderr


def deck_run(script_run, tmp_path, deck, k):
    (tmp_path / "deck.tpl").write_text(f"title\n{deck}\n")
    script = """awk 'NR == 2 { k = substr($0, 1, 10); s = substr($0, 11, 10)
        printf "%.17g\\n", (log(k) / log(10) - 5.5)^2 + (s - 2)^2 }' deck"""
    parameters = f"[parameters]\nk = {{ {k} }}\ns = {{ lower = 0, upper = 5 }}\n"
    return script_run(script, [], f'template = "deck.tpl"\n{parameters}[cns]\n[stop]\ncost = 300')


def test_columns_do_not_shift(script_run, tmp_path):
    run = deck_run(script_run, tmp_path, "{k:10.6f}{s:10.6f}", 'kind="log", lower=1, upper=1e7')
    run.train()
    assert run["state/x"] == pytest.approx([10**5.5, 2], rel=0.01)
    assert not run.summary.get("warnings")


@pytest.mark.parametrize(
    "deck, k, status, message",
    [
        ("{k:3d}{s:9.6f}", 'kind="integer", lower=1, upper=1000', 2, "2: {k:3d} is too narrow"),
        ("{k:3d} {s}", 'kind="integer", lower=1, upper=1000', 0, "2: {k:3d} is too narrow"),
        ("{k:4.2f}{s:9.6f}", "lower=1, upper=999", 0, "cut short"),
        ("{k:d} {s}", "lower=1, upper=9", 0, "deck.tpl:2: {k:d} rounds"),
        ("{k:.2f} {s}", "lower=1, upper=9", 0, "deck.tpl:2: {k:.2f} rounds"),
        ("{k:.3e} {s}", 'kind="integer", lower=1, upper=99999', 0, "{k:.3e} rounds"),
    ],
)
def test_a_format_that_changes_the_value_is_named(script_run, tmp_path, deck, k, status, message):
    done = deck_run(script_run, tmp_path, deck, k).train("--dry-run", status=status)
    assert message in done.stdout + done.stderr


def test_an_unbounded_value_that_cannot_fit_ends_the_job(script_run, tmp_path):
    run = deck_run(script_run, tmp_path, "{k:3d}{s:9.6f}", 'kind="integer", start=5000, spread=9')
    assert "deck:2: {k:3d} is too narrow for" in run.train(status=1).stderr


@pytest.mark.parametrize("size", [2, 5_000_000], ids=["small", "large"])
def test_evaluations_write_into_their_own_files(script_run, tmp_path, size):
    (tmp_path / "model/in").mkdir(parents=True)
    original = "0\n".ljust(size)
    (tmp_path / "model/in/k").write_text(original)
    (tmp_path / "model/alias").symlink_to(tmp_path / "model/in/k")
    (tmp_path / "model/in/up").symlink_to("..")
    (tmp_path / "model/data").write_text(" " * 3_000_000)
    # Only some evaluations write, and one that saw another's value would be off by it.
    script = f"""k=$1; [ $(head -1 $2) = 0 ] || exit 9
    case $k in 0*|1*) echo $k > model/alias; sleep 0.01; k=$(cat $2); touch model/new;; esac
    case $k in [4-5]*) exit 1;; esac; {BOWL}"""
    rest = f'files = ["model"]\n{LINE}'
    alone, shared = (script_run(script, ["{k}", "model/in/k"], rest) for _ in range(2))
    (tmp_path / "scratch").mkdir()
    alone.train(env=ENVIRONMENT | {"TMPDIR": str(tmp_path / "scratch")})
    shared.train("run.share=always", ranks=4)
    assert shared.bits() == alone.bits()
    assert alone["state/x"] == pytest.approx([1], abs=0.05)
    assert (tmp_path / "model/in/k").read_text() == original
    assert not (tmp_path / "model/new").exists() and not os.listdir(tmp_path / "scratch")
    best = shared.folder / "best/model"
    assert float((best / "in/k").read_text()) == pytest.approx(1, abs=0.05)
    assert (best / "data").is_symlink() and (best / "data").stat().st_size == 3_000_000
    assert not [path for path in shared.folder.glob("failed/*/*.txt") if "us 9" in path.read_text()]


def test_a_program_in_a_listed_folder_runs_from_the_copy(new_run, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/out").write_text("-5\n")
    script = f"#!/bin/sh\ncd $(dirname $0); k=$1; case $k in [0-2]*) {BOWL} > out;; esac"
    (tmp_path / "model/sim").write_text(script)
    (tmp_path / "model/sim").chmod(0o755)
    system = 'command = ["model/sim", "{k}"]\nfiles = "model"\nscore_file = "model/out"'
    run = new_run(f"[system]\n{system}\n{LINE}")
    run.train()
    assert run.summary["loss"] == pytest.approx(1, abs=0.01)
    assert (tmp_path / "model/out").read_text() == "-5\n"


def test_large_data_is_copied_once_and_vast_data_never(script_run, tmp_path):
    (tmp_path / "data").mkdir()
    for name, size in ("large", 10**7), ("vast", 10**11):
        with open(tmp_path / "data" / name, "w") as file:
            file.truncate(size)
    script = f"stat -L -c '%i %w' data/large data/vast >> {tmp_path}/seen; echo 1"
    run = script_run(script, ["{k}"], f'files = "data"\n{LINE}')
    run.train("stop.cost=16")
    assert len(set((tmp_path / "seen").read_text().splitlines())) == 2
    assert "data/vast is too large to copy" in str(run.summary["warnings"])


@pytest.mark.parametrize("keys", ["", 'files = "data"\ncopy_megabytes = 0'])
def test_a_late_write_to_a_shared_file_ends_the_job(script_run, tmp_path, keys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/table").write_text("0")
    script = f"[ -e {tmp_path}/ran ] && echo $1 > $2; touch {tmp_path}/ran; echo 1"
    run = script_run(script, ["{k}", "data/table"], f"{keys}\n{LINE}")
    assert "which all evaluations share, has changed" in run.train(status=1).stderr


def test_check_and_dry_run_leave_nothing(script_run, tmp_path):
    run = script_run("echo no licence >&2; exit 3")
    before = sorted(tmp_path.iterdir())
    errors = execute(DSML, "check", run.job, cwd=tmp_path, status=1).stderr
    assert "exited with status 3" in errors and "no licence" in errors
    run.train("--dry-run")
    assert sorted(tmp_path.iterdir()) == before


def test_a_missing_tmpdir_is_named(script_run, tmp_path):
    run = script_run("echo 1")
    errors = run.train(env=ENVIRONMENT | {"TMPDIR": f"{tmp_path}/none"}, status=1).stderr
    assert f"TMPDIR, which is {tmp_path}/none" in errors


@pytest.mark.parametrize("then", ["echo 12345", "exit 1", "sleep 0.5; rm big; exit 1"])
def test_a_full_tmpdir_loses_no_evaluation(script_run, tmp_path, then):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("a small file system needs user namespaces")
    fill = f"[ $TMPDIR != ${{TMPDIR#*/small/}} ] && {{ cat /dev/zero > big; {then}; exit; }}"
    script = f"k=$1; case $k in [3-5]*) {fill};; esac; {BOWL}"
    run, steady = (script_run(script, ["{k}"], LINE) for _ in range(2))
    small = tmp_path / "small"
    small.mkdir()
    mount = f'mount -t tmpfs -o size=1m none {small} && TMPDIR={small} exec "$@"'
    errors = execute(*private, "sh", "-c", mount, "-", *run.command(), status=1).stderr
    assert f"TMPDIR, which is {small}" in errors and "No space left" in errors
    run.train()
    steady.train()
    assert run.bits() == steady.bits() and run.summary["non_finite"] == 0


def test_a_nested_mpirun_stays_on_its_ranks_cores(script_run):
    core = max(os.sched_getaffinity(0))
    if is_mpich() or not core:
        pytest.skip("it needs Open MPI and two cores")
    script = f"{MPIRUN[0]} -n 1 grep Cpus_allowed_list /proc/self/status"
    rest = "score_label = 'Cpus_allowed_list'\ndimension = 1\n[cns]\nsamples = 2\n[stop]\ncost = 2"
    run = script_run(script, rest=rest)
    bound = ENVIRONMENT | {"OMPI_MCA_hwloc_base_binding_policy": "core"}
    execute("taskset", "-c", core, *run.command(), env=bound)
    assert run.summary["loss"] == core
