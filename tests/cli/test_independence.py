import pandas as pd

import secateur as sc
from tests.dependent import copied, noise, visits


def test_a_repeated_identifier_is_found_and_can_be_overruled(run):
    visits(0).to_csv("old.csv", index=False)
    visits(1).to_csv("new.csv", index=False)
    assert "share a value of 'email'" in run("fit old.csv --target y --select holdout -o model.json").out
    assert sc.load("model.json").certificate.n == 150
    assert "500 held-out groups" in " ".join(run("certify model.json new.csv").out.split())
    assert "3,000 held-out rows" in run("certify model.json new.csv --groups none").out
    run("fit old.csv --target y --groups none -o plain.json")
    assert sc.load("plain.json").certificate.n == 900


def test_copies_count_once_and_training_rows_are_refused(run):
    frame = copied("tenfold")[0]
    frame.to_csv("old.csv")
    pd.concat([frame[:100], noise(1, 200)]).to_csv("mixed.csv")
    assert "2,700 of the 3,000 rows are copies" in run("fit old.csv --target y -o model.json").out
    assert "chance cannot explain" in " ".join(run("certify model.json mixed.csv", code=1).err.split())


def test_a_column_that_the_pruned_tree_does_not_use_may_be_absent(run):
    old, new = (frame.assign(y=(frame.x0 > 0) ^ (frame.index % 5 == 0)) for frame in (noise(0, 900), noise(1, 900)))
    sc.save(sc.fit(old, sc.Classification("y")).prune(max_leaves=2), "model.json")
    new[["x0", "y"]].to_csv("new.csv", index=False)
    assert "compared with those alone" in " ".join(run("certify model.json new.csv").out.split())
