"""Reading the columns that a command needs, for a new model or for one that exists."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from secateur.cli.progress import say
from secateur.cli.reading import TableOptions
from secateur.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from secateur.data.schema import Column
    from secateur.files.table import LoadedTable


@dataclass(frozen=True)
class Predictors:
    """The names given to --features, --exclude and --categorical."""

    features: Sequence[str]
    exclude: Sequence[str]
    categorical: Sequence[str]

    def split(self, header: Collection[str]) -> "Predictors":
        """The same with lists split at their commas. A name in `header` may hold a comma, and stays whole."""

        def names(given: Sequence[str]) -> list[str]:
            parts = (part for text in given for part in ([text] if text in header else text.split(",")))
            return [part.strip() for part in parts if part.strip()]

        return Predictors(names(self.features), names(self.exclude), names(self.categorical))

    def among(self, read: Collection[str]) -> "Predictors":
        """The same without the columns that were not `read`, because they are excluded."""
        kept = Predictors(*([name for name in names if name in read] for names in vars(self).values()))
        if self.features and not set(self.features) - set(self.exclude):
            raise InputError("--exclude leaves none of the --features. Keep at least one.")
        return kept

    def names(self) -> list[str]:
        """Every name given."""
        return [*self.features, *self.exclude, *self.categorical]

    def settings(self) -> dict[str, list[str] | None]:
        """As `fit` takes them."""
        labels = [name for name in self.categorical if name in (self.features or [name])]
        return {"features": list(self.features) or None, "categorical": labels, "exclude": list(self.exclude)}


def load_training(
    reading: TableOptions, source: str, given: Predictors, jobs: dict[str, str], identifiers: Iterable[str]
) -> tuple["pd.DataFrame", Predictors]:
    """The predictors and the columns with `jobs` (name to purpose), and `given` as the header resolves it.

    A column that is named like an identifier is read even if it is no predictor, since it may tie rows together.
    """
    from secateur.data.identifiers import named_like_identifiers
    from secateur.data.text.kinds import CODE

    file = reading.open(source, [*jobs, *given.names(), *given.split(()).names()])
    chosen = given.split(file.names)
    for name, purpose in jobs.items():
        file.require(name, purpose)
        if name in chosen.exclude:
            raise InputError(f"{name!r} is {purpose}, so it cannot be left out. Take it off --exclude.")
    for flag, names in vars(chosen).items():
        for name in names:
            file.require(name, f"--{flag}")
    used = {*jobs, *(chosen.features or file.names)} - {*chosen.exclude}
    spare = [name for name in named_like_identifiers(file.flat_names) if name not in used]
    kinds = dict.fromkeys([*identifiers, *spare], CODE) | dict.fromkeys(chosen.categorical, "category")
    loaded = file.read({*used, *spare}, kinds)
    file.require_rows(loaded)
    say(loaded.notes)
    return loaded.frame, chosen.among(loaded.frame.columns)


def load_for(
    reading: TableOptions,
    source: str,
    known: Iterable["Column"],
    names: Iterable[str],
    identifiers: Iterable[str] | None = None,
    required: Iterable[str] = (),
) -> "LoadedTable":
    """The columns with these `names`. Only `required` ones must exist, and `known` ones are read as in training.

    If `identifiers` are given, those are read too, and so is any other column that is named like one.
    """
    from secateur.data.identifiers import named_like_identifiers
    from secateur.data.text.kinds import CODE

    names, codes = list(names), list(identifiers or ())
    file = reading.open(source, [*names, *codes])
    for name in required:
        file.require(name, "a predictor that the tree uses")
    if identifiers is not None:
        codes += [name for name in named_like_identifiers(file.flat_names) if name not in names]
    loaded = file.read([*names, *codes], dict.fromkeys(codes, CODE), known)
    say([*loaded.changes, *loaded.notes])
    return loaded
