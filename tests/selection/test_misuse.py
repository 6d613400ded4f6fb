from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.certifying import certified_fit
from secateur.errors import InputError
from secateur.present.summary import how_chosen
from tests.naive.populations import FREQUENCY, GROUPS, IMPORTANCE, LAWS, PRIORS
from tests.selection.test_losses import drawn

SAME_ROWS = "the very rows"
POPULATION = LAWS["errors"]


@pytest.fixture
def tables():
    random = np.random.default_rng(3)
    return [POPULATION.draw(random, 900).assign(id=np.arange(900) + 900 * part) for part in range(3)]


def reloaded(fit, folder):
    sc.save(fit, folder / "model.json")
    return sc.load(folder / "model.json")


@pytest.mark.parametrize("select", [None, "cv", "holdout", sc.Holdout(preselected=True)])
def test_the_training_table_is_refused_in_any_order_and_after_reloading(tables, select, tmp_path):
    fit = POPULATION.fit(tables[0], select=select)
    shuffled = tables[0].sample(frac=1, random_state=0).iloc[:, ::-1]
    for model in (fit, fit.path, fit.tree, fit.path[1], fit.prune(max_leaves=1), reloaded(fit, tmp_path)):
        with pytest.raises(InputError, match=SAME_ROWS):
            sc.certify(model, shuffled)
        assert sc.certify(model, tables[1]).n == 900


@pytest.mark.parametrize("name", LAWS)
def test_the_training_table_is_refused_as_a_hold_out(name):
    population, training, _, _ = drawn(name)
    with pytest.raises(InputError, match=SAME_ROWS):
        population.fit(training, select=sc.Holdout(training[::-1]))


@pytest.mark.parametrize("preselected", [False, True])
def test_rows_that_scored_the_path_cannot_certify_a_subtree_picked_afterwards(tables, preselected, tmp_path):
    training, held, fresh = tables
    fit = POPULATION.fit(training, select=sc.Holdout(held, preselected=preselected))
    assert fit.step != 0
    for model in (fit, reloaded(fit, tmp_path), certified_fit(POPULATION.fit(training, select="cv"), held)):
        for picked in (model.path[0], model.prune(alpha=0), model.prune(alpha=0).tree):
            with pytest.raises(InputError, match=SAME_ROWS):
                sc.certify(picked, held)
            assert sc.certify(picked, fresh).certified


def test_rows_that_chose_a_tree_may_choose_again_but_not_with_a_budget_made_to_fit(tables):
    training, held, _ = tables
    fit = POPULATION.fit(training, select=sc.Holdout(held))
    with pytest.raises(InputError, match=SAME_ROWS):
        sc.certify(fit, held)
    with pytest.raises(InputError, match=SAME_ROWS):
        sc.certify(fit.path, held, budget=np.arange(len(fit.path)) == fit.step)
    with pytest.raises(InputError, match=SAME_ROWS):
        sc.certify(fit.path, training)
    with pytest.raises(InputError, match=SAME_ROWS):
        sc.certify(sc.pruning_path(fit.tree), held)
    assert sc.certify(fit.path, held).to_dict() == fit.certificate.to_dict()
    assert sc.certify(certified_fit(fit.path, held, tolerance=0.5).path, held, tolerance=0.4).certified


def test_certifying_a_fixed_tree_twice_on_the_same_rows_says_the_same(tables):
    once = certified_fit(POPULATION.fit(tables[0], select="cv"), tables[1])
    assert sc.certify(once, tables[1]).to_dict() == once.certificate.to_dict()


@pytest.mark.parametrize("role", ["groups", "row_id"])
def test_an_identifier_on_both_sides_is_refused(tables, role, tmp_path):
    training, held, fresh = tables
    fit = reloaded(POPULATION.fit(training, select=sc.Holdout(held), **{role: "id"}), tmp_path)
    for used in (training, held):
        mixed = pd.concat([fresh, used.head(2)]).astype({"id": str})
        with pytest.raises(InputError, match="2 of the values in 'id'"):
            sc.certify(fit, mixed)
    with pytest.raises(InputError, match=f"Leave `{role}` out"):
        sc.certify(fit, training.head(500).assign(other=range(5000, 5500)), **{role: "other"})
    assert sc.certify(fit, fresh.rename(columns={"id": "renamed"}), **{role: "renamed"}).n == 900


