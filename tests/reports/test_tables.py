import csv
import io

import pytest

from bridgezone.reports.statistics import Estimate
from bridgezone.reports.tables import Table, as_csv, as_latex


def cells(table):
    return list(csv.reader(io.StringIO(as_csv(table))))


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "-"])
def test_no_text_becomes_a_formula(name):
    header, row = cells(Table("", "", [name], {name: [[name]]}))
    assert [cell[0] for cell in (header[1], *row)] == ["'"] * 3


def test_csv_keeps_numbers_whole_and_gives_an_estimate_three_columns():
    rows = [['a, "b"', "-0.5", Estimate(-1 / 3, -2.0, 1.5)], ["c", "x", -7.25], ["d", "", None]]
    assert cells(Table("", "", ["Arm", "lr", "Mean"], {"t": rows})) == [
        ["Task", "Arm", "lr", "Mean", "Mean low", "Mean high"],
        ["t", 'a, "b"', "-0.5", repr(-1 / 3), "-2.0", "1.5"],
        ["t", "c", "x", "-7.25", "", ""],
        ["t", "d", "", "", "", ""],
    ]


def test_latex_escapes_text_and_lines_up_numbers():
    rows = [[r"[\input{a}] 5%&$#_^~", 12000, Estimate(-7.6912, -7.71, -7.6)], ["b", None, -40.0]]
    latex = as_latex(Table("", "One\nline.", ["Arm", "a<b", "Mean"], {"x_y": rows}))
    assert latex.splitlines() == [
        "% One line.",
        r"\begin{tabular}{lrr@{\,}l}",
        r"\toprule",
        r"Arm & a\textless{}b & \multicolumn{2}{c}{Mean} \\",
        r"\midrule",
        r"\multicolumn{4}{l}{\emph{x\_y}} \\",
        r"{[}\textbackslash{}input\{a\}{]} 5\%\&\$\#\_\textasciicircum{}\textasciitilde{}"
        r" & $12{,}000$ & $-7.69$ & {\footnotesize $[-7.71, -7.60]$} \\",
        r"b &  & $-40.00$ &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("value", "text"), [(0.0, "0"), (930.04, "930.0"), (0.96213, "0.9621"), (2.5e-9, "2.500e-09")]
)
def test_numbers_keep_four_digits_at_any_scale(value, text):
    assert Table("", "", ["x"], {"t": [[value]]}).shown()["t"][0][0].text == text
