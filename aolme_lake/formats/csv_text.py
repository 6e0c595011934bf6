"""CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(rows: pd.DataFrame, file: TextIO) -> None:
    inert = rows.rename(columns=_not_a_formula)
    for at, kind in enumerate(rows.dtypes):
        column = rows.iloc[:, at]
        if kind.kind == "O" and (kind != "str" or column.str.startswith(_FORMULA_STARTS).any()):
            inert.isetitem(at, [_not_a_formula(cell) for cell in column.tolist()])
    inert.to_csv(file, index=False, lineterminator="\n")


def _not_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
