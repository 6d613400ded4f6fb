"""Encodings, separators and quotes."""

import csv
import io

import numpy as np
import pytest

from secateur.errors import InputError
from secateur.files import delimited
from secateur.files.options import ReadOptions
from secateur.files.table import read_grid

pytestmark = pytest.mark.slow


def cells(content, names=(), **options):
    content = content.encode() if isinstance(content, str) else content
    grid = read_grid(io.BytesIO(content), ReadOptions(**options), names)
    rows = zip(*(column.to_pylist() for column in grid.columns), strict=True)
    return [grid.header, *([cell or "" for cell in row] for row in rows)]


WESTERN = ["Genève", "€", "£3.50", "é", "°C", "SÃO", "€€€€€", "þýðing", "“x”"]


@pytest.mark.parametrize("rows_above", [0, 40_000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.slow
def test_one_odd_character_is_decoded_wherever_it_is(encoding, rows_above):
    for word in WESTERN if encoding == "cp1252" else ["≥5", "Genève", "€", "東京"]:
        found = cells(("BMI,x\n" + "21,plain\n" * rows_above + f"22,{word}\n").encode(encoding))
        assert found[0] == ["BMI", "x"]
        assert found[-1] == ["22", word]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Москва", "cp1251"), ("Θεσσαλονίκη", "cp1253"), ("東京都渋谷区", "sjis"), ("x", "utf-16-le")],
)
def test_another_encoding_is_read_once_it_is_named(word, encoding):
    assert cells(f"town,n\n{word},1\n".encode(encoding), encoding=encoding)[1] == [word, "1"]


def test_a_code_page_that_was_assumed_is_noted_with_its_option(read):
    assert "Read as cp1252 text (`encoding`)." in read("town,n\nМосква,1\n".encode("cp1251")).attrs["notes"]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"]),
        ("name;price, EUR\nx;1,5\ny;2,5\n", ["name", "price, EUR"]),
        ("Sales, north\nMay, June\nname;price\nx;1,5\ny;2,5\nSource: a, b\nNote: c, d\n", ["name", "price"]),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", ["id", "tags"]),
        ("id,a;b\n1,x\n2,y\n3,z\n", ["id", "a;b"]),
        ('"a;b",c\n"1;2",3\n', ["a;b", "c"]),
        ("name\tn\nLee, Ann\t1\nRoy, Bo\t2\n", ["name", "n"]),
        ("size\n1\n2\n\x1a", ["size"]),
    ],
)
def test_the_separator_is_the_one_in_the_header(text, header):
    assert cells(text)[0] == header


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('id,town,n\n1,Bath,4\n2,",5\n3,York,6\n4,",7\n5,Hull,8\n', 3),
        ('id,town\n1,Bath\n2,"\n3,"\n', 3),
        ('town;n\nBath;1\n";2\n";3\n', 3),
        ('id,town,n\n1, Bath, 4\n2, ", 5\n3, ", 6\n', 3),
        ('id,town,shop,n\n1,Bath,A,4\n2,",",5\n', 3),
        ('id,town\n1,Bath\n2,"', 3),
        ('town\nBath\n"\nYork\n"\n', 3),
        ('id,item,n\n1,"Big,4\n2,Fan,5\n3,Hob,6\n4,TV 32",7\n5,Mop,8\n', 2),
        ('Stock\n\nid\titem\tn\n1\tFan\t4\n2\t"Big\t5\n3\tTV 32"\t6\n', 5),
        ('item,n,size\nFan,1,2\n"Big,4,5\nHob\n\nTV,6,32"\n', 3),
        ('id, item, n\n1, "Big, 4\n2, Fan, 5\n3, TV 32", 6\n', 2),
        ('id,item\n1,"two\nlines"\n2,"Big\n3,Fan\n4,TV 32"\n', 4),
    ],
)
def test_a_stray_quote_is_refused_at_its_line(text, line, ending):
    with pytest.raises(InputError, match=f"quote on line {line} "):
        cells(text.replace("\n", ending))


@pytest.mark.parametrize(
    "cell", ["12 High St\nLeeds, UK", "Dear Bo,\n\nyes, no, maybe\nAnn", '"a",1,\n"b",2', "x\n", '"']
)
@pytest.mark.parametrize("others", [1, 3])
def test_a_real_cell_of_several_lines_reads(cell, others):
    rows = [[*"abc"[:others], "note"], [*"123"[:others], cell], [*"456"[:others], "plain"]]
    csv.writer(text := io.StringIO()).writerows(rows)
    assert cells(text.getvalue()) == rows


def test_inch_marks_are_text():
    assert cells('item,n\nTV 32",1\nTV 40",2\n')[1:] == [['TV 32"', "1"], ['TV 40"', "2"]]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_what_the_csv_module_writes_reads_back_however_the_file_is_cut(monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "_PIECE_BYTES", int(random.integers(1, 300)))
    values = ["", "x", "1,5", "a;b", 'say "no"', "two\nlines", "up\r\ndown", "é", "p|q", "so, "]
    rows = [list("abcd")] + [["r", *map(str, random.choice(values, random.integers(0, 4)))] for _ in range(250)]
    style = {"delimiter": ",;\t|"[seed % 4], "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed // 4 % 2]}
    csv.writer(text := io.StringIO(), **style).writerows(rows)
    assert cells(text.getvalue(), names=["a"]) == [(row + [""] * 3)[:4] for row in rows]
