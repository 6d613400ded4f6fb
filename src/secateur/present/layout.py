"""Where everything in a picture of a tree goes, in points from the top left. Text is measured, so none can overlap."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from secateur.present.canvas import INK, MUTED, RULE, font_families, wrap
from secateur.present.claims import CONFIRMED, UNCONFIRMED
from secateur.present.conditions import Branch
from secateur.present.diagram import MISSING_NOTE, Diagram
from secateur.present.panels import Panel
from secateur.present.view import ABOVE, BELOW, Card
from secateur.present.wording import shorten

FONT, LINE, GAP = 8.5, 11.5, 10.0
BAR_WIDTH, BAR_HEIGHT, PADDING = 64.0, 7.0, 5.0
PANEL_WIDTH, PANEL_HEIGHT, PANEL_MARGIN = 112.0, 66.0, 32.0  # the margin is for the labels at its left
TRACK = "#E6E9ED"
SLACK = 1.06  # hinting makes text a little wider than its outline
Point = tuple[float, float]


@dataclass(frozen=True)
class Words:
    """One line of text, centred on `y`."""

    x: float
    y: float
    text: str
    align: str = "left"
    bold: bool = False
    colour: str = INK


@dataclass
class Scene:
    """The marks of a picture."""

    width: float = 0.0
    height: float = 0.0
    words: list[Words] = field(default_factory=list)
    lines: list[list[Point]] = field(default_factory=list)
    leaders: list[list[Point]] = field(default_factory=list)
    boxes: list[tuple[float, float, float, float, bool]] = field(default_factory=list)  # the last: is it a leaf
    bars: list[tuple[float, float, float, float, str]] = field(default_factory=list)
    rings: list[Point] = field(default_factory=list)
    strokes: list[tuple[list[Point], str]] = field(default_factory=list)  # coloured lines, above the boxes

    def add_panel(self, panel: Panel, x: float, y: float) -> None:
        """A leaf's small chart, from its top left corner."""
        left = x + PANEL_MARGIN
        width = PANEL_WIDTH - PANEL_MARGIN - PADDING
        bottom = y + PANEL_HEIGHT - LINE - 2
        height = bottom - y - LINE / 2
        self.strokes.append(([(left, bottom - height), (left, bottom), (left + width, bottom)], RULE))
        for start, end, low, high, colour in panel.bars:
            size = ((end - start) * width, (high - low) * height)
            self.bars.append((left + start * width, bottom - high * height, *size, colour))
        for points, colour in panel.lines:
            self.strokes.append(([(left + across * width, bottom - up * height) for across, up in points], colour))
        for up, text in panel.up:
            self.words.append(Words(left - 2, bottom - up * height, text, "right", colour=MUTED))
        for across, text in panel.across:
            align = "right" if across > 0.9 else "center"
            self.words.append(Words(left + across * width, bottom + 0.8 * LINE, text, align, colour=MUTED))

    def add_bar(self, card: Card, x: float, y: float, width: float) -> None:
        """A card's bar, from `x` and centred on `y`."""
        top = y - BAR_HEIGHT / 2
        if card.deviation is not None:
            middle, colour = x + width / 2, ABOVE if card.deviation > 0 else BELOW
            self.bars.append((x, top, width, BAR_HEIGHT, TRACK))
            self.bars.append((middle, top, card.deviation * width / 2, BAR_HEIGHT, colour))
            self.bars.append((middle - 0.3, top - 1, 0.6, BAR_HEIGHT + 2, RULE))
        for colour, share in card.shares:
            self.bars.append((x, top, share * width, BAR_HEIGHT, colour))
            x += share * width


def measure(*lines: str, bold: bool = False) -> float:
    """The width of the widest line."""
    font = FontProperties(family=font_families(), weight="bold" if bold else "normal", size=FONT)
    widths = [text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines if line]
    return SLACK * max(widths, default=0.0)


def _condition(branch: Branch, width: int) -> list[str]:
    return wrap(branch.subject, width + 6, 3) + wrap(branch.test, width, 6)


def _run_on(branch: Branch) -> list[str]:
    """A condition on as few lines as will stand over a box, never broken between a sign and its number."""
    joined = f"{branch.subject} {branch.test}".strip()
    first = f"{branch.subject} {branch._replace(or_missing=False).test}".strip()
    if len(first) <= 22:
        return [joined] if len(joined) <= 22 else [first, "or missing"]
    return wrap(joined, 24, 8) if branch.sign == "in" else _condition(branch, 24)


