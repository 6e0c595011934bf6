"""Drawn lessons of any length, at the few frames a second that the default pipeline samples."""

from pathlib import Path

import av
import cv2
import numpy as np

from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.drawn.classroom import SIZE, Classroom
from benchmarks.large_lake import file_name, sessions

FPS = 5


def write_corpus(folder: Path, count: int, parts: int, seconds: int) -> Path:
    """With drawn regions, so that one part's results do not wait for the next."""
    folder.mkdir(parents=True)
    labels = ["video,person,activity,start,end"]
    lines = ["A,B,C,D,E,f0,f,video_names"]
    for seed, session in enumerate(sessions(count)):
        room = Classroom(seed, parts * seconds)
        cells = ",".join("-".join(str(round(side)) for side in box) for box in room.regions())
        for part in range(parts):
            name = file_name(session, part + 1, parts)
            lines.append(f"{cells},0,{seconds * LAB_FPS},{name}")
            for seat, action, *span in room.script:
                start_s, end_s = np.clip(np.subtract(span, part * seconds), 0, seconds)
                labels += [f"{name},{'ABCDE'[seat]},{action},{start_s},{end_s}"] * bool(
                    end_s > start_s
                )
            with av.open(str(folder / name), "w") as file:
                stream = file.add_stream("libx264", FPS, {"preset": "ultrafast", "g": str(FPS)})
                stream.codec_context.width, stream.codec_context.height = SIZE
                for index in range(seconds * FPS):
                    image, _ = room.draw(part * seconds + index / FPS)
                    file.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
                file.mux(stream.encode())
    (folder / "video_roi.csv").write_text("\n".join(lines))
    (folder / "labels.csv").write_text("\n".join(labels))
    return folder


def write_boxed_pictures(path: Path, count: int) -> Path:
    """Drawn frames beside a file of their hands, in makesense.ai's form."""
    lines = []
    for number in range(count):
        image, objects = Classroom(number, 60).draw(number * 7.3 % 60)
        cv2.imwrite(str(path.with_name(name := f"picture{number}.jpg")), image[..., ::-1])
        boxes = objects.labelled("hand").boxes.round().astype(int)
        lines += [",".join(map(str, ["hand", *box, name, *SIZE])) for box in boxes]
    path.write_text("\n".join(lines))
    return path
