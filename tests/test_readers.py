"""Each form, as people really save it, and each fault with its line."""

import csv
import datetime as dt
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.corpus.names import find_session
from aolme_lake.errors import InputError
from aolme_lake.formats import cells
from aolme_lake.formats.contents import Hints, NothingToUse
from aolme_lake.formats.recognise import read_file
from tests.conftest import tuples, write

V = "G-C1L1P-Mar16-B-Alex_q2_03-07_30fps"
SAMPLES = {
    "gTruth-tynty_30fps.csv": f"""name,activity,person,W,H,FPS,T,w0,h0,f0,w,h,f
{V}.mp4,typing,Kid91,858,480,30.0,967,200,250,4500,80.5,96.0,310
{V}.mp4,notyping,Kidx,858,480,30.0,967,20,25,45,80.25,96.0,3100
""",
    "labels.csv": f"video,person,activity,start,end,coder\n{V},Zoë,typing,1.5,1234.25,Ana\n{V},Bo,not writing,0,3,Ana\n",
    "regions.csv": f"video,person,x,y,width,height\n{V},Ada,1.5,2,30,40\n",
    "roster.csv": "pseudonym,role,kid_number,group\nRobin,student,Kid91,C1L1P-B\nAlex,facilitator,,\n",
    "map.csv": "numeric_code,pseudonym,student_code\nKid91,Robin,Robin91P\nKid99,Alex,Alex\n",
    "sessions.csv": "video,cohort,level,school,group,date,part\na.mp4,1,2,P,B,2017-03-16,1\nb.mp4,1,2,P,B,2017-03-02,2\n",
    "challenges.csv": f"video,challenge,start,end\n{V},Loops,0:01:00,90.5\n",
    "coded.csv": f"video,activity,exhaustive,start,end\n{V},typing,yes,0,600\n",
    "properties_session.csv": f"width,height,dur,FPS,name\n858,480,967,29.97,{V}\n,,967,,total\n",
    "splits.csv": "group,date,label\nC1L1P-B,Mar16,trn\nC2L1W-A,Apr05,tst\n",
    "session_roi.csv": "Time,A,B,f0\n0 sec,1-2-3-4,,0\n0.04 sec,,5-6-7-8,1\n",
    f"{V}_det_per_sec.csv": "poc,W,H,FPS,w0,h0,w,h\n30,858,480,30,325,291,47,41\n",
    f"{V}__KCF__keyboard.csv": "poc,x,y,w,h\n30,262.5,320.0,115.0,56.0\n60,-1,-1,-1,-1\n",
    "boris.csv": f"Observation id,Source,Subject,Behavior,Behavior type,Start (s),Stop (s)\no,player #1:{V}.mp4,Ada,typing,STATE,1.25,8.475\n",
}  # fmt: skip
HINTS = Hints(session=find_session("C1L1P-B_Mar16"))


