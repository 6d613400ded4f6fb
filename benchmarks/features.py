"""Every feature besides growth, timed on a small tree and on one a hundred times its size."""

import tempfile

from tables import made_up
from tools import best_time, matrix, scikit_tree

import secateur as sc


def jobs(rows, folder):
    case = made_up(2 * rows, 8, "regression", untidy=True)
    train, new = case.train[:rows].drop(columns="w"), case.train[rows:]
    task, model = sc.Regression("y", loss_cap=10), f"{folder}/{rows}.json"
    fit = sc.fit(train, task, select=None)
    skipped = next(size for size in range(fit.tree.n_leaves // 2, 1, -1) if size not in fit.path.n_leaves)
    peer = scikit_tree(case).fit(matrix(case, train), train.y)
    return fit.tree.n_leaves, {
        "grow, one thread": lambda: sc.fit(train, task, select=None, n_jobs=1),
        "grow with surrogates": lambda: sc.fit(
            train, task, growth=sc.Growth(missing="surrogates"), select=None, n_jobs=1
        ),
        "certify the path, on as many rows": lambda: sc.certify(fit.path, new),
        "best_of_size, off the path": lambda: fit.path.best_of_size(skipped),
        "explain": lambda: str(sc.explain(fit)),
        "print": lambda: str(fit),
        "nodes": fit.tree.nodes,
        "leaves": fit.tree.leaves,
        "save": lambda: sc.save(fit, model),
        "load": lambda: sc.load(model),
        "from_sklearn": lambda: sc.from_sklearn(peer),
        "to_sql": lambda: sc.to_sql(fit.tree),
        "to_onnx": lambda: sc.to_onnx(fit.tree),
        "to_python": lambda: sc.to_python(fit.tree),
        "to_dot": lambda: sc.to_dot(fit.tree),
        "report": lambda: sc.report(fit).html,
    }


def timings():
    """Each feature's name and its milliseconds on the two trees; first, their leaves."""
    with tempfile.TemporaryDirectory() as folder:
        (few, small), (many, large) = jobs(2000, folder), jobs(200_000, folder)
        yield "(leaves)", float(few), float(many)
        for name in small:
            small[name]()
            yield name, *(1e3 * best_time(both[name], 0.3, fewest=3)[0] for both in (small, large))
