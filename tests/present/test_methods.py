from dataclasses import replace

import pytest

import secateur as sc
from secateur.notes import Note
from secateur.present.methods import methods
from tests.present.models import FEATURES, TASKS, fitted, table, typed


def written(task=TASKS["two"], **options):
    data = table().assign(w=1 + table().age % 3, family=table().index // 3)
    return methods(sc.fit(data, task, FEATURES, n_jobs=1, **options))


def check(paragraph, says, omits):
    assert [phrase for phrase in says if phrase not in paragraph] == []
    assert [phrase for phrase in omits if phrase in paragraph] == []


def test_a_certified_hold_out():
    fit = fitted("two")
    says = ["on 2,100 rows and 5 candidate predictors", "Gini", "900 held-out rows", *fit.certificate.sentences()]
    check(methods(fit), says + fit.certificate.assumptions, ["cross-validation", "weight", "prior", "surrogate"])


def test_cross_validation_claims_no_guarantee():
    paragraph = written(TASKS["poisson"], select=sc.CrossValidation(4, "1se", 2), seed=7)
    says = [
        "4-fold",
        "one standard error",
        "2 repeats",
        "per unit of “years”",
        "gamma prior",
        "was 7",
        "No finite-sample",
    ]
    check(paragraph, says, ["confidence", "Gini"])


def test_settings_and_design_are_stated():
    task = sc.Classification("lapsed", costs={("yes", "no"): 5}, priors={"no": 0.9, "yes": 0.1})
    growth = sc.Growth(50, 25, None, "entropy", "surrogates", {"age": 1})
    paragraph = written(task, growth=growth, weights="w", groups="family", select="cv")
    says = [
        "5 for predicting “no” when the class is “yes”",
        "0.1 for “yes”",
        "reduce entropy",
        "50 rows",
        "25 in a leaf",
    ]
    says += ["no limit on depth", "surrogate", "“yes” was constrained never to fall as “age”", "by “w”", "“family”"]
    check(paragraph, says, ["Gini"])


def test_missed_targets_are_not_called_certified():
    paragraph = written(select=sc.Holdout(max_risk=0.01))
    check(paragraph, ["closest", "a true risk of at most 0.01", "Not certified"], ["was certified"])


def test_a_tree_pruned_by_hand_loses_the_guarantee():
    fit = fitted("two")
    says = [f"The {fit.tree.n_leaves}-leaf subtree was chosen", "2-leaf tree reported here was then picked by hand"]
    check(methods(fit.prune(max_leaves=2)), says, ["confidence"])


@pytest.mark.parametrize("model", [typed, lambda: fitted("regression").tree])
def test_nothing_is_said_of_growth_that_was_not_recorded(model):
    check(methods(sc.Fit.of(model())), ["not recorded", "not chosen on held-out rows"], ["Splits were", "seed", "CART"])


def test_no_shrinkage_is_claimed_where_it_was_off():
    check(written(replace(TASKS["survival"], shrink=0), select=None), ["“months”", "cumulative hazard"], ["shrunk"])


def test_binned_cuts_are_disclosed():
    note = Note("binned", columns=("income",), bins=255)
    assert "at most 255 bins" in methods(replace(fitted("two"), remarks=(note,)))


def test_groups_events_and_rows_left_out_are_stated():
    frame = {"x": range(60), "g": [*range(20)] * 3, "y": [None] * 3 + [0, 1, 1] * 19}
    paragraph = sc.report(sc.fit(frame, sc.Poisson("y"), ["x"], groups="g")).methods
    says = ["57 rows (20 groups, 38 events)", "predictor (“x”)", "Left out 3 rows with no target."]
    check(paragraph, says, ["the first is", "Intervals"])  # twenty groups are too few for one