def as_csv(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def is_decimal(cell):
    return "." in cell and cell.replace(".", "").isdigit()


def saved_by_excel(path, rows):
    def typed(cell):
        if cell.startswith("2017-"):
            return dt.datetime.fromisoformat(cell)
        if cell == "0:01:00":
            return dt.time(0, 1)
        return float(cell) if cell.lstrip("-").replace(".", "").isdigit() else cell or None

    book = openpyxl.Workbook()
    book.active["A1"] = "Notes on this file"
    sheet = book.create_sheet("Data")
    for row in [["Spring term"], [], *rows]:
        sheet.append([None, *map(typed, row)])
    book.save(path := path.with_suffix(".xlsx"))
    return path


WAYS = {
    "semicolons and decimal commas": lambda rows: as_csv(
        [[cell.replace(".", ",") if is_decimal(cell) else cell for cell in row] for row in rows], delimiter=";"
    ),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "a byte order mark and quotes": lambda rows: "\ufeff" + as_csv(rows, quoting=csv.QUOTE_ALL),
    "a title and empty rows": lambda rows: as_csv([["Challenge"], [], rows[0], [""] * 3, *rows[1:], []]),
    "capitals": lambda rows: as_csv([[name.upper().replace("_", " ") for name in rows[0]], *rows[1:]]),
    "spaces": lambda rows: as_csv([[f" {cell} " for cell in row] for row in rows]),
    "an index and remarks": lambda rows: as_csv([[n or "", *row, "fine" if n else "notes"] for n, row in enumerate(rows)]),
    "day first": lambda rows: as_csv(rows).replace("2017-03-16", "16/03/2017").replace("2017-03-02", "2/3/17"),
    "month first": lambda rows: as_csv(rows).replace("2017-03-16", "3/16/2017").replace("2017-03-02", "3/2/2017"),
    "month names": lambda rows: as_csv(rows).replace("2017-03-16", "16 March 2017").replace(",Mar16", ",16-Mar"),
}  # fmt: skip


def meaning(path):
    contents = read_file(path, HINTS)
    assert contents.entries
    return contents.entries, None if contents.rows is None else tuples(contents.rows)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_way_of_saving_reads_like_the_clean_file(name, tmp_path):
    clean, rows = (
        meaning(write(tmp_path / name, SAMPLES[name])),
        list(csv.reader(io.StringIO(SAMPLES[name]))),
    )
    for way, save in WAYS.items():
        assert meaning(write(tmp_path / name, save(rows))) == clean, way
    assert meaning(saved_by_excel(tmp_path / name, rows)) == clean


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("labels.csv", "0,3,", "3,0,", "line 3: it does not end after it starts"),
        ("labels.csv", "1.5,1234.25", '1,"1,234"', "line 2: `end` is '1,234'. Its comma could"),
        ("labels.csv", "1.5", "soon", "line 2: `start` is 'soon'"),
        ("labels.csv", ",Bo,", ',"Bo,', "line 3"),
        ("labels.csv", ",end,", ",finish,", "Add a header with `end`"),
        ("gTruth-tynty_30fps.csv", ",4500,", ",,", "line 2: `f0` is empty"),
        ("gTruth-tynty_30fps.csv", "FPS", "rate", "Add a header with `FPS`"),
        (
            "sessions.csv",
            "2017-03-16",
            "03/04/2017",
            "line 2: in '03/04/2017' the day or the month",
        ),
        ("sessions.csv", "2017-03-02,2", "2017-03-16,1", "line 3: an earlier video is this part"),
        ("sessions.csv", "P,B,2017-03-16", "P,../B,2017-03-16", "line 2: `group`"),
        ("sessions.csv", "2017-03-16", "March 2017", "is not a date"),
        ("roster.csv", "student", "pupl", "line 2: `role` is 'pupl'"),
        ("map.csv", "Kid99,Alex,Alex", "Kid91,Noa,Noa91P", "line 3: Noa91P is listed earlier"),
        ("splits.csv", "tst", "exam", "line 3: `label` is 'exam'"),
    ],
)
def test_a_fault_is_named_with_its_line(name, old, new, message, tmp_path):
    with pytest.raises(InputError, match=message) as caught:
        read_file(write(tmp_path / name, SAMPLES[name].replace(old, new)), HINTS)
    assert name in str(caught.value) and caught.type is InputError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("alg-tynty_30fps.csv", SAMPLES["gTruth-tynty_30fps.csv"]),
        (
            "tynty-roi-ours-30.csv",
            f"name,activity,pseudonym,FPS,f0,f,class_prob\n{V},typing,Robin,30,0,90,0.9",
        ),
        ("episodes.csv", f"video,person,activity,start,end,source\n{V},Ada,typing,0,1,model"),
    ],
)
def test_an_algorithms_results_are_never_taken_for_labels(name, text, tmp_path):
    with pytest.raises(NothingToUse, match="not a coder's labels"):
        read_file(write(tmp_path / name, text), HINTS)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".eaf", ".xml", ".boris"])
@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00a", b"[[1]]", b"<a><b></a>", b"PK\x03\x04"])
def test_junk_is_refused_by_name(suffix, content, tmp_path):
    (path := tmp_path / f"junk{suffix}").write_bytes(content)
    with pytest.raises(InputError, match="junk"):
        read_file(path, HINTS)


def spans(path, hints=HINTS):
    contents = read_file(path, hints)
    return sorted(
        (entry.video, entry.topic, entry.is_negative, entry.coder, person, start, end)
        for number, person, start, end in tuples(contents.rows, "entry person start_s end_s")
        for entry in [contents.entries[number]]
    )


def test_labels_at_the_source_rate_give_the_same_seconds(tmp_path):
    text = "name,activity,person,FPS,f0,f\nv.mp4,Writing,Kid1,60,120,600"
    assert spans(write(tmp_path / "gTruth.csv", text)) == [
        ("v.mp4", "writing", False, None, "Kid1", 2, 12)
    ]


