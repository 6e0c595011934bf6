"""The accuracy and the cost of the posture measures: `python -m benchmarks.posture --help`."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import typer
from dask.system import CPU_COUNT

from aolme_lake import Lake
from aolme_lake.engine.downloads import DOWNLOADS, fetch
from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.posture.regression import multilevel_regression
from aolme_lake.vision.boxes import as_boxes
from aolme_lake.vision.keypoints import whereabouts, with_neck
from benchmarks.lectures import Lecture, write_coco, write_events
from benchmarks.long_videos import SOURCE_S, repeat_video
from benchmarks.rig import AOLME
from benchmarks.table_sessions import SHARED, WORK
from benchmarks.timing import decode_floor, measure

DATA = SHARED / "data"
PEOPLE_AT = [(85, 135), (265, 135), (470, 125)]
"""The corners of three people's pictures in the scene `four_people`."""
PERSON_PX = (200, 220)
app = typer.Typer(add_completion=False)


def posture_pipeline() -> Pipeline:
    fetch(WORK, DOWNLOADS, print)
    return load_pipeline("posture", WORK)


def keypoint_errors(every: int = 1) -> pd.DataFrame:
    """For each labelled point, on the labelled boxes. One that is not found is infinitely far."""
    folder, poses = DATA / "images" / "coco-pose", posture_pipeline().poses
    assert poses
    estimator, coco = poses.estimator.build(), json.loads((folder / "test.json").read_bytes())
    files = {image["id"]: folder / image["file_name"] for image in coco["images"]}
    # The way of cropping was chosen on this third of the pictures.
    tried_on, rows = set(sorted(files)[::3]), list[tuple]()
    people = [own for own in coco["annotations"] if own["bbox"][3] >= 100 and own["num_keypoints"]]
    for person in people[::every]:
        box, true = as_boxes(person["bbox"])[0], np.reshape(person["keypoints"], (-1, 3))[:13]
        image = cv2.imread(str(files[person["image_id"]]), cv2.IMREAD_COLOR_RGB)
        errors = np.hypot(*(estimator.estimate([image], box)[0] - true)[:, :2].T)
        rows += [
            (
                person["image_id"] in tried_on,
                mark == 2,
                error / box[2:].max(),
                error / box[2:].prod() ** 0.5,
            )
            for error, mark in zip(errors, true[:, 2], strict=True)
            if mark
        ]
    return pd.DataFrame(
        rows, columns=["is_tried_on", "is_visible", "by_longer_side", "by_mean_side"]
    )


@app.command()
def keypoints() -> None:
    errors = keypoint_errors()
    hits = errors.filter(like="by_") <= 0.1
    print(hits.groupby(errors["is_tried_on"]).mean().round(3), hits.mean().round(3), sep="\n")
    print("Visible points of the other pictures:")
    print(hits[errors["is_visible"] & ~errors["is_tried_on"]].mean().round(3))


def raised_hands(every: int = 1) -> pd.DataFrame:
    """On the stills that were left out of the fitting, for each kind of box."""
    from aolme_lake.training.basics import read_picture
    from aolme_lake.training.train_hand_raising import person_boxes, pose_models, stills

    estimator, detectors = pose_models(WORK)
    activity, rows = posture_pipeline().activities["hand_raising"], []
    classifier = activity.classifier.build()
    for still in stills(DATA, held_out=True)[::every].to_dict("records"):
        image = read_picture(still["path"])
        boxes = person_boxes(image, still["person_box"], detectors)
        for kind in {*boxes, "detected"}:
            points = with_neck(estimator.estimate([image], boxes.get(kind, np.zeros(4))))
            is_found = np.isfinite(whereabouts(points)).all()
            is_said = is_found and classifier.score_poses(points)[0] >= activity.episodes.threshold
            rows.append((kind, still["is_raised"], is_said, is_said and still["is_raised"], 1))
    sums = (
        pd.DataFrame(rows, columns=["boxes", "raised", "said", "right", "stills"])
        .groupby("boxes")
        .sum()
    )
    return sums.assign(
        precision=sums["right"] / sums["said"], recall=sums["right"] / sums["raised"]
    )


@app.command()
def hands() -> None:
    print(raised_hands().round(3))


def events_found(lecture: Lecture, folder: Path, thresholds: str = "group") -> dict[str, float]:
    """Through an import, automatic seats and the fitting of states, as a user's poses would go."""
    points, events = lecture.generate()
    lake = Lake(folder / "lake")
    files = (
        write_coco(points, folder / "lecture.json"),
        write_events(events, "lecture", folder / "events.csv"),
    )
    assert lake.import_files(*files[: 1 + bool(len(events))], fps=2).problems == []
    if thresholds != "group":
        lake.train_states(thresholds=thresholds)
    matched = lake.evaluate_events()["matched"].sum() if len(events) else 0
    seats = lake.sql("SELECT count(DISTINCT person) AS seats FROM poses")["seats"][0]
    found = len(lake.ask("posture-events"))
    return {"seats": seats, "planted": len(events), "found": found, "matched": matched}


