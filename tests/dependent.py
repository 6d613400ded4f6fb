"""Tables whose rows are not independent, and whose target no predictor can tell: every tree's true error is 0.5."""

import numpy as np
import pandas as pd

import secateur as sc

CLASSES = sc.Classification("y")


def noise(seed, rows, columns=4):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=random.integers(2, size=rows))


def visits(seed, people=500, each=6, column="email", form="p{}@example.org"):
    """Each person has one outcome and one height, and a new reading at every visit."""
    random = np.random.default_rng(seed)
    names = [form.format(10_000 * (seed + 1) + person) for person in range(people)]
    frame = pd.DataFrame({column: names, "height": random.normal(size=people), "y": random.integers(2, size=people)})
    frame = frame.loc[frame.index.repeat(each)].reset_index(drop=True)
    return frame.assign(reading=random.normal(size=len(frame)))


def copied(how, seed=0):
    """A table with copies, and the number of distinct rows in it."""
    frame = noise(seed, 300 if how == "tenfold" else 1500)
    if how == "tenfold":
        frame = pd.concat([frame] * 10)
    elif how == "doubled":
        frame = pd.concat([frame] * 2)
    elif how == "bootstrap":
        frame = frame.sample(3000, replace=True, random_state=seed)
    else:
        rare = frame[frame.y == 1].head(40)
        frame = pd.concat([frame[frame.y == 0], rare.sample(700, replace=True, random_state=seed)])
    return frame.reset_index(drop=True), len(frame.drop_duplicates())


WAYS_TO_COPY = ("tenfold", "doubled", "bootstrap", "oversampled")
