"""The published design done plainly: Faster R-CNN each second, and a clip file for each proposal.

The detector's weights are random, which costs the same. So every region counts as proposed, as
nearly all are with real weights, and there is no accuracy to tell.
"""

import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path

import av
import numpy as np
import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from aolme_lake.activity.dyadic import stretch
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.training.dyadic_net import DyadicNet
from aolme_lake.training.faster_rcnn import as_input

SEATS, REGION_PX, CLIP_FPS = 5, 160, 10
KEYBOARDS_EVERY_S = 5


def through_a_file(crops: np.ndarray, path: Path) -> np.ndarray:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", CLIP_FPS)
        stream.codec_context.width = stream.codec_context.height = REGION_PX
        for crop in crops:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(crop.copy(), format="rgb24")))
        file.mux(stream.encode())
    with av.open(str(path)) as file:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])


@torch.inference_mode()
def main(cores: int, video: str, seconds: int) -> None:
    torch.set_num_threads(cores)
    detector = fasterrcnn_resnet50_fpn(weights_backbone=None, num_classes=2, min_size=480).eval()
    classifiers = {name: DyadicNet().eval() for name in ("typing", "writing")}
    with av.open(video) as file, tempfile.TemporaryDirectory() as folder:
        decoded = (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))
        started = time.perf_counter()
        for start_s in range(0, seconds, WINDOW_S):
            frames = np.stack(list(islice(decoded, WINDOW_S * LAB_FPS)))
            for second, frame in enumerate(frames[::LAB_FPS], start_s):
                for _ in range(1 + (second % KEYBOARDS_EVERY_S == 0)):
                    detector([as_input(frame, detector)])
            for seat, (name, classifier) in product(range(SEATS), classifiers.items()):
                crops = frames[:: LAB_FPS // CLIP_FPS, 200:, seat * REGION_PX :]
                path = Path(folder, f"{name}-{seat}-{start_s}.mp4")
                clip = through_a_file(crops[:, :REGION_PX, :REGION_PX], path)
                classifier(torch.from_numpy(stretch(clip)[None]))
    # Without its start-up, which an excerpt would magnify.
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
