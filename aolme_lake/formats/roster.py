"""Who is who: the lab's pseudonym map, and our own roster with roles."""

from aolme_lake.corpus.people import Role, RosterRow, is_nobody, is_student_code, name_key
from aolme_lake.formats import columns
from aolme_lake.formats.contents import Contents, Entry, Hints
from aolme_lake.formats.sheets import Sheet, places

PSEUDONYM, NAME = "pseudonym", "pseudonym|person|name|student"
KID_NUMBER, STUDENT_CODE = "kid_number|numeric_code", "student_code"
_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(["student", "pupil", "child", "kid"], "student"),
    **dict.fromkeys(["facilitator", "cofacilitator", "teacher", "tutor"], "facilitator"),
    "unknown": None,
}


def read_roster(sheet: Sheet, hints: Hints) -> Contents:
    contents = Contents("roster" if sheet.has("role") else "pseudonym map", len(sheet))
    listed: dict[str, RosterRow] = {}
    for index, row in enumerate(_rows(sheet)):
        if row is None:
            continue
        if listed.setdefault(row.key, row).spelt_alike() != row.spelt_alike():
            raise sheet.fault(
                index,
                f"{row.student_code or row.kid_number or row.name} is listed earlier with other "
                "details. Keep one row, or give each person a `group` or a `kid_number`",
            )
    for key, row in listed.items():
        contents.add(Entry(kind="roster", topic=f"{contents.form}: {key}", roster_row=row))
    return contents


def add_people_of_labels(contents: Contents, sheet: Sheet) -> None:
    """The lab's workbooks give each person's three names, and so are a pseudonym map too."""
    if sheet.has(PSEUDONYM):
        coded = {row.key: row for row in _rows(sheet) if row and row.is_coded}
        for key, row in coded.items():
            if name_key(row.name) != name_key(row.kid_number or ""):
                contents.add(Entry(kind="roster", topic=f"labels: {key}", roster_row=row))


def _rows(sheet: Sheet) -> list[RosterRow | None]:
    rows: list[RosterRow | None] = []
    is_pseudonym = places(sheet.header, NAME) == places(sheet.header, PSEUDONYM)
    for name, number, code, role, group in zip(
        sheet.read(NAME, default=None),
        sheet.read(KID_NUMBER, default=None),
        sheet.read(STUDENT_CODE, default=None),
        sheet.read("role", _role, None),
        columns.groups(sheet),
        strict=True,
    ):
        name = name or code or number
        if not name or is_nobody(number or name):
            rows.append(None)
            continue
        # In the lab's map, a facilitator has their bare name where a student has a code.
        is_bare = bool(code) and not is_student_code(code) and name_key(code) == name_key(name)
        if number and (digits := number.removesuffix(".0")).isdigit():
            number = f"Kid{digits}"
        rows.append(
            RosterRow(
                name=name,
                is_pseudonym=is_pseudonym and not is_bare,
                kid_number=None
                if number and name_key(number) == name_key(name) and is_bare
                else number,
                student_code=None if is_bare else code,
                role=role or ("facilitator" if is_bare else None),
                group=group,
            )
        )
    return rows


def _role(cell: str) -> Role | None:
    word = cell.casefold().replace("-", "").replace(" ", "").removesuffix("s")
    if word not in _ROLES:
        raise ValueError("Write student or facilitator, or leave it empty")
    return _ROLES[word]
