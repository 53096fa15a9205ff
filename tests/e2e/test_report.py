"""dsml-report and dsml-papers, on real runs."""

import base64
import json
import os
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import BUILD, DSML, ENVIRONMENT, ROOT, execute

import dsml
from dsml.report import command, curves, findings, groups, style

REPORT = BUILD / "bin" / "dsml-report"
WALK = """
[system]
name = "walk"
[dsml]
tuner = "off"
mu = 2
tau = 20
[stop]
generations = 400
"""
SPHERE = '[system]\nname = "sphere"\ndimension = 3\n[cns]\n[stop]\ngenerations = 40\n'
THIS_PYTHON = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.figures, self.links, self.text = set(), [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.figures += [value for key, value in attributes if key == "id"]
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def text_in_figures(self):
        pictures = (base64.b64decode(link.partition(",")[2]) for link in self.links)
        return " ".join(" ".join(ElementTree.fromstring(svg).itertext()) for svg in pictures)


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs dsml-report in this process, which has imported Matplotlib already."""

    def write(*arguments, status=0):
        page = tmp_path / "page.html"
        monkeypatch.setattr(sys, "argv", ["dsml-report", "-o", *map(str, [page, *arguments])])
        assert command.main() == status
        return Page(page) if status == 0 else None

    return write


def problems(trained):
    found = findings.examine(groups.Comparison([dsml.load(trained.folder)]))
    return [finding.headline for finding in found if finding.is_problem]


def test_the_page_of_the_longest_history(new_run):
    trained = new_run(WALK)
    trained.train("stop.generations=100000", "dsml.tau=8", 'history.fields=["x"]')
    execute(REPORT, trained.folder, env=THIS_PYTHON | {"MPLBACKEND": "TkAgg", "DISPLAY": ""})
    path = trained.folder / "report.html"
    page = Page(path)
    assert page.figures == [
        *("reward-cost", "reward-time", "timescales", "spread", "horizon", "selection"),
        *("state-1", "ranks"),
    ]
    assert all(link.startswith("data:image/svg+xml;base64,") for link in page.links)
    assert "No problem was found" in page.text and "Selection is better than chance" in page.text
    assert path.stat().st_size < 1e6


def test_figures_of_cns_as_files(new_run, report, tmp_path):
    """The manual's commands write PNG, which is the default."""
    trained = new_run(SPHERE)
    trained.train()
    page = report(trained.folder, "--figures", tmp_path / "figures", "--format", "PDF")
    assert {"loss-cost", "cns-means", "cns-spreads", "cns-distribution"} < set(page.figures)
    for name in page.figures:
        assert (tmp_path / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_a_posterior(new_run, report):
    trained = new_run(ROOT / "jobs" / "wiener.toml")
    trained.train()
    page = report(trained.folder)
    assert "Posterior of log_sigma" in page.text and "No problem was found" in page.text


def test_a_sweep_is_grouped_by_all_but_its_seed(new_run, report):
    trained = new_run(WALK + '[sweep]\nseed = [1, 2, 3]\n"dsml.mu" = [8, 2]\n')
    trained.train()
    sweep = dsml.load(trained.folder)
    comparison = groups.Comparison([sweep, sweep[0]])
    assert [(group.label, len(group.runs)) for group in comparison.groups] == [
        ("dsml.mu = 8", 3),
        ("dsml.mu = 2", 3),
    ]
    median = np.median(sweep.table["reward"][sweep.table["dsml.mu"] == 8])
    assert f"dsml.mu = 83{style.number(median)}" in report(trained.folder).text


def test_names_from_the_job_stay_text(new_run, report, tmp_path):
    name = r"<b>a & $\frac$ 率"
    trained = new_run(f"""
        [system]
        name = "sphere"
        [parameters.'{name}']
        kind = "log"
        lower = 1e-3
        upper = 10
        [cns]
        [stop]
        generations = 5
    """)
    trained.folder = tmp_path / "_<i>\x01"
    trained.train()
    page = report(trained.folder)
    assert not page.tags & {"b", "i"}
    assert f"CNS's mean of {name}" in page.text and "_<i>\\x01" in page.text
    assert name in page.text_in_figures()


def test_unlike_and_unfinished_runs_share_a_page(new_run, report, tmp_path):
    runs = [new_run(WALK), new_run(SPHERE)]
    for trained in runs:
        trained.train("stop.generations=1")
    (tmp_path / "status.json").write_text('{"state": "running", "updated": 0}')
    page = report(*(trained.folder for trained in runs), tmp_path)
    assert {"reward-cost", "loss-cost"} < set(page.figures)
    assert "The run has gone silent" in page.text


@pytest.mark.parametrize("seed", range(5))
def test_chance_is_told_from_selection(new_run, seed):
    drowned, clear = new_run(WALK), new_run(WALK)
    independent = (f"seed={seed}", "dsml.futures=independent")
    drowned.train(*independent, "system.reward_noise=1000")
    clear.train(*independent)
    assert "Selection is no better than chance" in problems(drowned)
    assert problems(clear) == []


@pytest.mark.parametrize("cause", ["system.drift=-5", "system.reward_noise=1e6"])
def test_no_progress_is_seen_without_futures(new_run, cause):
    trained = new_run(WALK)
    trained.train(cause, "dsml.selection=present", "dsml.futures=independent")
    assert "The reward has not clearly improved" in problems(trained)
    assert "dsml.tau has no effect with a selection that runs no futures" in problems(trained)


def test_a_timescale_at_its_limit(new_run):
    stuck, free = new_run(WALK), new_run(WALK)
    noisy = ("dsml.futures=independent", "system.reward_noise=20", "stop.generations=4000")
    tuned = (*noisy, "dsml.tuner=rdsa", "dsml.tuner_rate=0.05", "dsml.tau=8")
    stuck.train(*tuned, "dsml.max_tau=8")
    free.train(*tuned)
    assert "The timescale τ is stuck at its limit" in problems(stuck)
    assert "The timescale τ is stuck at its limit" not in problems(free)


def test_a_run_of_failed_evaluations(new_run, report):
    trained = new_run(WALK)
    trained.train("system.drift=1e307", status=1)
    assert {"The run failed", "Many evaluations failed"} <= set(problems(trained))
    page = report(trained.folder)
    assert "failures" in page.figures and "checks" not in page.text


def test_idle_ranks(new_run, report):
    trained = new_run(WALK)
    trained.train(ranks=4)
    assert problems(trained) == ["The ranks were mostly idle"]
    assert 'parallel = "ranks"' in (page := report(trained.folder)).text
    assert "timeline" in page.figures
    summary = trained.summary
    summary["ranks"]["busy_each"] = [0.9] * 4
    (trained.folder / "summary.json").write_text(json.dumps(summary))
    assert problems(trained) == []


def test_bad_usage_gets_one_line_and_harms_nothing(new_run, report, capsys):
    trained = new_run(SPHERE)
    trained.train()
    before = trained.bits()
    for arguments, cause in [
        ([], "required: RUN"),
        (["absent"], "absent: no such file"),
        ([trained.folder, "--format", "pdf"], "needs --figures"),
        ([trained.folder, "-o", trained.checkpoint], "must end in .html"),
    ]:
        report(*arguments, status=2)
        assert re.fullmatch(f"dsml-report: .*{cause}.*\n", capsys.readouterr().err)
    assert trained.bits() == before


def test_a_missing_package_gets_one_line(tmp_path):
    (tmp_path / "h5py.py").write_text("raise ModuleNotFoundError(name='h5py')")
    done = execute(REPORT, tmp_path, status=1, env=THIS_PYTHON | {"PYTHONPATH": str(tmp_path)})
    assert re.fullmatch("dsml-report: .*h5py is missing.*pip install.*apt install.*\n", done.stderr)


@pytest.mark.parametrize("seed", range(10))
def test_condensing_keeps_the_extremes_and_the_order(seed):
    stream = np.random.default_rng(seed)
    x = np.cumsum(stream.integers(0, 3, stream.integers(1, 5000)) ** 5).astype(float)
    y = stream.standard_cauchy(len(x))
    curve = curves.condense(x, y, log_x=seed % 2)
    assert len(curve.x) <= curves.POINTS and np.all(np.diff(curve.x) >= 0)
    assert (curve.low.min(), curve.high.max()) == (y.min(), y.max())
    assert np.all((curve.low <= curve.middle) & (curve.middle <= curve.high))


def test_bands_hold_finished_runs_and_drop_running_ones():
    lines = [
        curves.condense(np.array([0.0, end]), np.array([level, level]))
        for end, level in [(1, 0.0), (2, 4.0), (2, 8.0)]
    ]
    held = curves.combine(lines, [True, True, True])
    assert (held.low[-1], held.middle[-1], held.high[-1]) == (2, 4, 6)
    assert curves.combine(lines, [False, True, True]).middle[-1] == 6


def test_numbers_read_well():
    values = [0, -0.25, 3169.15, 999999.9, 2.5e7, -1e-9, np.nan]
    texts = ["0", "−0.25", "3,169", "1,000,000", "2.5·10⁷", "−10⁻⁹", "–"]
    assert list(map(style.number, values)) == texts


def test_the_papers_experiments_pass_their_checks(tmp_path):
    done = execute(BUILD / "bin" / "dsml-papers", "--quick", "-o", tmp_path, env=THIS_PYTHON)
    names = {picture.stem for picture in tmp_path.glob("*.png")}
    assert names == {"taffy", "fan", "landscape", "agent", "rastrigin", "wiener", "overview"}
    assert names == set(re.findall(r"^\| (\w+) \|.*\| ok \|$", done.stdout, re.MULTILINE))


def test_the_figures_of_a_front(model_run, report):
    source = """
    def objectives(width, kind):
        strength = width**0.5 * (2 if kind == "stiff" else 1)
        return {"a/b": width, "host": strength, "third": abs(width - 2)}
    """
    trained = model_run(
        source,
        '[parameters]\nwidth = { lower = 1, upper = 4 }\nkind = { choices = ["stiff", true] }\n'
        '[objectives]\n"a/b" = "min"\nhost = "max"\nthird = "min"\n[cns]\n[stop]\ncost = 40',
    )
    trained.train()
    front = dsml.load(trained.folder).front
    assert list(front) == ["width", "kind", "a/b", "outputs.host", "third"]
    assert np.array_equal(front["a/b"], front["width"]) and "stiff" in front["kind"]
    exported = json.loads(execute(DSML, "export", trained.folder, "--front", "-f", "json").stdout)
    assert exported == {name: values.tolist() for name, values in front.items()}
    page = report(trained.folder)
    assert page.figures[:3] == ["front", "front-profiles", "front-parameters"]
    assert "front-growth" in page.figures and "Most host" in page.text
