import importlib.resources
import json

import pytest

from chromagym.checks import InputError
from chromagym.scenarios.arenas import env_class
from chromagym.scenarios.reader import BUILTIN, load_scenario
from chromagym.scenarios.schema import scenario_schema

TEXT = """\
name: crépuscule
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1e3, kelvin: 3200K}
    - {at: 2, lux: 400 lux, kelvin: 2300}
agent: static
calibrate: [{lux: 1000 lux, kelvin: 3200K}]
seeds: 15                 # or a list
sweep:
  agent: [static, mine:make]
  env_args.lighting.1.lux: [400, 800]
expect:
  - {metric: success, min: 0.9, where: {agent: static}}
"""
ENV = "env: AiboFindBall-v0\n"
BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}" + f", *a{n}" * 30 + "]}\n" for n in range(8)
)


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "my café.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_scenario(str(path))

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_means_the_same_however_it_is_saved(load, encoding, newline):
    scenario = load(TEXT.replace("\n", newline).encode(encoding))
    keyframes = env_class(scenario.env).Settings(**scenario.env_args).lighting.keyframes
    assert scenario.name == "crépuscule"
    assert [(frame.lux, frame.kelvin) for frame in keyframes] == [(1000, 3200), (400, 2300)]
    assert [(light.lux, light.kelvin) for light in scenario.calibrate] == [(1000, 3200)]
    assert list(scenario.seed_list) == list(range(10_000, 10_015))


def test_the_grid_gives_one_scenario_a_cell(load):
    scenario = load(TEXT)
    cells = [scenario.cell(values, "sweep") for values in scenario.grid()]
    assert [(cell.agent, cell.env_args["lighting"][1]["lux"]) for cell in cells] == [
        ("static", 400),
        ("static", 800),
        ("mine:make", 400),
        ("mine:make", 800),
    ]
    assert (scenario.episode_count, cells[0].episode_count) == (60, 15)


def test_short_forms(load):
    scenario = load("env: chromagym:AiboFindBall-v0\nenv_args:\nsweep:\nseeds: [7, 3]")
    assert (scenario.name, scenario.env, scenario.seed_list) == ("my café", "AiboFindBall-v0", [7, 3])
    assert load(ENV + "name: 1.10").name == "1.10"
    assert load(ENV + "name: cafe\u0301").name == "caf\xe9"
    dated = load(ENV + "agent: mine:make\nagent_args: {a: &x 2027-01-04, b: &x =, c: *x}")
    assert dated.agent_args == {"a": "2027-01-04", "b": "=", "c": "="}


