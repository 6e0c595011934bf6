"""A corpus and a pipeline that cost almost nothing, so that a test's time goes to the cluster."""

from benchmarks.large_lake import file_name, sessions
from tests.conftest import write
from tests.videos import write_video

SECONDS = 120
PIPELINE = """
    frames_per_s = 2
    detector.use = "tests.plugins:TwoHands"
    hands = { detect_every_s = 3, least_cluster_area_px = 600 }
    keyboards = { detect_every_s = 12, track_every_s = 3 }
    [activities.typing]
    proposed_by = ["hand"]
    classifier.use = "tests.plugins:ByFrameNumber"
    episodes = { threshold = 0.75, fill_gaps_s = 0, least_length_s = 1 }
    [activities.writing]
    proposed_by = ["hand"]
    classifier = { use = "tests.plugins:Constant", options.score = 0 }
    episodes = { threshold = 0.75, fill_gaps_s = 0, least_length_s = 1 }
"""


def write_toys(folder):
    """Two sessions of two parts. The frame at second s of video v shows 120 v + s."""
    names = [file_name(session, part, 2) for session in sessions(2) for part in (1, 2)]
    for number, name in enumerate(names):
        write_video(folder / "videos" / name, SECONDS, 1, first_number=number * SECONDS)
    rows = "".join(f"5-20-60-60,95-20-60-60,0,{SECONDS * 30},{name}\n" for name in names)
    write(folder / "videos" / "video_roi.csv", f"Ash,Elm,f0,f,video_names\n{rows}")
    return folder / "videos", write(folder / "toy.toml", PIPELINE)
