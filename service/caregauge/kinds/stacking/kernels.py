"""The compiled loops of prediction.

None uses threads, which would not survive a fork, or fast maths: every sum has one order, so a case gets the same
score alone and in any batch.
"""

import numpy as np

from caregauge.kinds.compiling import compiled

FEATURE, THRESHOLD, LEFT, RIGHT = range(4)
"""A node is four 32-bit words. A leaf is its own two children, and holds its row of values in THRESHOLD."""
LEAF_ROW = THRESHOLD

BLOCK_ROWS = 64
"""The neighbours are stored in blocks of rows that lie close together."""

_TREES_AT_ONCE = 16


@compiled
def add_leaves(
    rows: np.ndarray, nodes: np.ndarray, roots: np.ndarray, depth: int, leaves: np.ndarray, totals: np.ndarray
) -> None:
    """Add to each row of `totals` the leaf that the same row of `rows` reaches in every tree.

    Several trees descend in step and without branches, so that the processor overlaps their waits for memory.
    """
    words = nodes.reshape(-1)
    thresholds = words.view(np.float32)
    at = np.empty(_TREES_AT_ONCE, np.uint32)
    for first in range(0, len(roots), _TREES_AT_ONCE):
        trees = np.uint64(min(_TREES_AT_ONCE, len(roots) - first))
        for row in range(len(rows)):
            for tree in range(trees):
                at[tree] = roots[np.uint64(first) + tree]
            for _ in range(depth):
                for tree in range(trees):
                    # Unsigned indices spare a test for negative ones at every step.
                    node = np.uint64(at[tree]) * np.uint64(4)
                    right = rows[row, words[node]] > thresholds[node + np.uint64(THRESHOLD)]
                    at[tree] = words[node + np.uint64(LEFT) + np.uint64(right)]
            for column in range(totals.shape[1]):
                total = totals[row, column]
                for tree in range(trees):
                    total += leaves[nodes[at[tree], LEAF_ROW], column]
                totals[row, column] = total


@compiled
def softmax(margins: np.ndarray) -> None:
    """In place and in the array's own precision, with XGBoost's steps, so that its votes match to the last bit."""
    for row in range(len(margins)):
        margin = margins[row]
        largest = margin[0]
        for column in range(len(margin)):
            if margin[column] > largest:
                largest = margin[column]
        total = 0.0
        for column in range(len(margin)):
            margin[column] = np.exp(margin[column] - largest)
            total += margin[column]
        for column in range(len(margin)):
            margin[column] /= margins.dtype.type(total)


@compiled
def count_neighbours(
    rows: np.ndarray, blocks: np.ndarray, boxes: np.ndarray, outcomes: np.ndarray, neighbours: int, counts: np.ndarray
) -> None:
    """Count, by class, each row's nearest `neighbours` and every other that is just as near as the last of them.

    `blocks` has shape (blocks, columns, BLOCK_ROWS) and `boxes`, their bounds, (2, columns, blocks).
    Any further columns of `rows` are ignored.
    The search is exact: a box's distance is summed as a row's is, so rounding cannot put it past a row inside it.
    """
    block_count, columns, _ = blocks.shape
    to_box = np.empty(block_count, np.float32)
    to_row = np.empty(BLOCK_ROWS, np.float32)
    nearest = np.empty(neighbours, np.float32)
    found_distance = np.empty(block_count * BLOCK_ROWS, np.float32)
    found_outcome = np.empty(block_count * BLOCK_ROWS, outcomes.dtype)
    zero, farthest = np.float32(0), np.float32(3e38)
    for row in range(len(rows)):
        for block in range(block_count):
            to_box[block] = zero
        for column in range(columns):
            value = rows[row, column]
            for block in range(block_count):
                below, above = boxes[0, column, block] - value, value - boxes[1, column, block]
                gap = below if below > above else above
                gap = gap if gap > zero else zero
                to_box[block] += gap * gap
        nearest_box = farthest
        for block in range(block_count):
            nearest_box = to_box[block] if to_box[block] < nearest_box else nearest_box
        for place in range(neighbours):
            nearest[place] = farthest
        radius, found = farthest, 0

        # The closest boxes come first. They shrink the radius, and most of the others then lie outside it.
        for share in (0.0, 0.25, 1.0):
            reach = max(nearest_box, np.float32(share * radius))
            for block in range(block_count):
                if not to_box[block] <= reach or to_box[block] > radius:
                    continue
                to_box[block] = np.inf
                for lane in range(BLOCK_ROWS):
                    to_row[lane] = zero
                for column in range(columns):
                    value = rows[row, column]
                    for lane in range(BLOCK_ROWS):
                        gap = blocks[block, column, lane] - value
                        to_row[lane] += gap * gap
                within = 0
                for lane in range(BLOCK_ROWS):
                    within += to_row[lane] <= radius
                if not within:
                    continue
                for lane in range(BLOCK_ROWS):
                    distance = to_row[lane]
                    if distance <= radius:
                        found_distance[found], found_outcome[found] = distance, outcomes[block, lane]
                        found += 1
                        place = neighbours - 1
                        while place and nearest[place - 1] > distance:
                            nearest[place] = nearest[place - 1]
                            place -= 1
                        nearest[place] = distance
                        radius = nearest[neighbours - 1]

        for place in range(found):
            counts[row, found_outcome[place]] += found_distance[place] <= radius
