"""Playable copies of videos that a browser cannot play. Each is made when first watched."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import av

from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import InputError
from aolme_lake.lake.withdrawals import NO_PICTURES, load_withdrawals
from aolme_lake.video.container import open_video
from aolme_lake.video.encode import ALL_CORES, QUALITIES, encode

QUALITY = QUALITIES[2]._replace(preset="superfast")
MOST_CACHED_BYTES = 20 * 10**9
IN_STEP_S = 0.02


class State(NamedTuple):
    is_ready: bool = False
    progress: float = 0
    problem: str | None = None


class Proxies:
    def __init__(self, root: Path) -> None:
        self._folder = root / "proxies"
        self._states: dict[str, State] = {}
        self._pool, self._lock, self._stopped = ThreadPoolExecutor(1), threading.Lock(), False

    def playable(self, file: VideoFile) -> Path | None:
        if not file.is_unchanged():
            return None
        if _plays_as_it_is(file):
            return file.path
        return proxy if (proxy := self._path(file)).exists() else None

    def prepare(self, file: VideoFile, video_id: str) -> State:
        if self.playable(file):
            return State(is_ready=True)
        if not file.info:
            return State(problem=f"{file.path.name}: {file.complaint()}")
        if not file.is_unchanged():
            return State(problem=f"{file.path} has moved or changed. Scan its folder again.")
        if load_withdrawals(self._folder.parent).may_show_someone(video_id):
            return State(problem=f"A browser cannot play this file as it is. {NO_PICTURES}")
        with self._lock:
            if file.fingerprint not in self._states:
                self._states[file.fingerprint] = State()
                self._pool.submit(self._make, file)
            state = self._states[file.fingerprint]
            if state.problem:
                del self._states[file.fingerprint]  # The next visit tries again.
            return state

    def stop(self) -> None:
        self._stopped = True
        self._pool.shutdown(cancel_futures=True)

    def _path(self, file: VideoFile) -> Path:
        return self._folder / f"{file.fingerprint}.mp4"

    def _make(self, file: VideoFile) -> None:
        assert file.info
        key, step = file.fingerprint, 1 / file.info.duration_s
        unfinished = self._folder / f".{uuid.uuid4().hex}.part"

        def on_second() -> None:
            if self._stopped:
                raise InterruptedError
            self._states[key] = State(progress=self._states[key].progress + step)

        try:
            self._folder.mkdir(exist_ok=True)
            self._make_room()
            encode(
                file.path, file.info, unfinished, QUALITY, threads=ALL_CORES, on_second=on_second
            )
            unfinished.rename(self._path(file))
            with self._lock:
                del self._states[key]
        except (av.FFmpegError, OSError, InputError, ValueError) as error:
            self._states[key] = State(problem=f"No playable copy can be made ({error}).")
        finally:
            unfinished.unlink(missing_ok=True)

    def _make_room(self) -> None:
        kept = 0
        for path in sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime):
            if (kept := kept + path.stat().st_size) > MOST_CACHED_BYTES:
                path.unlink()


@lru_cache(256)
def _plays_as_it_is(file: VideoFile) -> bool:
    """H.264 in MP4, which every browser plays, with its clock starting at its first frame."""
    if not file.info or file.info.is_cut_off or abs(file.info.first_frame_s) > IN_STEP_S:
        return False
    with open_video(file.path) as (container, stream):
        sounds = [sound.codec_context for sound in container.streams.audio]
        return (
            "mp4" in container.format.name
            and (stream.codec_context.name, stream.codec_context.pix_fmt)
            in {("h264", "yuv420p"), ("h264", "yuvj420p")}
            and all(sound and sound.name.startswith(("aac", "mp3")) for sound in sounds)
        )
