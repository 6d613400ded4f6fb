"""secateur grades"""

import json as json_format

from secateur.cli.options import ModelFile
from secateur.cli.progress import say
from secateur.cli.results import ModelOutput
from secateur.cli.settings import Flag
from secateur.errors import InputError
from secateur.files.atomic import check_output


def grades(
    model: ModelFile,
    k: int | None = None,
    /,
    *,
    names: str | None = None,
    positive: str | None = None,
    output: ModelOutput = None,
    json: Flag = False,
) -> None:
    """Pool a saved model's leaves into ranked grades, with the least loss of fit.

    Example: secateur grades model.json 5 -o graded.json

    With no number and no names, it prints the grades that the model has.

    Parameters
    ----------
    k
        The number of grades. Grade 1 has the lowest fitted value.
    names
        The grades' names, separated by commas, from the lowest fitted value to the highest.
    positive
        The class whose probability is ranked. More than two classes need one.
    json
        Print JSON instead of text.
    """
    named = None if names is None else [name.strip() for name in names.split(",")]
    if named is not None and k not in (None, len(named)):
        raise InputError(f"--names gives {len(named):,} grades, and not {k}. Leave the number out.")
    if output is not None:
        check_output(output, [model])

    import secateur as sc
    from secateur.present.summary import records

    found = sc.grades(sc.load(model), named or k, positive=positive)
    if output is not None:
        sc.save(found.model, output)
    facts = {"grades": records(found.table), "cost": found.cost, "kept": found.kept}
    print(json_format.dumps(facts) if json else found, flush=True)
    if output is not None:
        say([f"Wrote {output}"])
    elif named or k:
        say(["The grades are not saved. Add -o graded.json to keep them with the model."])
