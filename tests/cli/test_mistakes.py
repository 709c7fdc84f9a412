"""A user's mistake gets one clear message. `Installation.run` fails on any traceback."""

import socket

import pytest
import yaml

from tests.cohort import cohort, recipe


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.yaml data.csv", "absent.yaml: No such file"),
        ("card 1 care", "It is a number such as 1"),
        ("suspend care 0", "It is a number such as 1"),
        ("promote absent 1", "There is no model 'absent'"),
        ("keys add caller --scope scor", "The scopes must be some of score,"),
        ("keys revoke absent", "There is no key named 'absent'"),
        ("keys add caller --scope score --reason caf\udce9", "cannot be written as utf-8"),
        ("audit prune", "There is no audit log in"),
        ("serve --bind 0.0.0.0:0", "--protected-network"),
        ("serve --bind 8000", "an IP address and a port"),
    ],
)
def test_a_wrong_argument_is_named(installation, arguments, message):
    assert message in installation.run(*arguments.split(), succeeds=False).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (yaml.dump(recipe(exlude=["sleep"])), "no key `exlude`. Did you mean `exclude`"),
        (yaml.dump(recipe(settings={"splitz": 3})), "no key `splitz`. Did you mean `splits`"),
        (yaml.dump(recipe() | {"kind": "bayes"}), "must be one of naive_bayes"),
        (yaml.dump(recipe(name="../care")), "`name` takes up to 63 lower-case"),
        (yaml.dump(recipe()) + "exclude: [sleep]\nexclude: [strain]\n", "`exclude` is given twice"),
        ("name: [", "not valid YAML"),
    ],
    ids=["key", "setting", "kind", "name", "repeated", "syntax"],
)
def test_a_wrong_recipe_is_named_and_nothing_is_stored(installation, text, message):
    (installation.folder / "recipe.yaml").write_text(text)
    cohort().write_csv(installation.folder / "data.csv")
    assert message in installation.run("train", "recipe.yaml", "data.csv", succeeds=False).stderr
    assert installation.store.names() == []


def test_a_taken_port_is_reported_at_once(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bind = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "Choose another with --bind" in installation.run("demo", "--bind", bind, succeeds=False).stderr


def test_a_key_is_printed_alone_and_kept_only_as_a_hash(installation):
    key = installation.run("keys", "add", "caller", "--scope", "score,explain", "--rate", "5").stdout
    assert key.startswith("cg_") and len(key.split()) == 1
    assert key.strip() not in (installation.home.api_keys / "keys.json").read_text()
    assert "score,explain" in installation.run("keys", "list").stdout
    assert "is taken" in installation.run("keys", "add", "caller", "--scope", "score", succeeds=False).stderr
