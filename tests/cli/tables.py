"""A small table for the command to read, with one clear split."""

import numpy as np
import pandas as pd

ROWS = np.arange(200)
TABLE = pd.DataFrame({"x": 1000 + 37 * ROWS, "c": np.array(["North", "South"])[ROWS % 2]})
TABLE["y"] = np.where(ROWS < 90, "no", "yes")
NEW = TABLE.assign(x=TABLE.x + 1)
STRAY = [*map(str, ROWS[1:] * 1.5), "oops"]
FIT = "fit t.csv --target y -o m.json"


def save(frame, name="t.csv", **options):
    frame.to_csv(name, index=False, **options)


def predicted(run, name):
    run(f"predict m.json {name} -o p.parquet")
    return pd.read_parquet("p.parquet").prediction.tolist()