@app.command()
def events(first_seed: int = 100, seeds: int = 3) -> None:
    cases = {
        "30 people": (Lecture(), "group"),
        "30 people, twice the noise and dropouts": (Lecture(noise=0.06, dropouts=0.2), "group"),
        "60 people": (Lecture(60), "group"),
        "4 people": (Lecture(4), "group"),
        "4 still": (Lecture(4, event_every_s=None, fidget_every_s=None), "group"),
        "4 fidgeting": (Lecture(4, event_every_s=None, fidget_every_s=10), "group"),
        "30 people, the paper's thresholds": (Lecture(), "paper"),
        "4 fidgeting, the paper's thresholds": (Lecture(4, 20, None, 10), "paper"),
    }
    for name, (lecture, thresholds) in cases.items():
        counts = []
        for seed in range(first_seed, first_seed + seeds):
            with tempfile.TemporaryDirectory() as scratch:
                counts.append(events_found(lecture._replace(seed=seed), Path(scratch), thresholds))
        rows = pd.DataFrame(counts)
        print(f"{name}: seats {list(rows.pop('seats'))}, {rows.sum().to_dict()}", flush=True)


def simulated_reports(seed: int, effect: float, people: int = 14, each: int = 20) -> pd.DataFrame:
    """Students differ in their scores and in the measure, and both drift with time."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    minutes = rng.uniform(0, 70, len(who))
    value = (rng.beta(1, 3, len(who)) + rng.uniform(0, 0.4, people)[who] + minutes / 400).clip(0, 1)
    score = 1 + rng.normal(0, 0.2, people)[who] - minutes / 300 + effect * value
    score = (score + rng.normal(0, 0.25, len(who))).clip(0, 2)
    return pd.DataFrame(
        {"session": "one", "person_id": who, "minutes": minutes, "value": value, "score": score}
    )


@app.command()
def regression(trials: int = 8000) -> None:
    for people, effect in ((14, 0), (4, 0), (14, 0.3)):
        fits = pd.DataFrame(
            multilevel_regression(simulated_reports(seed, effect, people)) for seed in range(trials)
        )
        covers = (fits["effect_low"] <= effect) & (effect <= fits["effect_high"])
        print(
            f"{people} people, an effect of {effect}: found in {(fits['p'] < 0.05).mean():.1%}, "
            f"mean {fits['effect'].mean():.3f}, within the interval in {covers.mean():.1%}"
        )


def tiled_pictures(people: int, columns: int, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """Five seconds of real people, each copied into many seats."""
    width = size[0] // columns
    tile = width, width * PERSON_PX[1] // PERSON_PX[0]
    with av.open(str(DATA / "video" / "scene" / "four_people.mp4")) as file:
        for _, frame in zip(range(300), file.decode(video=0), strict=False):
            scene, picture = (
                frame.to_ndarray(format="rgb24"),
                np.full((*size[::-1], 3), 90, np.uint8),
            )
            for seat in range(people):
                x, y = PEOPLE_AT[seat % len(PEOPLE_AT)]
                own = cv2.resize(scene[y : y + PERSON_PX[1], x : x + PERSON_PX[0]], tile)
                top, left = seat // columns * tile[1], seat % columns * width
                picture[top : top + tile[1], left : left + width] = own
            yield picture


def write_tiled(path: Path, people: int, columns: int, size: tuple[int, int], seconds: int) -> Path:
    """In the lab's encoding."""
    pictures = [
        cv2.cvtColor(own, cv2.COLOR_RGB2YUV_I420) for own in tiled_pictures(people, columns, size)
    ]
    with av.open(str(path), "w") as file:
        stream = file.add_stream(
            "libx264", 30, {"g": "30", "preset": "medium" if size[1] < 500 else "veryfast"}
        )
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.bit_rate = 2_500_000
        for index in range(seconds * 30):
            planes = np.asarray(pictures[index * 2 % len(pictures)], np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        file.mux(stream.encode())
    return path


@app.command()
def speed(minutes: int = 12) -> None:
    """A table of five beside the decode floor, and a lecture room as it fills."""
    posture_pipeline()
    with tempfile.TemporaryDirectory() as scratch:

        def run(name: str, *videos: Path, pipeline: object = "posture") -> tuple[float, Lake]:
            (lake := Lake(Path(scratch, name))).scan(*videos)
            shutil.copytree(WORK / "weights", lake.path / "weights")
            return measure(
                [AOLME, "run", *videos, "--lake", lake.path, "--pipeline", pipeline]
            ).wall_s, lake

        source = write_tiled(Path(scratch, "source.mp4"), 5, 5, (858, 480), SOURCE_S)
        videos = [
            Path(scratch, f"G-C1L1P-Mar02-A-Alex_q2_0{n + 1}-09.mp4") for n in range(CPU_COUNT)
        ]
        for number, video in enumerate(videos):
            repeat_video(source, video, minutes // CPU_COUNT)
            with video.open("ab") as file:  # So that each is a video of its own.
                file.write(b"\0\0\0\x0cfree" + number.to_bytes(4))
        floor_s, (wall_s, lake) = decode_floor(videos).wall_s, run("table", *videos)
        posed = len(lake.sql("SELECT time_s FROM poses")) / (minutes * 120)
        print(
            f"Table: floor {floor_s:.1f} s, run {wall_s:.1f} s, {wall_s / floor_s:.2f} times; "
            f"{posed:.1f} people"
        )
        for people in (15, 30, 60):
            video = write_tiled(Path(scratch, f"{people}.mp4"), people, 12, (1920, 1080), 24)
            _, lake = run(f"lake-{people}", video)
            spent = json.loads(max(lake.path.glob("runs/*-run.json")).read_bytes())["report"][
                "stage_s"
            ]
            posed = len(lake.sql("SELECT time_s FROM poses")) / 48
            print(
                f"{people} people: {posed:.1f} posed, "
                f"{spent['posing'] / 24:.2f} s of posing a second"
            )


if __name__ == "__main__":
    app()
