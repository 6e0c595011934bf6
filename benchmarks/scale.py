"""How a run grows with workers and with videos: `python -m benchmarks.scale`."""

import json
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import typer

from aolme_lake.engine.pipeline import DEFAULT
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.lake.records import load_records
from benchmarks import large_lake
from benchmarks.long_videos import five_seat_videos, lengthen
from benchmarks.rig import AOLME, Rig
from benchmarks.timing import measure

CORPUS_HOURS, CORES = 1000, (2, 16, 128)
OF_CLIENT = ("cataloguing", "planning", "publishing", "tidying")
app = typer.Typer(add_completion=False)


def stage_s(lake: Path) -> dict[str, float]:
    return json.loads(max(lake.glob("runs/*-run.json")).read_bytes())["report"]["stage_s"]


@app.command()
def workers(minutes: int = 60) -> None:
    """One worker against two on one session of six parts, and the corpus projected from that."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "videos")
        source, *_ = five_seat_videos()
        (session,) = large_lake.sessions(1)
        names = [large_lake.file_name(session, part + 1) for part in range(large_lake.PARTS)]
        lengthen([source] * len(names), folder, minutes // len(names), names)
        wall_s = {}
        for count in (1, 2):
            lake = Path(scratch, f"lake-{count}")
            wall_s[count] = measure(
                [AOLME, "run", folder, "--lake", lake, "--workers", count]
            ).wall_s
            print(f"{count} workers: {wall_s[count]:.1f} s. {stage_s(lake)}")
        print(f"Two workers give {wall_s[1] / wall_s[2]:.2f} times one")
        spent, sessions = stage_s(lake), CORPUS_HOURS * 60 / minutes
    client_h = sum(spent.pop(name, 0) for name in OF_CLIENT) * sessions / 3600
    workers_h = sum(spent.values()) * sessions / 3600
    print(f"{CORPUS_HOURS} hours: {workers_h:.1f} h of workers, and {client_h:.1f} h of the client")
    for cores in CORES:
        print(f"Projected on {cores} cores: {max((workers_h + client_h) / cores, client_h):.1f} h")


def write_videos(folder: Path, count: int) -> None:
    """As long as the lab's parts, with a tiny frame each second, and each of its own content."""
    folder.mkdir()
    with av.open(str(model := folder / ".model.mp4"), "w") as file:
        stream = file.add_stream("libx264", 1)
        stream.codec_context.width = stream.codec_context.height = 32
        for second in range(large_lake.PART_S):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")
            frame.pts = second
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    content, sessions = model.read_bytes(), large_lake.sessions(count)
    for number in range(count):
        session = sessions[number // large_lake.PARTS]
        path = folder / session.name / large_lake.file_name(session, number % large_lake.PARTS + 1)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content + b"\0\0\0\x0cfree" + number.to_bytes(4))
    time.sleep(1)  # Or they would seem to be still arriving.


@app.command()
def videos(counts: list[int] = [400, 4000]) -> None:  # noqa: B006
    """Planning for many videos with all to do, and a rerun with nothing to do."""
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch, Rig() as rig:
            folder, lake = Path(scratch, "videos"), Path(scratch, "lake")
            write_videos(folder, count)
            scan = measure([AOLME, "scan", folder, "--lake", lake])
            # With no worker to be had, a run ends just when its planning does.
            rig.start_scheduler()
            command = [AOLME, "run", folder, "--lake", lake]
            plan = measure([*command, "--scheduler", rig.address, "--wait-minutes", 0], status=2)
            planning_s = sum(stage_s(lake)[name] for name in ("cataloguing", "planning"))
            rig.kill_all()

            results = load_pipeline(DEFAULT).results
            for record in load_records(lake).values():
                for video in record.videos.values():
                    large_lake.write_checkpoints(
                        lake, video.model_copy(update={"results": results})
                    )
            publish, rerun = measure(command), measure(command)
            most_mb = max(cost.own_mb for cost in (scan, plan, publish, rerun))
            print(
                f"{count} videos: planning {planning_s:.2f} s, "
                f"rerun with nothing to do {rerun.wall_s:.1f} s, "
                f"client's memory {most_mb:.0f} MB. {stage_s(lake)}"
            )


if __name__ == "__main__":
    app()
