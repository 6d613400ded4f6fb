"""A column of text as labels, or as true and false."""

import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from secateur.data.cells import ANSWERS, TRUTHS, UNSEEN, LabelMatcher, fold, spells_missing
from secateur.data.text.column import Reading, TextColumn, mask
from secateur.notes import Note

SHORT_ANSWERS = {"y", "n", "no", "m", "f", "t", "u", "ok", "si", "sí", "ja"}


def read_booleans(column: TextColumn) -> Reading | None:
    """The column as true and false, or None. Yes, no, 1 and 0 count only if the kind is given."""
    words = TRUTHS | ANSWERS if column.kind else TRUTHS
    if column.kind is None and column.first(column.present).lower() not in words:
        return None
    truths = column.parse(lambda text: words.get(text.lower()))
    if (strays := column.present & mask(truth is None for truth in truths)).any():
        if column.kind is None:
            return None
        raise column.stray(strays, "truth value")
    reading = column.start_reading("boolean", ~column.present)
    reading.learn(plain=all(text.lower() in ("true", "false") for text in np.compress(column.present, column.texts)))
    reading.values = mask(truths)[column.codes]
    if not column.present.all():
        reading.values = pd.arrays.BooleanArray(reading.values, ~column.present[column.codes])
    return reading


def read_labels(column: TextColumn) -> Reading:
    """The column as a category whose labels are sorted: a model's own, or else merged where one was typed twice."""
    labels, reading = _match_levels(column) if column.levels else _learn_labels(column)
    levels = sorted({label for label in labels if label is not None})
    places = {level: place for place, level in enumerate(levels)}
    codes = np.array([-1 if label is None else places[label] for label in labels], np.int32)
    reading.values = pd.Categorical.from_codes(codes[column.codes], pd.Index(levels, dtype="str"), validate=False)
    pairs = zip(column.typed, labels, strict=True)
    spellings = sorted((typed, label) for typed, label in pairs if label is not None and label != typed)
    reading.learn(spellings=tuple(spellings))
    return reading


def _match_levels(column: TextColumn) -> tuple[list[str | None], Reading]:
    """Each cell in the spelling of the model's level. Levels that are numbers are left for the encoder to match."""
    matcher = LabelMatcher(column.levels, column.conventions)

    def match(typed: str, text: str) -> str | None:
        if text in column.given.not_missing:
            return text
        place = None if text in column.given.missing else matcher.find(typed)
        if place is None:
            return None
        return text if place == UNSEEN or not matcher.are_text else str(column.levels[place])

    labels = list(map(match, column.typed, column.texts))
    reading = column.start_reading("category", mask(label is None for label in labels))
    for typed, text, label in zip(column.typed, column.texts, labels, strict=True):
        if label not in (None, text) and typed not in matcher.places:
            reading.notes.append(column.note("respelled", "label_case", label=label, text=text))
            break
    return labels, reading


def _learn_labels(column: TextColumn) -> tuple[list[str | None], Reading]:
    absent = column.missing(among_figures=False)
    is_na = absent & mask(text == "NA" for text in column.texts) & ("NA" not in column.given.missing)
    # Among codes such as ZA, EU or APAC, NA may be Namibia or North America.
    may_be_label = is_na.any() and not column.bare_na_is_missing and not absent.all()
    na_is_a_place = may_be_label and (absent | column.matching(~absent, "[A-Z]{2}|EMEA|APAC|LATAM")).all()
    absent &= ~(is_na & na_is_a_place)
    reading = column.start_reading("category", absent)
    if na_is_a_place:
        reading.notes.append(Note("na_is_label"))
    elif not reading.changes:
        words = [str(text) for text in np.compress(absent, column.texts) if text and spells_missing(text, False)]
        reading.notes += [column.note("read_as_missing", "not_missing", spellings=(word,)) for word in words[:1]]
    counts = Counter[str]()
    for text, is_absent, count in zip(column.texts, absent.tolist(), column.counts.tolist(), strict=True):
        if not is_absent:
            counts[text] += count
    figure = next(filter(re.compile(r"-?\d+([.,]\d+)?").fullmatch, counts), None)
    if column.kind is None and figure:
        reading.notes.append(column.note("number_as_label", "kinds", text=figure))
    if all(map(re.compile(r"-?\d+(\.0)?").fullmatch, counts)):
        # pandas writes whole numbers as 2.0 once one of them is missing.
        merged = {text: text.removesuffix(".0") for text in counts}
    else:
        merged = {} if column.conventions.keep_case else _merge_case(column, counts, reading)
    return [None if gone else merged.get(text, text) for text, gone in zip(column.texts, absent, strict=True)], reading


def _merge_case(column: TextColumn, counts: Counter[str], reading: Reading) -> dict[str, str]:
    """For labels that differ only in case or spacing, the commonest spelling, unless case may carry the meaning."""
    groups = defaultdict(list)
    for label in counts:
        groups[fold(label).lower()].append(label)
    # Ties go to the first in sorted order, so that the order of the rows does not matter.
    clashes = sorted(sorted(group, key=lambda x: (-counts[x], x)) for group in groups.values() if len(group) > 1)
    if not clashes:
        return {}
    merged = {label: group[0] for group in clashes for label in group[1:]}
    example = {"commoner": clashes[0][0], "rarer": clashes[0][1], "others": len(merged) - 1}
    are_short_codes = all(len(folded) <= 2 for folded in groups) and not groups.keys() <= SHORT_ANSWERS
    if not column.given.label_case and (are_short_codes or any(map(_case_has_meaning, clashes))):
        reading.learn(keep_case=True)
        reading.notes.append(column.note("case_kept", "label_case", **example))
        return {}
    reading.changes.append(column.note("case_merged", "label_case", **example))
    return merged


def _case_has_meaning(spellings: list[str]) -> bool:
    """Whether these are genotypes, or have capitals inside words in more than one way, as CoO and COo do."""
    odd = {" ".join(x.split()) for x in spellings if any(map(_has_inner_capital, re.findall(r"\w+", x)))}
    return len(odd) > 1 or len(set(map(fold, spellings))) > 1


def _has_inner_capital(word: str) -> bool:
    return word not in (word.lower(), word.upper(), word.capitalize())
