"""The rpart fit inside a caret or tidymodels object, and what that object did to the columns first."""

from dataclasses import dataclass, field

from secateur.errors import InputError
from secateur.importers.rds import RValue

CARET_METHODS = ("rpart", "rpart1SE", "rpart2", "rpartCost")
LOGICAL_LABELS = ["FALSE", "TRUE"]
STAND_IN_RESPONSES = (".outcome", "..y")  # what caret and tidymodels rename the response to


@dataclass(frozen=True)
class Dummy:
    """A column that is 1 where the factor or logical `term` has the level at `place` among its `labels`."""

    term: str
    labels: list[str]
    place: int


@dataclass(frozen=True)
class Unwrapped:
    """An rpart fit, with what its wrapper knew."""

    fit: RValue
    response: str | None = None
    dummies: dict[str, Dummy] = field(default_factory=dict)
    prepared: bool = False  # whether something that is not in the file may have changed the columns


def term_classes(model: RValue) -> dict[str, str]:
    """R's class for each term of a model's formula, the response first."""
    classes = model["terms"].attribute("dataClasses")
    return dict(zip(classes.names(), classes.texts(), strict=True))


def unwrap(saved: RValue) -> Unwrapped:
    """The rpart fit that `saved` is or holds. An error's message follows the name of the file."""
    if saved.inherits("train"):
        found = _from_caret(saved)
    elif saved.inherits("workflow"):
        found = _from_workflow(saved)
    elif saved.inherits("model_fit"):
        # Only a workflow records both the response's name and the predictors'.
        names = saved["preproc"]["y_var"].texts()
        from_workflow = bool(names and saved["preproc"]["x_var"].texts())
        found = Unwrapped(saved["fit"], names[0] if names else None, prepared=from_workflow)
    else:
        found = Unwrapped(saved, prepared=next(iter(term_classes(saved)), None) in STAND_IN_RESPONSES)
    if not found.fit.inherits("rpart"):
        kinds = found.fit.attribute("class").texts()
        held = f"an R object of class {kinds[0]!r}" if kinds else "no single model"
        raise InputError(f'holds {held}, not an rpart fit. Fit a tree with rpart, and use saveRDS(fit, "fit.rds").')
    return found


def _dummies(factors: dict[str, list[str]], others: list[str]) -> dict[str, Dummy]:
    """Each level's dummy under the name that R gives it, which must mean nothing else."""
    dummies = [Dummy(term, labels, place) for term, labels in factors.items() for place in range(len(labels))]
    found: dict[str, Dummy] = {}
    for dummy in dummies:
        name = dummy.term + dummy.labels[dummy.place]
        if name in found or name in others:
            raise InputError(f"has two columns that R may call {name!r}. Rename {dummy.term!r}, and refit.")
        found[name] = dummy
    return found


def _from_caret(train: RValue) -> Unwrapped:
    method = " ".join(train["method"].texts())
    if method not in CARET_METHODS:
        raise InputError(f'holds a caret model of method {method!r}. Train it with method = "rpart".')
    if train["preProcess"].names() or train["recipe"].names():
        raise InputError(
            "holds a caret model that transforms its columns first, and the tree's cuts are on the transformed values. "
            "Train it without preProcess or a recipe, or save fit$finalModel and give that tree transformed rows."
        )
    if (train["control"]["predictionBounds"].numbers() != 0).any():
        raise InputError("holds a caret model that clips its predictions. Save fit$finalModel, which does not.")
    fit, classes = train["finalModel"], term_classes(train)
    if not classes:  # train(x, y) hands its columns to rpart as they are
        return Unwrapped(fit)
    response, *terms = classes
    factors = {}
    for term in terms:
        # Under any other contrasts, a column with a level's name is not that level's dummy.
        contrast = train["contrasts"][term]
        if not contrast.attributes and contrast.texts() == ["contr.treatment"]:
            factors[term] = LOGICAL_LABELS if classes[term] == "logical" else train["xlevels"][term].texts()
    dummies = _dummies(factors, terms)
    for name in fit["xNames"].texts():
        if name not in dummies and name not in terms:
            raise InputError(
                f"holds a caret model whose formula made the column {name!r}, from an ordered factor, a contrast or "
                'an interaction. Train it as train(x, y, method = "rpart"), which keeps factors whole, or save '
                "fit$finalModel and give that tree the columns of model.matrix."
            )
    return Unwrapped(fit, response, dummies)


def _from_workflow(workflow: RValue) -> Unwrapped:
    steps = set(workflow["pre"]["actions"].names()) - {"formula", "variables", "case_weights"}
    if steps or workflow["post"]["actions"].names():
        raise InputError(
            "holds a workflow with a recipe or a postprocessor, which a tree cannot apply. Fit it with a formula "
            "alone, or save extract_fit_engine(fit) and give that tree baked rows."
        )
    fit, originals = workflow["fit"]["fit"]["fit"], workflow["pre"]["mold"]["blueprint"]["ptypes"]
    columns = originals["predictors"].names()
    # A workflow's formula leaves factors whole, but turns a logical column into two dummies.
    made = set(term_classes(fit)) - set(columns)
    logical = [name for name in columns if {f"{name}FALSE", f"{name}TRUE"} & made]
    outcomes = workflow["pre"]["mold"]["outcomes"].names()
    return Unwrapped(fit, outcomes[0] if outcomes else None, _dummies(dict.fromkeys(logical, LOGICAL_LABELS), columns))
