"""CNS through the real program: search spaces, noise, families and resuming."""

import sys

import numpy as np
import pytest
from harness import PLUGINS, ROOT, execute

EXAMPLE = ROOT / "jobs" / "laplace-family.c"
CLOSED_FORM = f"""
#define dsml_family_v1 by_least_squares
#include "{EXAMPLE}"
#undef dsml_family_v1
static void natural(dsml_distribution *self, const double *point, double *direction) {{
  score(self, point, direction);
  for (size_t i = 0; i < self->dimension; i++)
    direction[i] *= exp(2 * self->parameters[self->dimension + i]);
}}
DSML_EXPORT const dsml_family dsml_family_v1 = {{
  SIZE, "closed", parameter_count, start, sample, locate, NULL, natural}};
"""
MIXED = """
[parameters.shift]
start = 3.0
spread = 0.5
[parameters.rate]
kind = "log"
lower = 1e-7
upper = 1.0
[parameters.layers]
kind = "integer"
lower = 1
upper = 40
[parameters.width]
kind = "integer"
[parameters.colour]
choices = ["red", "green", "blue", "grey"]
start = "red"
"""
MIXED_CENTRE = "centre = [-1.5, 3e-5, 40, -7.2, 2]"
CHOICES = "".join(f'[parameters.p{i}]\nchoices = ["a", "b", "c"]\n' for i in range(12))


def bowl(system="", cns="", rest="", stop="cost = 3000"):
    library = f'library = "{PLUGINS}/bowl.so"'
    return f"[system]\n{library}\n{system}\n[cns]\n{cns}\ncostly = false\n[stop]\n{stop}\n{rest}"


def trained(new_run, job, *settings):
    run = new_run(job)
    run.train(*settings)
    return run


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    """Plug-ins compiled against the header as it was first released."""
    folder = tmp_path_factory.mktemp("families")
    (folder / "closed.c").write_text(CLOSED_FORM)
    flags = ["-shared", "-fPIC", f"-I{ROOT}/tests/formats/v1/include", f"-I{ROOT}/include"]
    for name, source, size in [
        ("scored", EXAMPLE, "0"),
        ("mixture", ROOT / "jobs" / "mixture-family.c", "0"),
        ("closed", folder / "closed.c", "sizeof(dsml_family)"),
        ("short", folder / "closed.c", "offsetof(dsml_family, natural_score)"),
    ]:
        execute("cc", *flags, f"-DSIZE={size}", source, "-o", folder / f"{name}.so", "-lm")
    return folder


@pytest.mark.parametrize("name", ["scored", "closed", "mixture"])
def test_a_family_from_a_plug_in(new_run, families, name):
    job = bowl("centre = 2", f'library = "{families}/{name}.so"', stop="target = 1e-8\ncost = 1e5")
    run = trained(new_run, job)
    assert run.summary["stop_reason"] == "target"
    assert run["cns/mean"] == pytest.approx(2, abs=1e-3)


def test_a_family_s_table_is_read_no_further_than_its_size(new_run, families):
    run = new_run(bowl(cns=f'library = "{families}/short.so"'))
    assert "has a table with no score" in run.train(status=2).stderr


