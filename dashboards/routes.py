"""Video and its boxes, asked for by `video_id` and never by path."""

import asyncio
from pathlib import Path
from typing import Any

from tornado.web import HTTPError, RequestHandler, StaticFileHandler

from aolme_lake.answers.boxes import boxes_between
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.lake.records import load_video

from .site import Site

BOXES_S = 60
"""The player asks for this much at a time, so a long session costs no more than a short one."""
VIDEO_ID = "([A-Za-z0-9-]+)"


def routes(site: Site) -> list[tuple[str, type[RequestHandler], dict[str, Site]]]:
    return [
        (f"/video/{VIDEO_ID}", _Video, {"site": site}),
        (f"/playable/{VIDEO_ID}", _Playable, {"site": site}),
        (rf"/boxes/{VIDEO_ID}/(\d{{1,5}})", _Boxes, {"site": site}),
    ]


def _file_of(site: Site, video_id: str) -> VideoFile:
    if not (video := load_video(site.store.root, video_id)):
        raise HTTPError(404)
    return video.file


class _Video(StaticFileHandler):
    """Tornado's own handling of ranges, without its hashing of the whole file."""

    def initialize(self, site: Site) -> None:  # type: ignore[override]
        super().initialize("/")
        self._site = site

    async def get(self, path: str, include_body: bool = True) -> None:
        file = _file_of(self._site, path)
        self._playable = await asyncio.to_thread(self._site.proxies.playable, file)
        await super().get(path, include_body)

    def validate_absolute_path(self, root: str, absolute_path: str) -> str:
        if not self._playable:
            raise HTTPError(404)
        return str(self._playable)

    def compute_etag(self) -> str:
        status = Path(self.absolute_path or "").stat()
        return f'"{status.st_size}-{status.st_mtime_ns}"'

    def get_content_type(self) -> str:
        return "video/mp4"

    def set_extra_headers(self, path: str) -> None:
        # The footage must not stay behind in a browser's cache.
        self.set_header("Cache-Control", "no-store")


class _Json(RequestHandler):
    def initialize(self, site: Site) -> None:
        self._site = site

    def answer(self, content: Any) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("Content-Type", "application/json")
        self.finish(content)


class _Playable(_Json):
    async def get(self, video_id: str) -> None:
        file = _file_of(self._site, video_id)
        state = await asyncio.to_thread(self._site.proxies.prepare, file, video_id)
        self.answer(state._asdict())


class _Boxes(_Json):
    async def get(self, video_id: str, block: str) -> None:
        span = int(block) * BOXES_S, (int(block) + 1) * BOXES_S
        boxes = await asyncio.to_thread(boxes_between, self._site.store, video_id, *span)
        self.answer(boxes.to_json(orient="records", double_precision=3))
