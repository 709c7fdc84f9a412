import re
from dataclasses import replace
from itertools import combinations

import msgspec
from matplotlib.backends.backend_agg import FigureCanvasAgg

from caregauge.kinds.chaid.picture import draw
from tests.kinds.chaid.tables import PREDICTORS, mixed, trained


def test_a_large_tree_with_long_labels_shows_every_group_once_and_no_text_collides():
    label = r"Incidents costing $\oops$ or more, recorded at the address in five years"
    predictors = (msgspec.structs.replace(PREDICTORS[0], label=label), *PREDICTORS[1:])
    result, scorer = trained(replace(mixed(20_000), predictors=predictors), max_depth=4)
    assert len(scorer.tree.leaves) >= 50
    groups = []
    for picture in draw(scorer, result.details):
        figure = picture.figure
        assert figure.get_figwidth() <= 7.5 and figure.get_figheight() <= 10.5
        renderer = FigureCanvasAgg(figure).get_renderer()
        boxes = [text.get_window_extent(renderer).padded(-1) for text in figure.axes[0].texts]
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        groups += map(int, re.findall(r"Group (\d+)", picture.description))
    assert sorted(groups) == list(range(1, len(scorer.tree.leaves) + 1))