def _short(text: str) -> str:
    return shorten(text, 36)


def _has_bar(card: Card) -> bool:
    return bool(card.shares) or card.deviation is not None


def downward(diagram: Diagram, tags: dict[int, str], panels: dict[int, Panel]) -> Scene:
    """The root at the top and a box for every node. `tags` has a last line for each end of the drawing."""
    tree, scene, cards = diagram.tree, Scene(), diagram.cards
    labels = [_run_on(branch) for branch in diagram.branches]
    lasts = [tags.get(node, mark and f"split {mark}") for node, mark in enumerate(diagram.marks)]
    notes = zip(cards, diagram.labels, lasts, strict=True)
    facts = [[*map(_short, filter(None, (*card.facts, name, last)))] for card, name, last in notes]
    box = max(BAR_WIDTH, measure(*(_short(c.value) for c in cards), bold=True), *(measure(*own) for own in facts))
    box = max(box + 2 * PADDING, PANEL_WIDTH + PADDING if panels else 0)
    xs = _spread(diagram, [max(box, measure(*label)) / 2 for label in labels])
    heights = [2 * PADDING + LINE * (1 + _has_bar(card) + len(own)) for card, own in zip(cards, facts, strict=True)]
    heights = [height + PANEL_HEIGHT * (node in panels) for node, height in enumerate(heights)]
    top = 0.0
    forks: dict[int, list[Point]] = {}
    for depth in range(int(tree.depths.max()) + 1):
        nodes = np.flatnonzero(tree.depths == depth).tolist()
        fork = top
        top += (GAP if depth else 0) + 2 + LINE * max(len(labels[node]) for node in nodes)
        for node in nodes:
            x, card, start = xs[node], cards[node], top - 2 - LINE * len(labels[node])
            if depth:
                above = forks[int(tree.parent[node])]
                scene.lines.append([*above, (above[0][0], fork), (x, fork), (x, start - 1)])
            if diagram.branches[node].takes_missing:
                scene.rings.append((x, fork))
            scene.words += [Words(x, start + LINE * (k + 0.5), line, "center") for k, line in enumerate(labels[node])]
            scene.boxes.append((x - box / 2, top, box, heights[node], node in tags))
            y = top + PADDING + LINE / 2
            scene.words.append(Words(x, y, _short(card.value), "center", bold=True))
            scene.add_bar(card, x - box / 2 + PADDING, y + LINE, box - 2 * PADDING)
            for row, fact in enumerate(facts[node], 1 + _has_bar(card)):
                scene.words.append(Words(x, y + LINE * row, fact, "center", colour=MUTED))
            if node in panels:
                scene.add_panel(panels[node], x - PANEL_WIDTH / 2, top + heights[node] - PANEL_HEIGHT)
            forks[node] = [(x, top + heights[node])]
            scene.width = max(scene.width, x + max(box, measure(*labels[node])) / 2)
            scene.height = max(scene.height, top + heights[node])
        top += max(heights[node] for node in nodes) + GAP / 2
    return scene


def _spread(diagram: Diagram, halves: list[float]) -> list[float]:
    """Each node's centre, with sibling subtrees pushed as close as their outlines at every depth allow."""
    offsets = [0.0] * len(halves)
    outlines: dict[int, list[Point]] = {}  # the left and right edge at each depth, from the node's own centre
    for node in reversed(range(len(halves))):
        below: list[Point] = []
        children = diagram.children[node]
        for child in children:
            own = outlines.pop(child)
            shift = max((seen[1] + GAP - new[0] for seen, new in zip(below, own, strict=False)), default=0.0)
            offsets[child] = shift
            moved = [(left + shift, right + shift) for left, right in own]
            shared = [(seen[0], new[1]) for seen, new in zip(below, moved, strict=False)]
            below = shared + below[len(shared) :] + moved[len(shared) :]
        middle = offsets[children[-1]] / 2 if children else 0.0
        for child in children:
            offsets[child] -= middle
        outlines[node] = [(-halves[node], halves[node]), *((left - middle, right - middle) for left, right in below)]
    offsets[0] = -min(left for left, _ in outlines[0])
    for node, parent in enumerate(diagram.tree.parent[1:].tolist(), 1):
        offsets[node] += offsets[parent]
    return offsets