SEARCHES = {
    "full": bowl("centre = 1", "tolerance = 0.1\nlower = -3\nupper = 3\nmax_samples = 32"),
    "diagonal": bowl("centre = 1", 'tolerance = 0.1\nfamily = "diagonal"\nmax_samples = 32'),
    "pairs": bowl("dimension = 1000", "tolerance = 0.3\nmax_samples = 48"),
    "mixture": bowl("dimension = 2", 'tolerance = 0.1\nlibrary = "FAMILIES/mixture.so"'),
    "plug-in": bowl("dimension = 2", 'tolerance = 0.1\nlibrary = "FAMILIES/scored.so"'),
    "categorical": bowl(cns="samples = 40", rest=CHOICES),
    "mixed": bowl(MIXED_CENTRE, "tolerance = 0.1", MIXED),
    "noisy": bowl('noise = "independent"\ndeviation = 0.1', "tolerance = 0.1"),
    "constrained": bowl("least_sum = 1", "tolerance = 0.1"),
    "surrogate": bowl("cap = 5\ndimension = 3", "tolerance = 0.1\nsurrogate = true"),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_the_same_bits_across_ranks_stops_and_restarts(new_run, families, name):
    job = SEARCHES[name].replace("FAMILIES", str(families)).replace("cost = 3000", "")
    whole, stepped = trained(new_run, job, "stop.generations=120"), new_run(job)
    last_before_restart = np.flatnonzero(np.diff(whole["history/restarts"])) + 1
    assert len(last_before_restart)
    stops = {1, 3, 120} | {g + k for g in last_before_restart[:3] for k in (-1, 0, 3)}
    for generation in sorted(g for g in stops if g <= 120):
        ranks = 3 if generation == last_before_restart[0] + 3 else None
        stepped.train(f"stop.generations={generation}", "run.share=always", ranks=ranks)
    assert stepped.bits() == whole.bits()


def test_the_loss_s_offset_scale_and_sign_change_nothing(new_run):
    plain = trained(new_run, bowl("centre = 1"))
    assert plain["history/restarts"][-1] > 0
    for scale in (2.0**-200, -(2.0**100)):
        scaled = trained(new_run, bowl(f"centre = 1\nscale = {scale}"))
        assert np.array_equal(scaled["history/mean_0"], plain["history/mean_0"])
    shifted = trained(new_run, bowl("centre = 1\noffset = 1000"))
    assert np.array_equal(shifted["history/mean_0"][:50], plain["history/mean_0"][:50])


def test_an_offset_breaks_the_raw_update_alone(new_run):
    job = ROOT / "jobs" / "rastrigin-paper.toml"
    assert trained(new_run, job).summary["loss"] < 0.01
    job = bowl("offset = 1e5", "mean = 1\nsamples = 40", stop="generations = 200")
    assert trained(new_run, job, "cns.update=baseline").summary["loss"] < 1e5 + 0.1
    broken = trained(new_run, job, "cns.update=raw").summary
    assert broken["generations"] < 200
    assert broken["loss"] > 1e5 + 0.1


def test_without_noise_the_answer_is_the_best_scored_and_a_target_costs_nothing(new_run):
    run = trained(new_run, bowl("centre = 1", "samples = 8", stop="target = 1e-6"))
    assert run.summary["cost"] == 8 * run.summary["generations"] + 1  # the start
    assert np.array_equal(run["history/loss"], np.minimum.accumulate(run["history/best"]))
    assert run.summary["loss"] == run["history/loss"][-1] <= 1e-6 < run["history/loss"][-2]


def test_restarts_grow_the_population_until_their_limit(new_run):
    run = trained(new_run, bowl(cns="restarts = 9\nsamples = 6\nmax_samples = 20", stop=""))
    assert run.summary["stop_reason"] == "converged"
    assert run["history/restarts"][-1] == 9
    assert set(run["history/samples"]) == {6, 12, 20}


@pytest.mark.parametrize("single", ["false", "true"])
@pytest.mark.parametrize("family", ["full", "diagonal"])
def test_an_optimum_on_the_bounds(new_run, family, single):
    system = f"centre = [-5, 0.4, 5]\ndimension = 3\nleast = 0.1\nmost = 0.7\nsingle = {single}"
    cns = f'lower = 0.1\nupper = 0.7\nsigma = 50\nfamily = "{family}"'
    run = trained(new_run, bowl(system, cns, stop="generations = 200"))
    assert run["state/x"] == pytest.approx([0.1, 0.4, 0.7], abs=1e-6)


def test_a_bound_on_one_side_with_the_start_upon_it(new_run):
    cns = "mean = 0\nlower = [0, 0, 0, 0]\nupper = [inf, inf, 1, inf]"
    run = trained(new_run, bowl("centre = [-1, 3]\nleast = 0", cns))
    assert run["state/x"] == pytest.approx([0, 3, 0, 3], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_every_kind_of_parameter_at_once(new_run, seed):
    run = trained(new_run, bowl(MIXED_CENTRE, rest=MIXED), f"seed={seed}")
    assert run.summary["parameters"] == {
        "shift": pytest.approx(-1.5, abs=1e-4),
        "rate": pytest.approx(3e-5, rel=1e-4),
        "layers": 40,
        "width": -7,
        "colour": "blue",
    }
    assert run["cns/covariance"].shape == (4, 4)
    assert run["cns/probabilities"].sum() == pytest.approx(1)


def test_choices_alone_and_integers_alone(new_run):
    """Chance would need half a million evaluations for the first, and far more for the second."""
    stop = "target = 0\ncost = 2000"
    choices = bowl("centre = [2, 0, 1]", 'family = "categorical"', CHOICES, stop)
    integers = bowl("centre = [17, -4]\ndimension = 12", 'kind = "integer"\nsigma = 5', stop=stop)
    for job in (choices, integers):
        assert trained(new_run, job).summary["stop_reason"] == "target"


def test_a_constraint_that_the_start_breaks(new_run):
    run = trained(new_run, bowl("least_sum = 8", "sigma = 0.5", stop="cost = 1e4"))
    assert run["state/x"] == pytest.approx(2, abs=1e-3)


def test_a_constraint_that_nothing_meets(new_run):
    run = new_run(bowl("least_sum = 1e200"))
    assert "no sample met the constraints of bowl" in run.train(status=1).stderr


@pytest.mark.parametrize(
    ("system", "cns"),
    [
        ("nan_beyond = 1", "sigma = 100"),
        ("nan_beyond = 16\ncentre = 5\ndimension = 2", "sigma = 0.1\nsamples = 100"),
        ("cap = 16\ncentre = 5\ndimension = 2", "sigma = 0.1\nsamples = 100"),
        ("nan_beyond = 4", "surrogate = true"),
    ],
)
def test_a_start_where_scores_say_nothing(new_run, system, cns):
    run = trained(new_run, bowl(system, cns, stop="target = 1e-8\ncost = 2e4"))
    assert run.summary["stop_reason"] == "target"
    assert run.summary["non_finite"] > 0 or "cap" in system


@pytest.mark.parametrize("noise", ["none", "shared"])
def test_a_restart_where_no_score_is_finite_does_not_fail_the_run(new_run, noise):
    system = f'nan_beyond = 0.01\nnoise = "{noise}"'
    run = trained(new_run, bowl(system, "sigma = 1", stop="generations = 1500"))
    assert run["history/restarts"][-1] > 1
    assert run["state/x"] == pytest.approx(0, abs=1e-6)


def test_shared_noise_cancels_and_a_restart_keeps_the_answer(new_run):
    job = bowl('noise = "shared"\ncentre = 1', rest='[history]\nfields = ["x"]', stop="cost = 2e4")
    run = trained(new_run, job)
    restarted = run["history/restarts"] > 0
    assert restarted.any()
    assert run["history/state/x"][restarted] == pytest.approx(1, abs=1e-6)
    assert set(run["history/samples"][:80]) == {8}


@pytest.mark.parametrize("noise", ["independent", "hidden"])
def test_effort_grows_when_noise_swamps_the_ranking(new_run, noise):
    job = bowl(f'noise = "{noise}"', "mean = 3", stop="cost = 1e5")

    def error(run):
        return np.sum(run["state/x"] ** 2)

    runs = [trained(new_run, job, f"seed={seed}") for seed in range(5)]
    fixed = [trained(new_run, job, f"seed={seed}", "cns.max_effort=1") for seed in range(5)]
    assert np.median([*map(error, runs)]) < min(0.02, np.median([*map(error, fixed)]) / 3)
    for run in runs:
        assert np.array_equal(run["state/x"], run["cns/mean"])
        assert run["history/samples"].max() > 8
        assert 1 < (run["history/samples"] * run["history/rollouts"]).max() <= 8 * 256


@pytest.mark.parametrize("score", ["mean", "final"])
def test_a_field_of_a_dynamical_system(new_run, score):
    mean, variance, y = 2.0, 0.0, [0.0]
    for _ in range(100):
        y.append(y[-1] + 0.01 * (mean**3 + 3 * mean * variance - y[-1]))
        mean, variance = 0.99 * mean, 0.99**2 * variance + 0.01
    expected = np.mean(y[1:]) if score == "mean" else y[-1]
    job = '[system]\nname = "ou"\n[cns]\nfield = "z"\nlower = -1\nupper = 2\nsteps = 100\n'
    job += "rollouts = 3\n[stop]\ngenerations = 40\n[summary]\nsamples = 4000"
    run = trained(new_run, job, f"cns.score={score}")
    assert run["state/z"] == pytest.approx(2, abs=1e-3)
    assert run["state/y"] == 0
    assert run.summary["reward"] == pytest.approx(expected, abs=0.06)
    assert run["history/cost"][0] == (4 + 1) * 3 * (200 if score == "mean" else 101)


def test_a_search_goes_on_from_another_run_s_answer(new_run):
    first = trained(new_run, bowl(MIXED_CENTRE, rest=MIXED))
    rest = MIXED.replace("start = 3.0", "").replace('start = "red"', "")
    rest += f'[start]\nfrom = "{first.folder}"'
    second = trained(new_run, bowl(MIXED_CENTRE, "sigma = 0.01", rest, "generations = 1"))
    assert second["history/mean_0"][0] == first["state/x"][0]
    assert second["history/mean_2"][0] == 40
    assert second["cns/probabilities"].argmax() == 2


def test_a_hundred_thousand_dimensions(new_run):
    job = '[system]\nname = "sphere"\ndimension = 1e5\n[cns]\nmean = 3\n[stop]\ngenerations = 90'
    run = new_run(job)
    # A child's peak starts from its parent's size, so a small process in between measures it.
    measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)"
    measure += "[2].ru_maxrss)"
    kilobytes = execute(
        sys.executable, "-c", measure, *run.command("--quiet", "cns.family=diagonal")
    ).stdout
    assert int(kilobytes) < 195_000
    assert (np.diff(run["history/batch"][29::20]) < 0).all()
    assert run["cns/variance"].shape == (100_000,)


@pytest.mark.mpi
def test_a_dry_run_suggests_samples_for_the_ranks(new_run):
    said = new_run(bowl()).train("--dry-run", ranks=3).stdout
    assert "For 3 working ranks, parallel = 3" in said
    assert "\nsamples = 8" in said


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (
            bowl(cns="mean = [1, 2]"),
            ":5: cns.mean has 2 numbers; give one, or one for each of the 4",
        ),
        (bowl(cns="sigma = 0"), ":5: cns.sigma must be above 0"),
        (bowl(cns="mean = inf"), ":5: cns.mean must be from"),
        (bowl(cns="mean = [0, 0, 2, 0]\nupper = 1"), "between lower and upper (coordinate 2)"),
        (bowl(cns="upper = 1\nlower = 2"), ":5: cns.upper must leave lower below upper"),
        (bowl(cns='mean = 0\nkind = "log"'), ":5: cns.mean must be above 0 on a log scale"),
        (bowl(cns='field = "y"'), 'real numbers to search, and bowl has "x"'),
        (bowl(cns="steps = 5"), ":5: cns.steps needs a system that takes steps"),
        (bowl(cns="rate = 0.1"), ":5: cns.rate has no effect here"),
        (bowl(cns="samples = 1"), ":5: cns.samples must be a whole number from 2"),
        (bowl(cns="sigam = 1"), "sigma"),
        (bowl(cns='family = "categorical"'), "needs every parameter to have choices"),
        (bowl(cns="surrogate = true", rest=MIXED), "cannot model parameters that have choices"),
        (bowl("dimension = 41", "surrogate = true"), "models up to 40 coordinates"),
        (bowl(cns=f'library = "{PLUGINS}/bowl.so"'), "exports no dsml_family_v1"),
        ('[system]\nname = "ou"\n[cns]', ':3: cns needs field = "NAME"'),
        ('[system]\nname = "sphere"\ndimension = 2\n[cns]\n' + MIXED, "names 5, but the field"),
        ('[system]\nname = "sphere"\ndimension = 1e6\n[cns]\nfamily = "full"', '"diagonal"'),
    ],
    ids=lambda value: "" if "[system]" in value else value,
)
def test_a_bad_job(new_run, job, message):
    assert message in new_run(job).train(status=2).stderr


def test_shaping_steers_the_search_and_stays_out_of_the_score(model_run):
    source = "def loss(x):\n    return {'loss': (x[0] - 5) ** 2, 'pull': (x[0] - 7) ** 2}"
    job = "dimension = 1\n[cns]\nshaping = 'pull'\n[stop]\ngenerations = 60\n"
    run, shared = model_run(source, job), model_run(source, job)
    run.train("cns.restarts=0")
    shared.train("cns.restarts=0", "run.share=always", ranks=3)
    assert shared.bits() == run.bits()
    assert run["state/x"] == pytest.approx([6], abs=1e-3)
    assert run.summary["loss"] == pytest.approx(1, abs=1e-2) == run["history/batch"][-1]
    assert "no score had an output pul" in model_run(source, job).train("cns.shaping=pul").stderr
