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
