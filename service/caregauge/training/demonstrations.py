"""The demonstration models: each kind's method, trained on a synthetic cohort."""

from caregauge import kinds
from caregauge.kinds.contract import Demo
from caregauge.progress import Progress, silent
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.store.releases import Releases
from caregauge.store.store import Store
from caregauge.training.dataset import load_dataset
from caregauge.training.publish import publish
from caregauge.training.train import train


def demonstrations() -> list[Demo]:
    return [demo for kind in kinds.kinds_with("demo") for demo in kinds.load(kind, "demo").DEMOS]


def build(store: Store, demo: Demo, progress: Progress = silent) -> None:
    """Train and promote one demonstration, leaving whatever of that is already done."""
    recipe = convert({**demo.recipe, "synthetic": True}, Recipe, "The demonstration's recipe")
    if not store.numbers(recipe.name):
        dataset = load_dataset(recipe, demo.cohort())
        publish(store, train(recipe, dataset, progress), dataset)
    first = store.open(recipe.name, store.numbers(recipe.name)[0])
    if first.recipe.synthetic and not store.history(recipe.name).events:
        Releases(store, "caregauge demo", "First version of a demonstration").promote(first.name, first.number)