def test_groups_declared_when_certifying_are_remembered(tables, tmp_path):
    training, held, fresh = (table.assign(family=table.id // 3) for table in tables)
    fit = certified_fit(POPULATION.fit(training, select="cv"), held, groups="family")
    for model in (fit, fit.path, reloaded(fit, tmp_path)):
        assert sc.certify(model, fresh).n == 300


def test_rows_that_merely_have_equal_values_are_accepted():
    random = np.random.default_rng(0)
    old, new = (pd.DataFrame(random.integers(2, size=(1000, 3)), columns=["a", "b", "y"]) for _ in range(2))
    assert len(new.merge(old.drop_duplicates())) == 1000
    assert sc.certify(sc.fit(old, sc.Classification("y"), select="cv"), new).n == 1000


@pytest.mark.parametrize("select", [None, "holdout"])
def test_two_tables_of_counts_over_the_same_cells_are_independent(select):
    cells = pd.DataFrame({"a": [0, 0, 1, 1], "y": [0, 1, 0, 1]})
    old, new = cells.assign(count=[400, 90, 110, 400]), cells.assign(count=[410, 100, 95, 395])
    fit = sc.fit(old, sc.Classification("y"), growth=sc.Growth(2, 1), select=select, **FREQUENCY)
    assert sc.certify(fit, new).validation_risk == pytest.approx(0.195)
    with pytest.raises(InputError, match=SAME_ROWS):
        sc.certify(fit, old[::-1])


def test_only_the_certified_tree_carries_the_certificate(tables, tmp_path):
    fit = POPULATION.fit(tables[0], select="holdout")
    assert fit.prune(max_leaves=fit.tree.n_leaves).certificate is fit.certificate
    pruned = fit.prune(max_leaves=1)
    assert pruned.certificate is reloaded(pruned, tmp_path).certificate is None
    assert "confidence" not in str(pruned)
    assert POPULATION.fit(tables[0], select="cv").certificate is None


def test_a_tree_off_the_path_is_certified_as_it_stands(tables, tmp_path):
    fit = POPULATION.fit(tables[0], select=None)
    maximal = fit.path.maximal
    shallow = replace(fit, tree=maximal.pruned(~maximal.is_leaf & (maximal.depths < 4)))
    assert shallow.step is None
    for model in (shallow, maximal):
        tree, certified = sc.Fit.of(model).tree, reloaded(certified_fit(model, tables[1]), tmp_path)
        assert certified.tree.n_leaves == tree.n_leaves
        assert certified.certificate.validation_risk == pytest.approx(np.mean(tree.predict(tables[1]) != tables[1].y))


def test_a_missed_target_leaves_the_model_without_a_certificate(tables, tmp_path):
    fit = POPULATION.fit(tables[0], select=sc.Holdout(max_risk=0.01))
    for model in (fit, reloaded(fit, tmp_path)):
        assert model.certificate is None
        assert model.assessment.to_dict()["certified"] is False
        assert "Not certified" in str(model)


@pytest.mark.parametrize(
    ("task", "design", "remedy"),
    [
        (sc.Classification("y"), {"weights": "weight"}, "declare `weight_kind`"),
        (sc.Classification("y"), {"weights": "weight", "weight_kind": "importance"}, "declare `weight_cap`"),
        (sc.Classification("y"), GROUPS | IMPORTANCE, "weighted groups"),
        (sc.Classification("y", priors=PRIORS), GROUPS, "use costs"),
        (sc.Classification("y", priors=PRIORS), IMPORTANCE, "use costs"),
        (sc.Regression("weight"), {}, "loss_cap='auto'"),
        (sc.Poisson("a"), {}, "loss_cap"),
    ],
)
def test_without_a_valid_treatment_auto_cross_validates_and_a_request_is_refused(tables, task, design, remedy):
    population = replace(POPULATION, task=task, features=["b", "colour"], design=design)
    training, new = (table.assign(group=table.id) for table in tables[:2])
    fit = population.fit(training)
    assert (fit.certificate, fit.selection.method) == (None, "cv")
    assert remedy in str(fit.selection.reason)
    with pytest.raises(InputError, match=remedy):
        population.fit(training, select=sc.Holdout(tolerance=0.1))
    with pytest.raises(InputError, match=remedy):
        sc.certify(fit, new)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("errors, importance", {"method": "hoeffding"}, "does not cover importance"),
        ("errors, importance", {"weight_cap": 1.0}, "within weight_cap"),
        ("errors, importance", {"weight_kind": "frequency"}, "whole numbers"),
        ("errors, importance", {"max_false_negative": 0.1}, "Set `max_risk`"),
        ("errors, groups", {"max_false_positive": 0.1}, "Set `max_risk`"),
        ("gamma, cap", {"max_false_positive": 0.1}, "Set `max_risk`"),
        ("errors, three classes", {"max_false_negative": 0.1}, "positive class"),
        ("errors", {"max_false_negative": 0.1, "positive": "maybe"}, "does not have"),
        ("errors", {"max_false_negative": 5}, "cannot be 5"),
        ("errors", {"confidence": 95}, "between 0 and 1"),
        ("errors", {"budget": [1, 2]}, "one for each subtree"),
        ("errors", {"budget": "uniform", "preselected": True}, "whole budget"),
        ("errors", {"preselected": True}, "no chosen tree"),
        ("errors", {"method": "none"}, "cannot use"),
        ("errors", {"tolerence": 0.1}, "Did you mean 'tolerance'"),
        ("errors", {"bounds": (0, 1)}, "cannot be set"),
        ("squared error, cap", {"bounds": (4, 6)}, "predicts values outside"),
        ("squared error, cap", {"bounds": (0.1, 10)}, "within its bounds"),
    ],
)
def test_a_request_that_no_proof_covers_is_refused(name, options, message):
    _, _, path, frame = drawn(name)
    with pytest.raises(InputError, match=message):
        sc.certify(path, frame, **options)


