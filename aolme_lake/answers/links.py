"""Links into a lab's own video server, which can stand in for the player."""

import re
from urllib.parse import quote

from aolme_lake.answers.timeline import Timeline
from aolme_lake.corpus.names import find_session, stem_of
from aolme_lake.errors import AolmeError

FIELDS = ("file_name", "stem", "video_id", "session", "group", "date", "part", "start", "end")


def check_template(template: str | None) -> None:
    unknown = set(re.findall(r"\{(.*?)\}", template or "")) - set(FIELDS)
    if template is not None and (unknown or not re.match(r"https?://", template)):
        raise AolmeError(
            "A link template starts with http:// or https://, and may hold "
            f"{', '.join(f'{{{name}}}' for name in FIELDS)}."
        )


def part_links(timeline: Timeline, template: str) -> list[str | None]:
    """For each part, the link with only `{start}` and `{end}` left to fill in."""
    session, links = find_session(timeline.session), list[str | None]()
    for stretch in timeline.stretches:
        values = {
            "file_name": stretch.file_name,
            "stem": stem_of(stretch.file_name or ""),
            "video_id": stretch.video_id,
            "session": timeline.session,
            "group": session.group_name if session else timeline.session,
            "date": f"{session.date:%Y%m%d}" if session else "",
            "part": stretch.part,
        }
        link = template
        for name, value in values.items():
            link = link.replace(f"{{{name}}}", quote(str(value), safe=""))
        links.append(link if stretch.video_id else None)
    return links
