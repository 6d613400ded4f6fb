"""How often an evaluation's intervals cover, how often it has false findings, and how long it takes.

python benchmarks/evaluation.py [coverage|findings|speed] [REPEATS]
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics as peer

import secateur as sc

FEATURES = [f"x{place}" for place in range(5)]
POPULATION = 400_000  # rows whose metrics stand for the truth
TASKS = {
    "classes": sc.Classification("y"),
    "rare class": sc.Classification("y"),
    "numbers": sc.Regression("y"),
    "heavy tail": sc.Regression("y"),
    "counts": sc.Poisson("y", exposure="time"),
    "amounts": sc.Tweedie("y", power=1.5, exposure="time"),
    "survival": sc.Survival("time", "y"),
}
DESIGNS = {"plain": {}, "groups": {"groups": "g"}, "weights": {"weights": "w", "weight_kind": "importance"}}


def draw(random, n, kind, design="plain"):
    """Rows whose risk has a step and a slope. A group's rows share a frailty and their first predictor."""
    rows = pd.DataFrame(random.random((n, len(FEATURES))), columns=FEATURES)
    frailty = 1.0
    if design == "groups":
        group = np.arange(n) // 5
        rows["g"] = random.integers(2**60, size=n)[group]
        rows["x0"] = rows["x0"].to_numpy()[group]
        frailty = random.gamma(2, 0.5, n)[group]
    if design == "weights":
        rows["w"] = random.lognormal(0, 0.8, n)
    risk = frailty * np.where(rows["x0"] < 0.6, 0.5, 1.75) * (0.5 + rows["x1"].to_numpy())
    span = random.uniform(0.2, 1.8, n)
    if kind in ("classes", "rare class"):
        return rows.assign(y=(random.random(n) < risk * (0.3 if kind == "classes" else 0.03)).astype(int))
    if kind in ("numbers", "heavy tail"):
        return rows.assign(y=risk + random.normal(size=n) if kind == "numbers" else risk * random.lognormal(0, 1, n))
    if kind == "survival":
        death = random.exponential(2 / risk)
        return rows.assign(time=np.minimum(death, span), y=death < span)
    claims = random.poisson(0.2 * risk * span)
    return rows.assign(time=span, y=claims if kind == "counts" else claims * random.lognormal(0, 1, n))


def fit(random, n, kind, design, **options):
    """A fit with nothing but its design declared."""
    rows = draw(random, n, kind, design)
    return sc.fit(rows, TASKS[kind], features=FEATURES, **DESIGNS[design], **options)


def coverage(repeats):
    """For one tree, the share of samples whose intervals hold the population's metrics."""
    for kind in TASKS:
        for design in DESIGNS:
            random = np.random.default_rng(0)
            tree = fit(random, 8000, kind, design, select=None, growth=sc.Growth(max_depth=2, min_samples_leaf=500))
            truth = sc.evaluate(tree, draw(random, POPULATION, kind, design)).metrics["value"]
            held = []
            for repeat in range(repeats):
                found = sc.evaluate(tree, draw(random, (400, 2000)[repeat % 2], kind, design)).metrics
                found = found.dropna(subset="lower")
                wanted = truth.reindex(found.index)
                held.append(((found["lower"] <= wanted + 1e-12) & (wanted - 1e-12 <= found["upper"])).astype(float))
            shares = pd.DataFrame(held).mean()
            print(f"{kind:11}{design:8}", " ".join(f"{name} {share:.3f}" for name, share in shares.items()), flush=True)


def findings(repeats):
    """The share of whole default fits that have a finding on new rows from their own population."""
    for kind in TASKS:
        for design in DESIGNS:
            random = np.random.default_rng(1)
            found = []
            for repeat in range(repeats):
                model = fit(random, (500, 2500, 12_000)[repeat % 3], kind, design)
                found.append([bool(sc.evaluate(model, draw(random, n, kind, design)).problems) for n in (500, 20_000)])
            few, many = np.sum(found, axis=0)
            print(f"{kind:11}{design:8} of {repeats} fits: {few} on 500 new rows, {many} on 20,000", flush=True)


def peer_metrics(tree, rows, kind):
    """What scikit-learn has of the same metrics, with the predictions that they need, and no intervals."""
    truth, fitted = rows["y"].to_numpy(), tree.predict(rows)
    if kind == "classes":
        scores = tree.predict_proba(rows)[:, 1]
        functions = (peer.roc_auc_score, peer.roc_curve, peer.brier_score_loss, peer.log_loss)
        return [peer.confusion_matrix(truth, fitted), *(function(truth, scores) for function in functions)]
    if kind == "numbers":
        functions = (peer.root_mean_squared_error, peer.mean_absolute_error, peer.r2_score)
        return [function(truth, fitted) for function in functions]
    # Its ROC curve of events against exposure is the Lorenz curve.
    weights = np.append(truth, rows["time"])
    curve = peer.roc_curve(np.repeat([1, 0], len(rows)), np.tile(fitted, 2), sample_weight=weights)
    return [peer.mean_poisson_deviance(truth / rows["time"], fitted, sample_weight=rows["time"]), curve]


def seconds(work, repeats):
    """The least processor time of some runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed(repeats):
    """Seconds for 1,000,000 rows."""
    for kind in ("classes", "numbers", "counts", "survival"):
        random = np.random.default_rng(2)
        tree = fit(random, 20_000, kind, "plain").tree
        rows = draw(random, 1_000_000, kind)
        jobs = {"evaluate": partial(sc.evaluate, tree, rows), "predict": partial(tree.predict, rows)}
        if kind != "survival":
            jobs["predict and scikit-learn"] = partial(peer_metrics, tree, rows, kind)
        times = ", ".join(f"{name} {seconds(job, repeats):.3f}" for name, job in jobs.items())
        print(f"{kind:9}{tree.n_leaves:3} leaves: {times}", flush=True)


if __name__ == "__main__":
    for job, default in ((coverage, 200), (findings, 60), (speed, 3)):
        if sys.argv[1:2] in ([], [job.__name__]):
            job(int(sys.argv[2]) if sys.argv[2:] else default)
