import pytest

from sumlab.base.errors import UserError
from sumlab.config.loading import load_config, read_extended_config, resolve_config_values
from sumlab.config.yaml_text import dump_yaml


@pytest.fixture
def write_config(tmp_path):
    def write_config(text, name="custom.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / name)

    return write_config


def test_later_values_override_and_sections_merge(write_config):
    write_config("likelihood: {epochs: 9, lr: 1e-3}", "base.yaml")
    config = load_config(write_config("extends: [gecsum/default, base.yaml]\nlikelihood: {lr: 2e-5}"), ["seed=3"])
    assert (config.likelihood.epochs, config.likelihood.lr, config.likelihood.schedule) == (9, 2e-5, "linear")
    assert (config.seed, config.output_dir) == (3, "runs/custom")


def test_scientific_notation_is_a_number():
    assert load_config("sentmask/default", ["mask.xi=-1e6"]).mask.xi == -1_000_000


@pytest.mark.parametrize("name", ["gecsum/meqsum-base", "sentmask/gru"])
def test_resolved_config_round_trip(write_config, name):
    assert load_config(write_config(dump_yaml(resolve_config_values(name)))) == load_config(name)


def test_a_byte_order_mark_and_crlf_change_nothing(write_config):
    assert load_config(write_config(b"\xef\xbb\xbfextends: gecsum/default\r\nseed: 4\r\n")).seed == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("contrastiv: {}", "unknown key 'contrastiv'; did you mean 'contrastive'"),
        ("contrastive: {candidates: {cont: 3}}", "unknown key 'contrastive.candidates.cont'; did you mean 'count'"),
        ("seed: 1\nseed: 2", 'line 3: found duplicate key "seed"'),
        ("likelihood: {epochs: three}", "likelihood.epochs: Input should be a valid integer, not 'three'"),
        ("likelihood: {lr: .nan}", "likelihood.lr: Input should be"),
        ("decoding: {min_length: 200}", "min_length 200 is above max_length 128"),
        ("contrastive: {scorer: two-way}", "did you mean 'two_way'"),
        ("contrastive: {loss: 'no_such_module:loss'}", "cannot import 'no_such_module:loss'"),
        ("method: os", "not an installed package with the modules"),
        ("format: 2", "format: Input should be 1"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("seed: 2024-13-45", "month must be"),
        ("data:\n\ttrain: a.csv", "line 3"),
        ("a: " + "[" * 500 + "]" * 500, "more than 32 levels"),
        ("seed:\xa01\ndata: {}", "line 2: a no-break space"),
        ("a: &a [*a]", "more than 100,000 values"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "more than 100,000"),
    ],
    ids=range(17),
)
def test_invalid_config_raises_a_one_line_error(write_config, text, message):
    with pytest.raises(UserError) as raised:
        load_config(write_config(f"extends: gecsum/default\n{text}"))
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_missing_cyclic_and_undecodable_configs_are_rejected(write_config, tmp_path):
    with pytest.raises(UserError, match="did you mean 'gecsum/default'"):
        load_config("gecsum/defalt")
    write_config("extends: custom.yaml")
    with pytest.raises(UserError, match="extends itself"):
        read_extended_config(tmp_path / "custom.yaml")
    with pytest.raises(UserError, match="not UTF-8"):
        load_config(write_config("seed: 1".encode("utf-16")))
    with pytest.raises(UserError, match="key=value"):
        load_config("gecsum/default", ["seed"])


def test_an_override_with_a_colon_or_a_hash_is_text():
    config = load_config("gecsum/default", ["model.prefix=summarize: ", "data.train=set #2.csv", "data={id: a}"])
    assert (config.model.prefix, config.data.train, config.data.id) == ("summarize: ", "set #2.csv", "a")


def test_repeated_parents_are_resolved_once_and_limited(write_config, tmp_path):
    write_config("seed: 7", "0.yaml")
    for depth in range(1, 31):  # 2 ** 30 paths lead to 0.yaml.
        write_config(f"extends: [{depth - 1}.yaml, {depth - 1}.yaml]", f"{depth}.yaml")
    assert read_extended_config(tmp_path / "30.yaml") == {"seed": 7}
    with pytest.raises(UserError, match="more than 100 `extends` entries"):
        load_config(write_config(f"extends: {['0.yaml'] * 101}"))
    with pytest.raises(UserError, match="limit for a YAML file"):
        load_config(write_config("#" * 1_000_001))


def test_a_stored_config_refers_to_its_run_directory(write_config, tmp_path):
    path = write_config("extends: gecsum/default\noutput_dir: runs/original", "config.yaml")
    assert load_config(path).output_dir == "runs/original"
    write_config("{}", "environment.json")
    assert load_config(path).output_dir == str(tmp_path)
    assert load_config(path, ["output_dir=other"]).output_dir == "other"
