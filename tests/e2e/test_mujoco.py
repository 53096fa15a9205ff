import importlib.util
import itertools
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, ROOT, execute

# A point of 2 kg on a sloping slide, without gravity.
BEAD = """<mujoco>
  <option timestep="0.01" gravity="0 0 0"/>
  <size njmax="20" nconmax="4"/>
  <worldbody>
    <site name="goal" pos="3 0 4"/>
    <body name="bead" pos="0 0 1" euler="0 60 0">
      <joint name="slide" type="slide" axis="1 0 0"/>
      <geom size="0.1" mass="2"/>
    </body>
  </worldbody>
  <actuator><motor joint="slide" ctrllimited="true" ctrlrange="2 6"/></actuator>
  <sensor><jointvel name="speed" joint="slide"/></sensor>
  <keyframe><key name="far" qpos="5"/></keyframe>
</mujoco>"""
# Contacts, friction, an actuator with a state, a sensor, and free and ball joints.
CRAWLER = """<mujoco>
  <size njmax="60" nconmax="12"/>
  <option timestep="0.005" iterations="3"/>
  <worldbody>
    <geom type="plane" size="5 5 1"/>
    <body pos="0 0 0.1">
      <freejoint name="root"/>
      <geom type="box" size="0.2 0.1 0.1"/><site name="chest"/>
      <body pos="0.2 0 0">
        <joint name="arm" axis="0 1 0" damping="1"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.05"/>
        <body pos="0.35 0 0"><joint type="ball" damping="0.1"/><geom size="0.05"/></body>
      </body>
    </body>
  </worldbody>
  <actuator><general joint="arm" gear="20" dyntype="filter" dynprm="0.05"/></actuator>
  <sensor><accelerometer site="chest"/></sensor>
</mujoco>"""
JOB = """
[system]
name = "mujoco"
model = "model.xml"
report_steps = 10
[dsml]
selection = "none"
mu = 10
[stop]
generations = 1
"""


@pytest.fixture
def with_model(new_run, tmp_path):
    def make(text):
        (tmp_path / "model.xml").write_text(text)
        return new_run(JOB)

    return make


# A policy of zeros pushes with the middle of the range: 4 N, for 10 steps of 2 times 0.01 s.
PLACES = np.cumsum(2 * 0.01 * np.arange(1, 21)) * 0.01
X, Z = PLACES * np.cos(np.pi / 3), 1 - PLACES * np.sin(np.pi / 3)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ([], (X[-1] - X[-3]) / 0.02),
        (['system.reward="upright"'], 0.75),
        (['system.reward="upright"', "system.speed_cost=2"], 0.75 - 2 * 0.4**2),
        (['system.reward="height"'], Z[-1]),
        (['system.reward="reach"', 'system.target="goal"'], -np.hypot(3 - X[-1], 4 - Z[-1])),
        (['system.reward="sensor"', 'system.sensor="speed"'], 0.38),
    ],
)
def test_rewards_follow_from_newton(with_model, settings, expected):
    run = with_model(BEAD)
    run.train("system.substeps=2", *settings)
    assert run["state/qpos"] == pytest.approx([PLACES[-1]])
    assert run.summary["reward"] == pytest.approx(expected)
    assert run.summary["metrics"]["distance"] == pytest.approx(X[-1])


@pytest.mark.parametrize("hidden", [0, 3])
def test_the_policy_is_laid_out_as_documented(with_model, hidden):
    run = with_model(BEAD)
    fields = ["policy", "qpos", "qvel", "sensordata", "time", "reward"]
    settings = ["system.drift=0.3", "system.period=0.7", "system.control_cost=2", "dsml.mu=1"]
    settings += ['system.reward="upright"', "stop.generations=5", f"history.fields={fields}"]
    run.train(f"system.hidden={hidden}", *settings)
    policy, qpos, qvel, sensors, time, reward = (run[f"history/state/{name}"] for name in fields)
    phase, weights = 2 * np.pi * time[-2] / 0.7, policy[-1]
    values = np.hstack([qpos[-2], qvel[-2], sensors[-2], np.sin(phase), np.cos(phase)])
    for units in filter(None, (hidden, 1)):
        layer, weights = np.split(weights, [units * (len(values) + 1)])
        values = np.tanh(layer.reshape(units, -1) @ [*values, 1])
    assert not len(weights)
    assert (qvel[-1] - qvel[-2]) / 0.01 == pytest.approx((4 + 2 * values) / 2)
    assert reward[-1] == pytest.approx(0.75 - 2 * values[0] ** 2)


def test_an_episode_starts_again_from_the_keyframe(with_model):
    run = with_model(BEAD)
    run.train('system.keyframe="far"', "system.episode=4")
    assert run["state/steps"] == 2
    assert run["state/qpos"] == pytest.approx([5 + PLACES[1]])