def test_a_workbook_with_only_the_readable_sheet_takes_its_activity_from_its_name(tmp_path):
    header = ["Video name", "Numeric code", "Pseudonym", "Student code", "Start time", "End time"]
    path = saved_by_excel(
        tmp_path / "gt-wr-30fps", [header, [V, "Kid91", "Robin", "Robin91P", "0:01:00", "0:02:40"]]
    )
    assert spans(path) == [(V, "writing", False, None, "Kid91", 60, 160)]
    with pytest.raises(InputError, match="--activity typing"):
        spans(path.rename(path.with_name("book.xlsx")))


def eaf(*tiers, media='MEDIA_URL="file:///C:/my%20videos/v.mp4" TIME_ORIGIN="500"'):
    body = "".join(
        f'<TIER {attributes}><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="ts1" '
        f'TIME_SLOT_REF2="ts2"><ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>'
        for n, (attributes, value) in enumerate(tiers)
    )
    return (
        f"<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR {media}/></HEADER><TIME_ORDER><TIME_SLOT "
        'TIME_SLOT_ID="ts1" TIME_VALUE="1001"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2500"/>'
        f"</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"
    )


@pytest.mark.parametrize(
    "tier",
    [
        ('TIER_ID="Ada"', "Typing"),
        ('TIER_ID="hands" PARTICIPANT="Ada"', "typing"),
        ('TIER_ID="Ada_Typing"', ""),
        ('TIER_ID="typing (Ada)"', "quickly"),
        ('TIER_ID="typing"', "Ada"),
    ],
)
def test_elan_tiers_as_coders_lay_them_out(tier, tmp_path):
    path = write(tmp_path / "a.eaf", eaf(tier, ('TIER_ID="speech"', "I was typing")))
    assert spans(path) == [("/C:/my videos/v.mp4", "typing", False, None, "Ada", 1.501, 3)]


def test_a_boris_event_is_split_over_the_videos_that_it_spans(tmp_path):
    expected = [
        ("a.mp4", "typing", False, None, "Ada", 90, 100.5),
        ("b.mp4", "typing", False, None, "Ada", 0, 9.5),
    ]
    hints = Hints({"k": "typing"})
    table = """
        Source\tTime offset (s)\tMedia duration (s)\tSubject\tBehavior\tStart (s)\tStop (s)
        player #1:a.mp4;b.mp4|player #2:c.mp4\t5\t100.500;60.000|9.000\tAda\tK\t95\t115
    """
    assert spans(write(tmp_path / "events.tsv", table), hints) == expected
    observation = {
        "file": {"1": ["a.mp4", "b.mp4"]},
        "media_info": {"length": {"a.mp4": 100.5, "b.mp4": 60}},
        "time offset": 5,
        "events": [[115, "Ada", "k", "", ""], [95, "Ada", "k", "", ""]],
    }
    project = {
        "behaviors_conf": {"0": {"code": "k", "type": "State event"}},
        "observations": {"o": observation},
    }
    assert spans(write(tmp_path / "p.boris", json.dumps(project)), hints) == expected
    observation["events"].pop()
    with pytest.raises(InputError, match="never stops"):
        spans(write(tmp_path / "p.boris", json.dumps(project)))


@given(st.integers(0, 86_400_000), st.sampled_from([(".", ","), (",", "."), (",", " "), (".", "")]))
def test_a_time_reads_alike_in_every_spelling(ms, marks):
    decimal, thousands = marks
    written = f"{ms // 1000:,}".replace(",", thousands) + f"{decimal}{ms % 1000:03}"
    clock = f"{ms // 3_600_000}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal}{ms % 1000:03}"
    assert cells.seconds(written, decimal) == pytest.approx(ms / 1000) == cells.seconds(clock)


@given(
    st.dates(dt.date(2000, 1, 1), dt.date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d 00:00"]),
)
def test_a_date_with_a_clear_order_has_one_reading(day, spelling):
    assert cells.readings_of_date(day.strftime(spelling), 2017) == (day, day)


@given(st.text("0123456789.,:-e s'", max_size=9))
def test_a_cell_is_a_sound_time_or_a_value_error(text):
    try:
        assert 0 <= cells.seconds(text) <= cells.MOST_SECONDS
    except ValueError as error:
        assert "Write" in str(error)
