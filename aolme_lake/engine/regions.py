"""Attaching the region files that lie beside videos to the videos that they name."""

from collections import defaultdict
from pathlib import Path

from aolme_lake.corpus.names import parse_name, stem_of
from aolme_lake.engine.catalogue import Catalogue
from aolme_lake.engine.report import Report
from aolme_lake.errors import InputError
from aolme_lake.formats.video_roi import read_video_roi
from aolme_lake.lake.inputs import keep_original, keep_regions
from aolme_lake.lake.records import RegionSource


def attach_regions(
    root: Path, region_files: list[Path], catalogue: Catalogue, report: Report
) -> None:
    """A video keeps its regions until a readable file gives it others."""
    by_place = {
        (file.path.parent, file.path.stem.casefold()): video_id
        for video_id in catalogue
        for file in (catalogue[video_id].file, *catalogue[video_id].copies)
    }
    offers: dict[str, dict[Path, str]] = defaultdict(dict)
    for path in region_files:
        try:
            named = read_video_roi(path)
        except InputError as error:
            report.problems.append(f"{error} None of this file was used.")
            continue
        keep_original(root, path)
        unmatched = []
        for drawn in named:
            lab_name = parse_name(drawn.video_name)
            video_id = (
                lab_name.video_id
                if lab_name
                else by_place.get((path.parent, stem_of(drawn.video_name).casefold()), "")
            )
            if video_id not in catalogue:
                unmatched.append(drawn.video_name)
            elif path in offers[video_id]:
                report.problems.append(
                    f"{path}: it names one video in two ways, so the rows for {drawn.video_name!r} "
                    "were not used. Use one name."
                )
            elif catalogue[video_id].file.info:
                offers[video_id][path] = keep_regions(root, drawn.on(catalogue[video_id].file))
        if unmatched:
            more = f" and {len(unmatched) - 1} more" if len(unmatched) > 1 else ""
            report.notes.append(
                f"{path}: it names {unmatched[0]!r}{more}, which the lake does not have."
            )
    for video_id, keys in offers.items():
        video = catalogue[video_id]
        if not (keys and (info := video.file.info)):
            continue
        newest = max(keys, key=lambda path: path.stat().st_mtime_ns)
        if len(set(keys.values())) > 1:
            report.notes.append(
                f"{video.file.path.name}: its region files differ. Using the newest, {newest}."
            )
        video.regions = RegionSource(
            key=keys[newest],
            frame_size=(info.width, info.height),
            path=newest,
            modified_ns=newest.stat().st_mtime_ns,
        )
        catalogue.touched.add(catalogue.record_of(video_id).session)
