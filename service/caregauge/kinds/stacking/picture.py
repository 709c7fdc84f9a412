"""The stack beside single models, for the model card."""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from caregauge.kinds.contract import Picture, Scorer

_NAMES = {
    "adaboost": "AdaBoost",
    "xgboost": "XGBoost",
    "gaussian_naive_bayes": "Gaussian naive Bayes",
}
_PANELS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "Macro AUC",
    "fit_seconds": "Seconds to fit",
}
_MARKS: dict[bool, dict[str, Any]] = {
    False: {"label": "Without balancing", "marker": "o", "color": "#0072b2", "markerfacecolor": "white"},
    True: {"label": "With Borderline-SMOTE", "marker": "D", "color": "#d55e00", "markersize": 4.5},
}


def draw(scorer: Scorer, details: dict[str, Any]) -> Iterator[Picture]:
    rows = details.get("comparison", [])
    if len(rows) < 2:
        return
    models = list(dict.fromkeys(row["model"] for row in rows))
    baseline = {name: details["baseline"][name]["value"] for name in ("accuracy", "macro_f1")} | {"auc": 0.5}
    figure = Figure(figsize=(7.5, 3.7), layout="constrained")
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (name, title) in zip(panels, _PANELS.items(), strict=True):
        axes.axhspan(-0.5, 0.5, color="0.93", linewidth=0)
        for balanced, marks in _MARKS.items():
            shown = [row for row in rows if row["balanced"] == balanced and row[name] is not None]
            places = [models.index(row["model"]) + (0.12 if balanced else -0.12) for row in shown]
            if shown:
                axes.plot([max(row[name], 0.001) for row in shown], places, linestyle="none", **marks)
        if name in baseline:
            axes.axvline(baseline[name], color="0.3", linestyle="--", linewidth=1, label="Always the commonest class")
            axes.locator_params(axis="x", nbins=4)
        else:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.locator_params(axis="x", numticks=4)
            axes.minorticks_off()
        axes.set_title(title, fontsize=9)
        axes.margins(x=0.1)
        axes.grid(color="0.88", linewidth=0.6)
        axes.tick_params(labelsize=8, length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
    panels[0].set_yticks(range(len(models)), [_name(model) for model in models])
    panels[0].set_ylim(len(models) - 0.5, -0.5)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, fontsize=8, frameon=False
    )

    stack, best = rows[0], max(rows[1:], key=lambda row: row["accuracy"])
    yield Picture(
        "The stack beside single models",
        figure,
        f"Accuracy, macro F1, macro AUC and fitting time on the held-out rows. The stack's accuracy is "
        f"{stack['accuracy']:.3f}. That of the best single model ({_name(best['model'])}) is {best['accuracy']:.3f}, "
        f"and always naming the commonest class gives {baseline['accuracy']:.3f}.",
    )


def _name(model: str) -> str:
    return _NAMES.get(model, model.replace("_", " ").capitalize())
