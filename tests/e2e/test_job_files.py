"""Jobs as people write them: each gives the clean result, or one message that names the cause."""

import pytest
from harness import ROOT, TRAIN, execute

JOB = """seed = 3
[system]
name = "ou"
reward_noise = 1.0

[dsml]
mutants = 10
mu = 5
tau = 20

[stop]
generations = 10
"""


def refusal(run, *arguments, **options):
    done = run.train(*arguments, status=2, **options)
    assert done.stderr.count("dsml-train:") == 1
    return done.stderr


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("mutants", "mutnats", 7, "did you mean dsml.mutants?"),
        ("reward_noise", "noise", 4, "did you mean system.reward_noise?"),
        ("name", "nmae", 3, "did you mean system.name?"),
        ("[stop]", "[stpo]", 11, "did you mean [stop]?"),
        ("[stop]", "[=stop]", 11, "a table's name"),
        ("[dsml]", "[dmsl]", 6, "did you mean [dsml]?"),
        ("generations = 10", "seed = 4", 12, "did you mean seed?"),
        ("tau = 20", "tau = 20\ncost = 5", 10, "did you mean stop.cost?"),
        ("tau = 20", "tau = 20\nTau = 30", 10, "dsml.tau is given twice"),
        ('"ou"', '"uo"', 3, 'one of "ou", "walk"'),
        ('"ou"', '"sphere"', 4, "unknown key system.reward_noise"),
        ("mu = 5", "mu = 0", 8, "whole number from 1"),
        ("mu = 5", "mu = 2.5", 8, "not 2.5"),
        ("mu = 5", "mu = true", 8, "not true"),
        ("mu = 5", 'mu = "5"', 8, 'not "5"'),
        ("mu = 5", "mu = 20", 9, "must be above dsml.mu"),
        ("seed = 3", "seed = -1", 1, "at least 0"),
        ("seed = 3", "seed = 1e30", 1, "whole number"),
        ("1.0", "nan", 4, "finite number"),
        ("1.0", "1,5", 4, "comma"),
        ("1.0", ".5", 4, "digit on both sides"),
        ("1.0", "True", 4, "lower case"),
        ("1.0", "", 4, "missing"),
        ('"ou"', "ou", 3, "needs quotes"),
        ('"ou"', "\u201cou\u201d", 3, "curly quotes"),
        ("seed = 3", "My first job", 1, "begins with #"),
        ("mu = 5", "mu: 5", 8, "colon"),
        ("generations = 10", "wall_time = 90s", 12, "needs quotes"),
        ("generations = 10", "wall_time = 90", 12, '"90s"'),
        ("generations = 10", '[history]\nfields = ["w"]', 13, 'are "z", "y"'),
        ("generations = 10", "[cns]", None, "one algorithm"),
        ('name = "ou"', 'library = "absent.so"', 3, "No such file"),
        ('name = "ou"', 'name = "ou"\nlibrary = "x.so"', 4, "beside system.name"),
        ("seed = 3", "a." * 30000 + "a = 1", 1, "dotted parts"),
        ("seed = 3", "a = " + "[" * 30000, 1, "nested"),
        ("generations = 10", "[sweep]\nseed = 1", 13, "list"),
        ("generations = 10", "[sweep]\nseed = [1, 1]", 13, "twice"),
        ("generations = 10", '[sweep]\n"dsml.mu" = [1, 0]', 13, "whole number from 1"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_gets_file_line_and_cause(new_run, old, new, line, cause):
    run = new_run(JOB.replace(old, new, 1))
    message = refusal(run)
    assert f"{run.job}:{line or ''}" in message
    assert cause in message
    assert not run.folder.exists()


@pytest.mark.mpi
def test_a_mistake_is_said_once_on_many_ranks(new_run):
    assert "did you mean" in refusal(new_run(JOB.replace("mutants", "mutant")), ranks=4)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + JOB,
        JOB.replace("\n", "\r\n"),
        JOB.upper(),
        "# A title\n\n\n" + JOB.replace(" = ", "\t=\t").rstrip(),
        JOB.replace("= 10", "= 1e1").replace("1.0", "1"),
        JOB + "wall_time = 01:00:00\n",
    ],
    ids=["bom", "crlf", "upper case", "spacing", "numbers", "bare time"],
)
def test_other_ways_to_save_it_give_the_same_bits(new_run, saved):
    clean, other = new_run(JOB), new_run("")
    other.job.write_bytes(saved.encode())
    clean.train()
    other.train()
    assert other.bits() == clean.bits()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (JOB.encode("utf-16"), "UTF-16"),
        (("# caf\u00e9\n" + JOB).encode("latin-1"), "UTF-8"),
        (b"", "[system]"),
        (b"#" * 5_000_000, "limit of 4 MB"),
        (b"".join(b"k%d = 1\n" % i for i in range(20000)), "limit of 10000 keys"),
    ],
    ids=["utf-16", "latin-1", "empty", "large", "many keys"],
)
def test_what_is_not_a_job(new_run, content, cause):
    run = new_run("")
    run.job.write_bytes(content)
    assert cause in refusal(run)


def test_a_folder_or_a_missing_file(new_run, tmp_path):
    assert "Is a directory" in refusal(new_run(tmp_path))
    assert "No such file" in refusal(new_run(tmp_path / "absent.toml"))


def test_set_overrides_and_is_named_in_messages(new_run):
    written, overridden = new_run(JOB.replace("mu = 5", "mu = 2\ntuner = 'off'")), new_run(JOB)
    written.train()
    overridden.train("dsml.mu=2", "dsml.tuner=off")
    assert overridden.bits() == written.bits()
    assert "--set dsml.muu=2: unknown key" in refusal(new_run(JOB), "dsml.muu=2")
    assert "KEY=VALUE" in refusal(new_run(JOB), "--set", "mu")


def test_a_changed_job_is_refused_with_the_difference_and_nothing_is_lost(new_run):
    run = new_run(JOB)
    run.train()
    before = run.checkpoint.read_bytes(), run.summary
    assert "dsml.mu is 6, and was 5" in refusal(run, "dsml.mu=6")
    assert "seed is 4, and was 3" in refusal(run, "seed=4")
    run.job.write_text(JOB.replace("reward_noise = 1.0", ""))
    assert "system.reward_noise is 0, and was 1" in refusal(run)
    assert (run.checkpoint.read_bytes(), run.summary) == before

    run.train("--fresh")
    assert run.folder.with_name("run0.old-1").joinpath("checkpoint.h5").read_bytes() == before[0]
    run.train("system.dt=0.01", "checkpoint.every=1s", "stop.generations=12")
    assert run.summary["generations"] == 12


def test_the_dry_run_prints_a_job_that_gives_the_same_bits(new_run):
    run = new_run(JOB)
    printed = run.train("--dry-run", "dsml.tuner=off").stdout
    assert not run.folder.exists()
    assert "cost of 470" in printed
    assert "Useful ranks: up to 14" in printed
    resolved = new_run(printed)
    resolved.train()
    run.train("dsml.tuner=off")
    assert resolved.bits() == run.bits()


@pytest.mark.parametrize("job", sorted((ROOT / "jobs").glob("*.toml")), ids=lambda job: job.name)
def test_the_example_jobs_run(job, tmp_path):
    assert "Useful ranks" in execute(TRAIN, job, "--dry-run").stdout
    execute(TRAIN, job, "--output", tmp_path, "--set", "stop.generations=1")
    assert list(tmp_path.rglob("checkpoint.h5"))
