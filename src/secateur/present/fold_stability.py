"""The sizes that repeated cross-validation chose, told apart from a bootstrap."""

from html import escape

import pandas as pd

from secateur.notes import Note


class FoldStability(pd.DataFrame):  # type: ignore[misc]
    """The table of `Fit.stability`, which says what it is when it is shown."""

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{Note('only_folds_vary')}"

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_() or ''}<p>{escape(str(Note('only_folds_vary')))}</p>"
