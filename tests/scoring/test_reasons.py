import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.scoring.conftest import TASKS, fitted, scores


@pytest.mark.parametrize("name", TASKS)
def test_contributions_make_up_the_prediction_and_rank_the_reasons(data, name):
    tree = fitted(data, TASKS[name], leaves=15).tree
    rows = data[::-3]
    parts = sc.contributions(tree, rows)
    root = tree.probabilities[0, 1] if tree.classes else tree.predictions[0]
    adds = bool(tree.classes) or name == "regression"
    whole = root + parts.sum(axis=1) if adds else root * parts.prod(axis=1)
    assert whole.tolist() == pytest.approx(scores(tree, rows).tolist())
    moves = parts if adds else np.log(parts)
    for direction, sizes in {"up": moves, "down": -moves, "both": moves.abs()}.items():
        found = sc.predict(tree, rows, reasons=5, direction=direction)
        has_one = sizes.max(axis=1) > 0
        assert found["reason_1"].notna().equals(has_one)
        assert found["reason_1_column"][has_one].tolist() == sizes.idxmax(axis=1)[has_one].tolist()
        assert found["reason_5"].isna().all()


@pytest.mark.filterwarnings("ignore:Levels not seen")
def test_reasons_worked_by_hand_state_only_what_is_true_of_the_row():
    rows = pd.DataFrame({"town": list("aaaabb"), "x": [1, 1, 2, 2, 1, 2], "y": [10.0, 10, 14, 14, 0, 0]})
    fit = sc.fit(rows, sc.Regression("y"), growth=sc.Growth(2, 1), select=None)
    found = sc.predict(fit, {"town": ["a", None, "new", "b"], "x": [1, 2, 2, 1]}, reasons=2)
    assert found["reason_1"].tolist() == [
        "town = a: raises the mean y by 4",
        "town is missing: raises the mean y by 4",
        "town has a level not seen in training: raises the mean y by 4",
        "town = b: lowers the mean y by 8",
    ]
    assert found["reason_2_effect"].tolist() == pytest.approx([-2, 2, 2, np.nan], nan_ok=True)
    assert sc.predict(fit.prune(leaves=1), rows, reasons=1)["reason_1"].isna().all()


def test_an_estimator_explains_an_array(data):
    array = data[["age", "years"]].to_numpy()
    model = sc.PrunedTreeRegressor().fit(array, data["amount"])
    assert sc.predict(model, array, reasons=1, rule=True)["prediction"].tolist() == model.predict(array).tolist()


@pytest.mark.parametrize("options", [{"reasons": -1}, {"direction": "up"}, {"reasons": 1, "direction": "left"}])
def test_bad_requests(data, options):
    with pytest.raises(sc.InputError):
        sc.predict(fitted(data, TASKS["poisson"]), data, **options)
