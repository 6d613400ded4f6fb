"""A task with only the abstract methods is shown in every way."""

from dataclasses import dataclass
from html import unescape

import numpy as np
import pytest

import secateur as sc
from secateur.data.encode import read_numbers
from secateur.present.canvas import detached_axes
from secateur.present.tables import check_grid
from secateur.tasks.base import Calibration, Outcome, Response, SplitTarget, Task, Wording
from secateur.tasks.tabulated import tabulate_loss
from tests.present.models import FEATURES, table
from tests.tasks.capped_absolute import CappedAbsolute


@dataclass(frozen=True)
class Average(Task):
    target: str

    @property
    def columns(self):
        return (self.target,)

    def read(self, table, weights, classes=()):
        return Response(read_numbers(table, self.target, ""), weights)

    def outcome(self, training):
        return AverageOutcome(self)

    def load_outcome(self, saved):
        return AverageOutcome(self)


@dataclass(frozen=True)
class AverageOutcome(Outcome):
    """Its sums are rows, weight, total and total of squares, which is no built-in task's layout."""

    task: Average
    n_sums = 4
    loss_bound = None
    wording = Wording("An averaging tree", "typical price", "squared pounds", "mean squared pounds", prefix="about ")

    def split_target(self, response):
        return SplitTarget(response.weights, response.values)

    def tally(self, node_of_row, n_nodes, response):
        parts = [np.ones(len(node_of_row)), *(response.weights * response.values**power for power in range(3))]
        kept = node_of_row >= 0
        return np.column_stack([np.bincount(node_of_row[kept], part[kept], n_nodes) for part in parts])

    def merge(self, sums, more):
        return sums + more

    def roll_up(self, parent, sums):
        for node in range(len(parent) - 1, 0, -1):
            sums[parent[node]] += sums[node]
        return sums

    def figures(self, response):
        return response.weights, [response.values]

    def check_sums(self, sums):
        assert (sums[:, :2] >= 0).all()

    def masses(self, sums):
        return sums[:, 1]

    def predictions(self, sums):
        return sums[:, 2] / np.where(sums[:, 1] > 0, sums[:, 1], 1)

    def risk(self, sums):
        return sums[:, 3] - sums[:, 2] * self.predictions(sums)

    def rescored(self, task, sums):
        return AverageOutcome(task)

    def leaf_columns(self, sums, rows):
        fitted = self.predictions(sums)
        figures = {"observed": self.predictions(rows.sums), "fitted": fitted[rows.leaves]}
        no_interval = {"lower": np.nan, "upper": np.nan, "method": "", "exact": False}
        return figures | {"relativity": fitted[rows.leaves] / fitted[0]} | no_interval

    def scoring(self, parent, sums, leaves, response):
        return tabulate_loss(parent, leaves, lambda nodes: (response.values - self.predictions(sums)[nodes]) ** 2)

    def comparison(self, sums, seen):
        return Calibration(seen[:, 1], self.predictions(sums), self.predictions(seen))


@pytest.fixture(scope="module")
def fit():
    return sc.fit(table(), Average("price"), FEATURES, growth=sc.Growth(max_depth=2), select="cv", n_jobs=1)


def test_text_has_its_words_and_figures(fit):
    assert f"root: about {table().price.mean():,.0f}  (3,000 rows)" in str(fit)
    assert "alpha is in squared pounds per leaf" in str(fit)


def test_pictures_have_its_words(fit):
    assert "typical price:" in [text.get_text() for text in sc.plot_tree(fit, detached_axes()).texts]
    assert sc.plot_path(fit, detached_axes()).get_ylabel() == "Mean squared pounds"
    assert "squared pounds" in sc.plot_costs(fit, detached_axes()).get_xlabel()
    assert len(sc.plot_importance(fit, detached_axes()).patches) == len(FEATURES)


def test_the_notebook_and_the_report_have_its_words(fit):
    page = sc.report(fit)
    assert "typical price:" in fit._repr_html_()
    assert "Fitted and observed values are typical price." in unescape(page.html)
    assert page.methods.startswith("An averaging tree was grown")
    assert "to reduce squared pounds" in page.methods
    assert check_grid(fit.tree).rows[-1][:4] == ["All", "3,000", *[f"{table().price.mean():,.0f}"] * 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("select", [None, "cv"])
def test_an_unknown_training_loss_is_left_blank(select):
    fit = sc.fit(table(), CappedAbsolute("years"), FEATURES, growth=sc.Growth(max_depth=2), select=select, n_jobs=1)
    assert ">nan<" not in sc.report(fit).html
    root = next(line.split() for line in fit.summary(scale="relative").splitlines() if line.startswith("     1 "))
    assert root[3:6] == (["1", "-", "1"] if select else ["1", "-"])