MISTAKES = [
    ("", "empty"),
    ("- a", "expected keys"),
    ("agent: static", "env: missing"),
    ("env: AiboFindBal-v0", "env: .*did you mean 'AiboFindBall-v0'"),
    (ENV + "agnet: static", "did you mean 'agent'"),
    (ENV + "agent: statik", "agent: .*did you mean 'static'"),
    (ENV + "lux: 400", "did you mean 'env_args.lux'"),
    (ENV + "seeds: 1\nseeds: 2", "line 3: seeds: duplicate key, first given on line 2"),
    (ENV + "env_args: {<<: {kelvin: 2300}, lux: 1, lux: 2}", "env_args.lux: duplicate"),
    (ENV + "env_args: {kelvn: 2300}", "env_args: .*did you mean 'kelvin'"),
    (ENV + "env_args: {lux: .nan}", "env_args: lux: .*nan"),
    (ENV + "env_args:\n\tlux: 1", "line 3.*not tabs"),
    (ENV + "description: dusk: a test", "line 2.*quotes"),
    (ENV + "calibrate: {lux: 400}", "calibrate: must be a list"),
    (ENV + "calibrate: [{lux: bright}]", "calibrate.0.lux: .*'bright'"),
    (ENV + "seeds: 0", "seeds.*greater than or equal to 1"),
    (ENV + "seeds: true", "seeds.*whole number"),
    (ENV + "seeds: [1, 1]", "seeds.*listed twice"),
    (ENV + "seeds: [-1]", "seeds.*-1"),
    (ENV + "seeds: 2027-13-45", "seeds.*'2027-13-45'"),
    (ENV + "seeds: 0x" + "f" * 5000, "line 2: seeds: a number is longer"),
    (ENV + "env_args: {ball: [1.35, 1.95]}", "env_args: ball: .* is inside pink-yellow"),
    (ENV + "env_args: {robots: 1}\nsweep: {env_args.start: [[0, 0, 0], [-1, 0.8, 0]]}", "inside robot 0"),
    (ENV + "env_args: {start: [1, 0, 0], ball: [1.05, 0]}", "under the robot"),
    (ENV + "seeds: 1" + "0" * 30, "limit of 1,000,000 episodes"),
    (ENV + "seeds: 500001\nsweep: {env_args.lux: [1, 2]}", "limit of 1,000,000 episodes"),
    (ENV + "sweep: {env_args.luxx: [1]}", "sweep: env_args: .*did you mean 'lux'"),
    (ENV + "sweep: {env_args.lux: [1, -2]}", "sweep: env_args: lux: .*-2"),
    (ENV + "sweep: {env_args.lux: [400, 1,000]}", "write 1000, not 1,000"),
    (ENV + "sweep: {env_args.lux: 400}", "sweep.env_args.lux: .*list"),
    (ENV + "sweep: {env_args.lux: []}", "sweep.env_args.lux: .*at least 1"),
    (ENV + "sweep: {seeds: [1, 2]}", "seeds cannot be swept"),
    (TEXT.replace("lighting.1", "lighting.2"), "sweep: env_args.lighting.2.lux: .*list of 2"),
    (TEXT.replace("metric: success", "metric: sucess"), "expect.0.metric: .*'success'"),
    (TEXT.replace("min: 0.9, ", ""), "expect.0: give min, max or both"),
    (TEXT.replace("{agent: static}", "{agent: paper}"), "expect.0.where: no cell has agent = 'paper'"),
    (TEXT.replace("{agent: static}", "{agnt: static}"), "expect.0.where: .*did you mean 'agent'"),
    (TEXT + "---\n" + TEXT, "single document"),
    (TEXT.encode("cp1252"), "save it as UTF-8"),
    (ENV + "agent: !!python/object/apply:os.getcwd []", "line 2: agent: the tag 'python.*not read"),
    (ENV + "#" * 300_000, "limit of 256 KiB"),
    (BOMB, "aliases are expanded"),
    (ENV + "env_args: &loop {camera: *loop}", "contains itself"),
    ("- " * 5000, "nested more than"),
]


@pytest.mark.parametrize(("text", "cause"), MISTAKES, ids=[cause for _, cause in MISTAKES])
def test_a_mistake_is_named_with_its_file_key_and_cause(load, text, cause):
    with pytest.raises(InputError, match=rf"my café\.yaml: .*{cause}"):
        load(text)


def test_a_missing_scenario_is_named(tmp_path):
    with pytest.raises(InputError, match="did you mean 'sudden-dusk'"):
        load_scenario("sudden_dusk")
    with pytest.raises(InputError, match=r"Cannot read demo\.yml: No such file"):
        load_scenario("demo.yml")
    with pytest.raises(InputError, match="Is a directory"):
        load_scenario(tmp_path)


@pytest.mark.parametrize("name", BUILTIN)
def test_built_in_scenarios_load(name):
    scenario = load_scenario(name)
    assert scenario.name == name
    assert scenario.description


def test_the_published_schema_is_in_step():
    published = importlib.resources.files("chromagym.scenarios") / "scenario.schema.json"
    is_in_step = json.loads(published.read_bytes()) == scenario_schema()
    assert is_in_step, "Run: chromagym schema > scenarios/scenario.schema.json"