def test_contacts_keep_their_bits_across_ranks_and_resume(with_model):
    settings = ['dsml.selection="future"', 'dsml.tuner="off"', "dsml.tau=40", "system.drift=0.1"]
    settings += ['system.unseen="root"', "system.control_noise=0.1", "system.start_noise=0.01"]
    settings += ["system.episode=45", 'run.share="always"']
    alone, together = with_model(CRAWLER), with_model(CRAWLER)
    alone.train(*settings, "stop.generations=8")
    together.train(*settings, "stop.generations=3", ranks=3)
    together.train(*settings, "stop.generations=8")
    assert together.bits() == alone.bits()
    assert alone["state/act"].any()
    assert len(alone["state/policy"]) == (5 + 2 + 4) + 10 + 3 + 1


def build_against_the_wheel(plugin):
    wheel = Path(importlib.util.find_spec("mujoco").origin).parent
    sources = (ROOT / "src/systems/plugins/mujoco").glob("*.c")
    folders = [f"-I{folder}" for folder in (ROOT / "include", ROOT / "src", wheel / "include")]
    libraries = [BUILD / "src/base/libdsml_base.a", *wheel.glob("libmujoco.so*"), "-lm", "-lz"]
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-Wl,-rpath,{wheel}"]
    execute("cc", *flags, *folders, *sources, *libraries, "-o", plugin)


def test_a_delayed_actuator_keeps_its_bits_across_ranks_and_resume(new_run, tmp_path):
    build_against_the_wheel(tmp_path / "mujoco.so")
    (tmp_path / "model.xml").write_text(BEAD.replace("<motor ", '<motor delay="0.05" nsample="8" '))
    job = JOB.replace('name = "mujoco"', 'library = "mujoco.so"')
    settings = ['dsml.selection="future"', 'dsml.tuner="off"', "dsml.tau=20", "system.drift=0.1"]
    alone, together = new_run(job), new_run(job)
    alone.train(*settings, "stop.generations=8")
    together.train(*settings, "stop.generations=3", "run.share=always", ranks=3)
    together.train(*settings, "stop.generations=8")
    assert together.bits() == alone.bits()
    assert alone["state/other_state"].any()


def test_a_simulation_that_blows_up_loses_and_leaves_no_log(with_model, tmp_path):
    run = with_model(BEAD.replace('ctrlrange="2 6"', 'ctrlrange="-1 1" gear="3e10"'))
    settings = ['dsml.selection="present"', "dsml.mu=1", "dsml.mutants=40", "system.drift=1"]
    run.train(*settings, cwd=tmp_path)
    assert 0 < run.summary["non_finite"] < 40
    assert np.isfinite(run.summary["reward"])
    assert not list(tmp_path.rglob("MUJOCO_LOG.TXT"))


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (BEAD.replace("<geom ", "<geom colour='1' "), [], ["model.xml", "colour", "line 8"]),
        (BEAD[:200], [], ["model.xml", "XML"]),
        ("", [], ["model.xml"]),
        (
            BEAD.replace("<size", '<option><flag sensornoise="enable"/></option><size'),
            [],
            ["noise"],
        ),
        (BEAD.replace('njmax="20"', 'njmax="2000000"'), [], ["model.xml"]),
        ("<mujoco/>", [], ["no actuator"]),
        (BEAD, ['system.body="bed"'], ["system.body", "bead"]),
        (BEAD, ['system.unseen=["slid"]'], ["system.unseen", "slide"]),
        (BEAD, ['system.reward="reach"'], ["system.target", "goal"]),
        (BEAD, ['system.sensor="speed"'], ['system.reward = "sensor"']),
        (
            CRAWLER.replace('nconmax="12"', 'nconmax="1"').replace("0 0 0.1", "0 0 0"),
            [],
            ["nconmax"],
        ),
    ],
    ids=itertools.count(),
)
def test_a_bad_model_gets_one_message(with_model, model, settings, words):
    message = with_model(model).train(*settings, status=2).stderr
    assert all(word in message for word in words), message
    assert len(message.splitlines()) == 1


def test_cns_balances_the_pole_from_hanging(new_run):
    run = new_run(ROOT / "jobs" / "cartpole.toml")
    run.train("stop.generations=1", "cns.sigma=1e-9")
    assert run.summary["metrics"]["mean_reward"] < 0.01

    def balances(seed):
        run = new_run(ROOT / "jobs" / "cartpole.toml")
        run.train(f"seed={seed}")
        return run.summary["metrics"]["least_late_reward"] > 0.98

    # A few seeds in a hundred settle for spinning it, and rounding on this CPU decides which.
    assert any(map(balances, (1, 2, 3)))


def test_cns_makes_the_swimmer_swim(new_run):
    run = new_run(ROOT / "jobs" / "swimmer.toml")
    run.train("stop.cost=1.5e5")
    assert run.summary["metrics"]["distance"] > 2


def test_dsml_makes_it_swim_where_drift_alone_does_not(new_run):
    selected, control = (new_run(ROOT / "jobs" / "swimmer-dsml.toml") for _ in range(2))
    selected.train("stop.generations=50")
    control.train("stop.generations=50", 'dsml.selection="none"')
    assert selected["state/qpos"][0] > 2 > control["state/qpos"][0]
