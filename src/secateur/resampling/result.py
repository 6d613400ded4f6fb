"""What the bootstrap of a fit gives."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from secateur.deferred import deferred
from secateur.fitted import Fit
from secateur.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """How well a fit should do on new rows, and how much of it would change with another sample.

    Attributes:
        fit: The fit on the table itself, as `sc.fit` gives it.
        repeats: The resamples that were fitted.
        metrics: By metric: `apparent` on the table's own rows, `out_of_bag` on the rows that each resample left out,
            `corrected`, which is the estimate for new rows, and `optimism`, the apparent less the corrected.
        columns: By predictor: the `share` of resamples whose tree splits on it, the share that split on it `first`,
            and whether it is `in_fit`.
        sizes: `leaves`, and the `times` and `share` of resamples that chose so many.
        predictions: By row of the table, counted from 0: the fit's `prediction`, the `mean` and `sd` of the resamples',
            and their mean absolute `difference` from it. For classes the figures are of the `probability` of the
            predicted class, and `changed` is the share of resamples that predict another.
        remarks: What was left out, as facts.
    """

    fit: Fit
    repeats: int
    metrics: pd.DataFrame
    columns: pd.DataFrame
    sizes: pd.DataFrame
    predictions: pd.DataFrame
    remarks: tuple[Note, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, in words."""
        return tuple(map(str, self.remarks))

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready values. The rows' predictions are summarised."""
        return dict(deferred("present.bootstrap").bootstrap_facts(self))

    def __repr__(self) -> str:
        return str(deferred("present.bootstrap").bootstrap_text(self))

    def _repr_html_(self) -> str:
        return str(deferred("present.bootstrap").bootstrap_html(self))
