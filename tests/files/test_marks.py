"""Decimal marks, thousands marks and rules of dashes."""

import io

import pandas as pd
import pytest

import secateur as sc


def test_text_in_a_workbook_shares_its_decimal_mark_and_stored_numbers_keep_theirs(tmp_path):
    path = tmp_path / "t.xlsx"
    pd.DataFrame({"a": ["61.700", "1.300"], "b": ["0,19", "0,2"], "c": [1.125, 2.375]}).to_excel(path, index=False)
    assert sc.read_table(path).to_numpy().tolist() == [[61700, 0.19, 1.125], [1300, 0.2, 2.375]]
    pd.DataFrame({"a": [1.125, "0,5"], "b": [1, 2]}).to_excel(path, index=False)
    with pytest.raises(sc.InputError, match="decimal='comma'"):
        sc.read_table(path)
    assert sc.read_table(path, decimal="comma").a.tolist() == [1.125, 0.5]


def test_a_late_round_thousand_is_not_a_unit():
    assert sc.read_table(io.StringIO("a;b\n" + "500;0,5\n" * 300 + "2.000;0,5\n")).a.iloc[-1] == 2000


def test_dashes_below_the_header_are_no_row():
    assert sc.read_table(io.StringIO("a,b\n----,---\n1,x\n")).to_dict("list") == {"a": [1], "b": ["x"]}