def test_allowances_must_guarantee_something():
    _, _, path, frame = drawn("errors")
    with pytest.raises(InputError, match="guarantee nothing"):
        sc.certify(path, frame, method="hoeffding", allowances=[0.5] * len(path))
    with pytest.raises(InputError, match="every subtree"):
        sc.certify(path, frame, method="hoeffding", budget=np.arange(len(path)))


def test_priors_need_every_class_among_the_validation_rows():
    _, _, path, frame = drawn("priors")
    with pytest.raises(InputError, match="has a prior but no row"):
        sc.certify(path, frame[frame.y == "no"])


def test_a_cap_is_never_derived_from_the_rows_behind_the_bounds():
    population, training, _, frame = drawn("squared error, cap")
    fit = replace(population, task=sc.Regression("y")).fit(training, select="holdout")
    assert fit.certificate is None
    assert "no upper limit" in how_chosen(fit)
    with pytest.warns(sc.SecateurWarning, match="derived from 80 of the new rows"):
        assert sc.certify(fit, frame, loss_cap="auto").n == 320
    assert sc.certify(fit, frame, loss_cap=6).loss == "mean squared error capped at 6 a row"


@pytest.mark.parametrize(("cap", "written"), [(12_348, "12,348"), (1.9e7, "19,000,000"), (2.71828, "2.71828")])
def test_a_cap_is_stated_in_full(cap, written):
    """A cap that was rounded up would name a loss for which the bound was not shown."""
    population, training, _, frame = drawn("squared error, cap")
    fit = replace(population, task=sc.Regression("y")).fit(training, select="holdout")
    assert sc.certify(fit, frame, loss_cap=cap).loss == f"mean squared error capped at {written} a row"


def test_a_few_capped_rows_are_not_stated_as_none():
    population, training, _, frame = drawn("squared error, cap")
    fit = replace(population, task=sc.Regression("y")).fit(training, select="holdout")
    found = replace(sc.certify(fit, frame, loss_cap=6), capped_share=2 / 7000)
    assert "0.029% of the held-out rows reached the cap" in str(found)


def test_weights_can_be_redeclared_as_steering_growth_only():
    _, _, path, frame = drawn("errors, importance")
    found = sc.certify(path, frame.drop(columns="weight"), weight_kind="training")
    assert found.validation_risk == pytest.approx(np.mean(found.tree.predict(frame) != frame.y))