def sideways(diagram: Diagram, tags: dict[int, str], panels: dict[int, Panel]) -> Scene:
    """The root at the left, conditions along the branches, and the leaves as the rows of a table."""
    tree, scene, cards = diagram.tree, Scene(), diagram.cards
    labels = [_condition(branch, 24) for branch in diagram.branches]
    if tree.rules is None:
        labels = [label if node in tags else [*label, cards[node].value] for node, label in enumerate(labels)]
    for label, name, mark in zip(labels, diagram.labels, diagram.marks, strict=True):
        label += [_short(name)] if name else []
        label[-1] += f"  {mark}" if mark else ""
    over = [max(len(label) // 2, 1) for label in labels]  # the lines that stand above the branch
    # How far each subtree reaches above and below its own branch; then where each branch is, from its parent's.
    ups = [LINE * lines + 3 for lines in over]
    downs = [LINE * max(len(label) - lines, 0.5) + 2 for label, lines in zip(labels, over, strict=True)]
    for node in panels:
        ups[node] = max(ups[node], PANEL_HEIGHT / 2)
        downs[node] = max(downs[node], PANEL_HEIGHT / 2)
    ys, xs = [0.0] * tree.n_nodes, [measure(*label) + GAP + 2 for label in labels]
    for node in reversed(range(tree.n_nodes)):
        if children := diagram.children[node]:
            for before, child in itertools.pairwise(children):
                ys[child] = ys[before] + downs[before] + ups[child]
            middle = ys[children[-1]] / 2
            for child in children:
                ys[child] -= middle
            ups[node] = max(ups[node], middle + ups[children[0]])
            downs[node] = max(downs[node], middle + downs[children[-1]])
    ys[0] = ups[0]
    for node, parent in enumerate(tree.parent.tolist()):
        start = xs[parent] if node else 0.0
        xs[node], ys[node] = xs[node] + start, ys[node] + (ys[parent] if node else 0.0)
        y = ys[node]
        scene.lines.append([(start, ys[parent] if node else y), (start, y), (xs[node], y)])
        for row, line in enumerate(labels[node], -over[node]):
            scene.words.append(Words(start + 6, y + LINE * (row + 0.5) + (0.5 if row >= 0 else -1), line))
        if diagram.branches[node].takes_missing:
            scene.rings.append((start, y))
    x = max(xs) + GAP / 2
    for node in tags:
        scene.leaders.append([(xs[node], ys[node]), (x - 3, ys[node])])
        scene.add_bar(cards[node], x, ys[node], BAR_WIDTH)
    x += BAR_WIDTH if _has_bar(cards[0]) else -GAP
    rows = {node: [*map(_short, (cards[node].value, *cards[node].facts)), tag] for node, tag in tags.items()}
    for place, column in enumerate(zip(*rows.values(), strict=True)):
        width = measure(*column, bold=place == 0)
        x += GAP + width
        flush_left = place == len(cards[0].facts) + 1 or (place == 0 and cards[0].deviation is None)
        edge, align = (x - width, "left") if flush_left else (x, "right")
        for node, text in zip(rows, column, strict=True):
            scene.words.append(Words(edge, ys[node], text, align, place == 0, MUTED if place else INK))
    for node, panel in panels.items():
        scene.add_panel(panel, x + GAP, ys[node] - PANEL_HEIGHT / 2)
    x += GAP + PANEL_WIDTH if panels else 0
    scene.width, scene.height = x, ups[0] + downs[0]
    return scene


def add_key(scene: Scene, diagram: Diagram, *remarks: str) -> None:
    """Write under a picture what its colours and rings mean."""
    entries = [("bold", diagram.heading), *diagram.swatches, ("ring", MISSING_NOTE if diagram.marks_missing else "")]
    limit = max(scene.width, 300.0)
    x, y = 0.0, scene.height + 1.8 * LINE
    marks = f"{CONFIRMED} split confirmed, {UNCONFIRMED} not confirmed" if diagram.marks_note else ""
    entries += [("", remark) for remark in (diagram.surrogate_note, marks, *remarks)]
    for mark, entry in entries:
        for text in wrap(entry, 90, 1):
            bold = mark == "bold"
            indent = 11.0 if mark and not bold else 0.0
            width = indent + measure(text, bold=bold)
            if x and x + width > limit:
                x, y = 0.0, y + LINE + 2
            if mark == "ring":
                scene.rings.append((x + 4, y))
            elif indent:
                scene.bars.append((x, y - 4, 8, 8, mark))
            scene.words.append(Words(x + indent, y, text, bold=bold, colour=INK if bold else MUTED))
            scene.width, scene.height = max(scene.width, x + width), y + LINE / 2
            x += width + GAP
