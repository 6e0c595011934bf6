"""Coded lessons small enough to work every answer out on paper.

Group A's first session has two parts, a second camera and overlapping labels. Groups A and B each
have a Robin. Kai is in group A, writes, and never types.
"""

from tests.conftest import write

A1, A2 = (f"G-C1L1P-Mar02-A-Alex_q2_0{part}-02_30fps.mp4" for part in (1, 2))
CAMERA_2 = "G-C1L1P-Mar02-A-Camera2_q2_01-02.mp4"
LATER = "G-C1L1P-Mar09-A-Sam_q2_01-01_30fps.mp4"
B1 = "G-C1L1P-Mar02-B-Dana_q2_01-01_30fps.mp4"
LENGTHS = {A1: 100, A2: 100, CAMERA_2: 100, LATER: 60, B1: 120}

FILES = {
    "kid-pseudonym-mapping.csv": """
        numeric_code,pseudonym,student_code
        Kid1,Robin,Robin1P
        Kid2,Noa,Noa2P
        Kid3,Kai,Kai3P
        Kid4,Robin,Robin4P
        Kid5,Luz,Luz5P
    """,
    "properties_session.csv": "name,dur\n" + "".join(f"{v},{s}\n" for v, s in LENGTHS.items()),
    "labels.csv": f"""
        video,person,activity,start,end
        {A1},Kid1,typing,0,30
        {A1},Robin1P,typing,20,40
        {A1},Noa,typing,45,60
        {A1},Alex,typing,62,80
        {A1},robin,typing,90,100
        {A2},Kid2,typing,5,25
        {A2},Alex,typing,95,100
        {CAMERA_2},Kai,typing,0,90
        {A1},Kai,writing,0,30
        {A1},Noa,writing,10,40
        {LATER},Noa,typing,0,12
        {LATER},Robin,writing,0,45
        {B1},Kid4,typing,0,60
        {B1},Luz,typing,70,90
    """,
    "coded.csv": "video,activity,exhaustive\n"
    + "".join(f"{video},{name},yes\n" for video in LENGTHS for name in ("typing", "writing")),
    "challenges.csv": """
        session,challenge,start,end
        C1L1P-A-20170302,Pixels,0:00,0:50
        C1L1P-A-20170302,Loops,0:50,3:20
        C1L1P-B-20170302,loops,0:00,2:00
        C1L1P-A-20170309,Colours,,
    """,
}


def write_lessons(folder):
    for name, text in FILES.items():
        write(folder / name, text)
    return folder
