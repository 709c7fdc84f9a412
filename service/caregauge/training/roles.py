"""Which of a table's columns are features, by what the recipe says of them."""

from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase

from caregauge.cases.table import Table, column_key, is_unnamed, listed, tidy
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Declaration, Recipe


def named_columns(recipe: Recipe) -> list[str]:
    """The columns that have a part to play other than as features."""
    names = [
        recipe.outcome.column,
        *recipe.profile_columns,
        recipe.id,
        recipe.split.column if recipe.split else None,
        recipe.compare,
        *recipe.subgroups,
        *recipe.covariates,
        *recipe.filter,
    ]
    return [name for name in names if name is not None]


def candidate_features(recipe: Recipe, table: Table) -> dict[str, Declaration]:
    """In the table's order, each spelt as the recipe spells it, if it does."""
    named = named_columns(recipe)
    table.require([*named, *(name for name in recipe.features if not _is_pattern(name))], "the recipe names")
    excluded, included = _matching(table, recipe.exclude, "exclude"), _matching(table, recipe.include, "include")
    chosen = {table.find(name) for name in (*recipe.include, *recipe.features)}
    profile = set(map(table.find, recipe.profile_columns))
    if table.find(recipe.outcome.column) in profile | set(map(table.find, recipe.features)):
        raise CareGaugeError(f"`{recipe.outcome.column}` is the outcome, so it cannot be a feature or the profile.")

    others = (included if recipe.include else set(table.columns)) - set(map(table.find, named))
    wanted = (chosen | {column for column in others if not is_unnamed(column)}) - excluded | profile
    wanted.discard(table.find(recipe.outcome.column))
    spelt = {table.find(name): tidy(name) for name in (*recipe.include, *named, *recipe.features)}
    _check_declarations(recipe, table)
    declared = declarations(recipe, table.columns)
    return {spelt.get(column, column): declared[column] for column in table.columns if column in wanted}


def declarations(recipe: Recipe, columns: Iterable[str]) -> dict[str, Declaration]:
    """A column's own entry comes before any pattern, and an earlier pattern before a later one."""
    entries = {column_key(name): declared for name, declared in recipe.features.items()}
    patterns = list(filter(_is_pattern, entries))

    def entry_for(key: str) -> str:
        return key if key in entries else next((pattern for pattern in patterns if fnmatchcase(key, pattern)), key)

    return {column: entries.get(entry_for(column_key(column)), Declaration()) for column in columns}


def _check_declarations(recipe: Recipe, table: Table) -> None:
    _matching(table, recipe.features, "features")
    for column, entries in Counter(filter(None, map(table.find, recipe.features))).items():
        if entries > 1:
            raise CareGaugeError(f"The recipe declares the feature `{column}` twice.")


def _is_pattern(name: str) -> bool:
    return any(character in name for character in "*?[")


def _matching(table: Table, patterns: Iterable[str], section: str) -> set[str]:
    keys = {column: column_key(column) for column in table.columns}
    matched: set[str] = set()
    for pattern in patterns:
        exact, wanted = table.find(pattern), column_key(pattern)
        columns = [exact] if exact else [column for column, key in keys.items() if fnmatchcase(key, wanted)]
        if not columns:
            raise CareGaugeError(
                f"`{pattern}` under `{section}` matches no column. The table has {listed(table.columns, most=30)}."
            )
        matched.update(columns)
    return matched
