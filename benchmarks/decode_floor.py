"""The decode floor: PyAV decoding every frame of these videos, one process per core."""

import multiprocessing
import sys

import av


def count_frames(path: str) -> int:
    with av.open(path) as file:
        file.streams.video[0].codec_context.thread_count = 1
        return sum(1 for _ in file.decode(video=0))


if __name__ == "__main__":
    with multiprocessing.Pool(int(sys.argv[1])) as pool:
        print(sum(pool.map(count_frames, sys.argv[2:], chunksize=1)))
