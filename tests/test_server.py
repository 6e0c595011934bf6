"""What the dashboard's server gives out, and to whom."""

import http.client
import json
from urllib.parse import urlsplit

import psutil
import pytest

from aolme_lake import AolmeError
from aolme_lake.lake.limited_query import Limits, limited_select
from aolme_lake.lake.store import Store
from benchmarks.browser import dashboard
from tests.conftest import aolme, write

VIDEO = "C9L1Z-A-20250310-c1-p01"
ROUTES = [
    f"/video/{VIDEO}",
    f"/playable/{VIDEO}",
    f"/boxes/{VIDEO}/0",
    "/",
    "/sql",
    "/static/js/bokeh.min.js",
]
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


def fetch(address, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port)
    connection.request(method, path, body, headers)
    return connection.getresponse()


@pytest.fixture(scope="module")
def served(demo_lake):
    with dashboard(demo_lake.path) as address:
        yield address


def test_video_is_served_by_id_in_ranges(served, drawn):
    content = max(drawn.glob("*.mp4")).read_bytes()
    response = fetch(served, f"/video/{VIDEO}", Range="bytes=1000-1999")
    assert (response.status, response.read()) == (206, content[1000:2000])
    assert response.headers["Content-Range"] == f"bytes 1000-1999/{len(content)}"
    for path in (
        max(drawn.glob("*.mp4")),
        "../lake.json",
        "..%2Flake.json",
        "C9L1Z-A-20250310-c1-p02",
    ):
        assert fetch(served, f"/video/{path}").status == 404


def test_it_listens_on_loopback_only(served):
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.laddr.port == urlsplit(served).port} == {
        "127.0.0.1"
    }


@pytest.mark.parametrize("path", ROUTES)
def test_foreign_hosts_and_origins_are_refused(path, served):
    port = urlsplit(served).port
    assert (
        fetch(served, path, Host=f"localhost:{port}", Origin=f"http://localhost:{port}").status
        == 200
    )
    for headers in (
        {"Host": f"localhost.example:{port}"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "video"},
    ):
        assert fetch(served, path, **headers).status == 403, headers


def test_a_foreign_page_gets_no_websocket(served):
    assert fetch(served, "/ws", Origin="http://example.invalid", **UPGRADE).status == 403


def test_without_a_login_every_route_is_refused(demo_lake, tmp_path):
    logins = write(tmp_path / "logins.json", json.dumps({"Ana": "long enough"}))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    with dashboard(demo_lake.path, "--logins", logins) as address:
        for path in ROUTES:
            assert (
                fetch(address, path).status == fetch(address, path, Cookie="user=Ana").status == 403
            )
        assert fetch(address, "/ws", **UPGRADE).status == 403
        cookies = fetch(
            address, "/login", "POST", "username=Ana&password=long+enough", **form
        ).headers.get_all("Set-Cookie")
        cookie = "; ".join(each.partition(";")[0] for each in cookies)
        assert fetch(address, ROUTES[0], Cookie=cookie).status == 200
        tries = [
            fetch(address, "/login", "POST", "username=Ana&password=guess", **form).status
            for _ in range(10)
        ]
        assert tries == [302] * 9 + [429]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--address", "0.0.0.0"], "Give --logins"),
        (["--host", "lab-server"], "Give --logins"),
        (["--logins", "weak.json"], "at least 8 characters"),
        (["--link-template", "javascript:alert(1)"], "starts with http"),
        (["--certificate", "weak.json"], "one PEM file"),
        (["--port", "IN USE"], "Choose another with --port"),
    ],
)
def test_an_unsafe_or_impossible_start_is_refused(options, message, served, demo_lake, tmp_path):
    write(tmp_path / "weak.json", '{"Ana": "123"}')
    options = [each.replace("IN USE", str(urlsplit(served).port)) for each in options]
    result = aolme("dashboard", "--no-browser", "--lake", demo_lake.path, *options, cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("query", "limits", "message"),
    [
        (
            "SELECT sum(hash(range)) FROM range(10_000_000_000_000)",
            Limits(seconds=1.5),
            "stopped after 1.5 s",
        ),
        (
            "SELECT list(range) FROM range(1_000_000_000)",
            Limits(memory_mb=600),
            "(?i)memory|600 MB",
        ),
        ("SELECT repeat('x', 2_000_000)", Limits(answer_mb=1), "larger than 1 MB"),
    ],
)
def test_sql_stops_at_its_limits(query, limits, message, demo_lake):
    with pytest.raises(AolmeError, match=message):
        limited_select(Store.open(demo_lake.path), query, limits)


def test_sql_gives_the_first_rows_of_any_type(demo_lake):
    query = "SELECT range AS n, range AS n, [1] AS l, {'a': 1} AS s, DATE '2017-03-16' AS d, INTERVAL 1 DAY AS i FROM range(1_000_000_000_000);"
    rows, has_more = limited_select(Store.open(demo_lake.path), query, Limits(rows=3))
    assert has_more and list(rows["n"]) == [0, 1, 2] and rows["d"][0] == "2017-03-16"
