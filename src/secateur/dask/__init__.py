"""Fitting, predicting and evaluating on a Dask DataFrame, for tables larger than one machine. See docs/dask.md."""

from secateur.errors import import_extra

import_extra("dask.dataframe", "dask")
import_extra("distributed", "dask")

from secateur.dask.cluster import local_client  # noqa: E402
from secateur.dask.evaluating import evaluate  # noqa: E402
from secateur.dask.fitting import fit  # noqa: E402
from secateur.dask.prediction import apply, predict, predict_proba  # noqa: E402

__all__ = ["apply", "evaluate", "fit", "local_client", "predict", "predict_proba"]
