import gzip

import pytest

from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import read_recipe

HEAD = "name: care\nkind: chaid\npurpose: p\npopulation: p\noutcome: {column: y, positive: yes}\n"


def test_values_stay_as_typed(tmp_path):
    (path := tmp_path / "recipe.yaml").write_text(
        HEAD
        + "filter: {code: [0110, 1.50]}\nfeatures: {a: {levels: [No, Yes, null], optional: true, min: 0}}\ncutoff: .2",
        encoding="utf-8-sig",
    )
    recipe = read_recipe(path)
    assert (recipe.outcome.positive, recipe.filter, recipe.cutoff) == ("yes", {"code": ("0110", "1.50")}, 0.2)
    assert (recipe.features["a"].levels, recipe.features["a"].optional) == (("No", "Yes", "null"), True)


@pytest.mark.parametrize("flag", ["yes", "True", "on"])
def test_a_flag_may_be_spelt_as_yaml_allows(tmp_path, flag):
    (path := tmp_path / "recipe.yaml").write_text(f"{HEAD}research_only: {flag}\nid:\nsettings:\n")
    recipe = read_recipe(path)
    assert (recipe.research_only, recipe.id, recipe.settings) == (True, None, {})


def test_aliases_cannot_multiply_a_small_file(tmp_path):
    (path := tmp_path / "recipe.yaml").write_text(
        HEAD + "settings:\n  a0: &a0 [x, x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    )
    with pytest.raises(CareGaugeError, match="too many values"):
        read_recipe(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "Subgroup: [sex]", "There is no key `Subgroup`. Did you mean `subgroups`?"),
        (
            HEAD + "split: {column: a, test: b}",
            "`test` in `split`. It takes `column`, `validation`. Add `validation` in",
        ),
        (HEAD.replace("purpose: p", "purpose:"), ": Add `purpose`."),
        (HEAD + "features: {a: {}, b: {type: text}}", "`features.b.type` must be one of `category`, `count`,"),
        (HEAD + "features: {a: {optional: maybe}}", "`features.a.optional` must be true or false, not `maybe`."),
        (HEAD + "features: {a: count}", "`features.a` must be keys with values, from `type`, `levels`,"),
        (HEAD + "seed: 3\ncutoff: 60", ": `cutoff` must be a number (at least 0 and at most 1), not `60`."),
        (HEAD + "seed: 1.5", "`seed` must be a whole number (at least 0 and below 4294967296)"),
        (HEAD + "exclude: a, b", "`exclude` must be a list, as in [a, b], not `a, b`."),
        (HEAD + "exclude: [a, [b]]", "`exclude[1]` must be text."),
        (HEAD + "exclude: [*_later]", "put quotation marks round text"),
        (HEAD + "research_only: yes\ncutoff: .2\nbands: {low: 0.1}", ": One of the `bands` must start at 0"),
        ("id,y\n1,0\n", "Is it the data, not the recipe?"),
        (gzip.compress(b"id,y\n1,0\n"), "Is it the data, not the recipe?"),
    ],
    ids=range(14),
)
def test_a_slip_is_worded_for_the_analyst(tmp_path, text, message):
    (path := tmp_path / "recipe.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(CareGaugeError) as refusal:
        read_recipe(path)
    assert message in str(refusal.value)
