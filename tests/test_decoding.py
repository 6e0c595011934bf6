import math
import zlib
from bisect import bisect_left
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from aolme_lake.errors import InputError
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.probe import probe
from tests.videos import cut_off, number_of, numbered, wreck, write_video

UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([0.01, 0.033, 0.05, 0.3], 100)]).round(3)
KINDS = {
    "lab.mp4": {},
    "ntsc.mov": {"fps": Fraction(30000, 1001)},
    "full-hd-60.mp4": {"fps": 60, "size": (1920, 1080), "seconds": 3},
    "no-b-frames.mp4": {"options": {"preset": "ultrafast"}},
    "many-b-frames.mp4": {"options": {"x264-params": "bframes=16:b-adapt=0:b-pyramid=0:keyint=70"}},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:keyint=25:bframes=3:b-adapt=0"}},
    "variable-rate.mp4": {"times": UNEVEN},
    "variable-rate.mkv": {"times": UNEVEN},
    "camcorder.MTS": {"fps": 25},
    "interlaced.MTS": {"fps": 25, "options": {"x264-params": "tff=1:keyint=25"}},
    "late-start.mp4": {"container": {"output_ts_offset": "3.5"}},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4", "max_b_frames": 2},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "ten-bit.mkv": {"pix_fmt": "yuv420p10le"},
    "slow.mkv": {"fps": 2},
}


def numbers(path, start_s, end_s, per_s=5):
    frames = sample_frames(path, probe(path), start_s, end_s, per_s)
    return [(frame.time_s, number_of(frame.grey)) for frame in frames]


def in_chunks(path, length_s):
    return [
        pair for start in range(0, 14, length_s) for pair in numbers(path, start, start + length_s)
    ]


@pytest.mark.parametrize("name", KINDS)
def test_each_moment_gets_its_own_frame_however_the_video_is_cut(name, tmp_path):
    settings = {"seconds": 9, "fps": 30} | KINDS[name]
    path = write_video(tmp_path / name, **settings)
    fps, count = settings["fps"], round(settings["seconds"] * settings["fps"])
    times = list(settings.get("times", [float(index / fps) for index in range(count)]))
    moments = [tick / 5 for tick in range(math.floor(times[-1] * 5 + 0.01) + 1)]
    expected = [(moment, bisect_left(times, moment - 0.002)) for moment in moments]

    assert numbers(path, 0, 99) == expected
    assert in_chunks(path, 2) == expected
    info = probe(path)
    assert info.duration_s == pytest.approx(
        times[-1] + 1 / fps, abs=0.3 if "times" in settings else 0.045
    )
    assert not info.is_cut_off


def test_frames_hidden_by_an_edit_list_are_not_counted(tmp_path):
    whole, trimmed = write_video(tmp_path / "whole.mp4"), tmp_path / "trimmed.mp4"
    with av.open(str(whole)) as source, av.open(str(trimmed), "w") as out:
        copy = out.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            shift = int(0.5 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, copy
            out.mux(packet)
    assert probe(trimmed).duration_s == 3.5
    expected = [(tick / 5, 15 + 6 * tick) for tick in range(18)]
    assert numbers(trimmed, 0, 9) == in_chunks(trimmed, 1) == expected


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_phone_video_is_turned_upright(degrees, tmp_path):
    stored = np.rot90(numbered(5, (96, 160)), -degrees // 90)
    path = write_video(
        tmp_path / "phone.mov", 1, size=stored.shape[1::-1], rotation=degrees, draw=lambda _: stored
    )
    info = probe(path)
    frame = next(sample_frames(path, info, 0, 1, 5))
    assert (info.width, info.height, info.working_size) == (96, 160, (480, 800))
    assert (number_of(frame.grey), number_of(frame.rgb[..., 0])) == (5, 5)


@pytest.mark.parametrize("name", ["turned.mov", "open-gop.mp4", "interlaced.MTS", "late-start.mp4"])
@pytest.mark.parametrize("is_damaged", [False, True])
def test_chunks_give_the_very_pixels_of_one_straight_pass(name, is_damaged, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (96, 460, 3), np.uint8)
    settings = KINDS.get(name, {"rotation": 90})
    path = write_video(
        tmp_path / name, 9, draw=lambda t: noise[:, round(t * 30) :][:, :160], **settings
    )
    if is_damaged:
        with path.open("r+b") as file:
            file.seek(path.stat().st_size // 2)
            file.write(bytes(path.stat().st_size // 12))

    def pixels(start_s, end_s):
        frames = sample_frames(path, probe(path), start_s, end_s, 5)
        return [(frame.time_s, zlib.crc32(frame.rgb.tobytes())) for frame in frames]

    assert len(straight := pixels(0, 9)) > 30
    assert [pair for start_s in range(9) for pair in pixels(start_s, start_s + 1)] == straight


@pytest.mark.parametrize("name", ["lab.mp4", "open-gop.mp4", "camcorder.MTS", "h264.avi"])
def test_after_damage_frames_are_whole_and_keep_their_times(name, tmp_path):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 255, (96, 460, 3), np.uint8)
    path = write_video(
        tmp_path / name, 9, draw=lambda t: noise[:, round(t * 30) :][:, :160], **KINDS[name]
    )
    whole, info = path.read_bytes(), probe(path)

    def frames(start_s, end_s, per_s):
        found = sample_frames(path, info, start_s, end_s, per_s)
        return [(frame.time_s, zlib.crc32(frame.grey.tobytes())) for frame in found]

    true_s = {pixels: time_s for time_s, pixels in reversed(frames(0, 9, 30))}
    for at, length in (len(whole) * rng.uniform((0.2, 0.05), (0.6, 0.1), (5, 2))).astype(int):
        path.write_bytes(whole[:at] + bytes(length) + whole[at + length :])
        found = [*frames(0, 9, 5), *(pair for s in range(9) for pair in frames(s, s + 1, 5))]
        lags = [(time_s, true_s.get(pixels, math.inf) - time_s) for time_s, pixels in found]
        assert len(found) > 60
        assert all(abs(lag) < (0.05 if time_s > 8 else 1.05) for time_s, lag in lags)


@pytest.mark.parametrize(
    ("name", "x264", "is_rough"),
    [
        ("lab.mp4", "keyint=30:bitrate=200", True),
        ("camcorder.MTS", "keyint=15:bitrate=200:open-gop=1", True),
        ("few-bits.mp4", "keyint=30:bitrate=25", False),
        ("few-keyframes.mp4", "keyint=120:bitrate=200", False),
    ],
)
def test_deblocking_is_skipped_only_where_it_changes_little(name, x264, is_rough, tmp_path):
    texture = cv2.resize(
        np.random.default_rng(0).integers(0, 255, (24, 160, 3), np.uint8), (640, 96)
    )
    options = {"x264-params": f"scenecut=0:{x264}"}
    path = write_video(
        tmp_path / name, 6, options=options,
        draw=lambda t: cv2.resize(texture[:, round(t * 30) :][:, : round(160 + 40 * t)], (160, 96)),
    )  # fmt: skip

    def pixels(start_s, end_s, roughly):
        frames = sample_frames(path, probe(path), start_s, end_s, 5, roughly=roughly)
        return [frame.grey.astype(int) for frame in frames]

    error = np.abs(np.subtract(rough := pixels(0, 6, True), pixels(0, 6, False))).mean()
    assert (error > 0) == is_rough and error < 1.5
    assert np.array_equal([grey for at in range(6) for grey in pixels(at, at + 1, True)], rough)


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = write_video(tmp_path / "v.avi")
    clean, content = probe(path), path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", b"Ni\xf1o"))
    assert probe(path) == clean


def test_wide_pixels_are_made_square(tmp_path):
    path = write_video(tmp_path / "hdv.mp4", 1, size=(144, 108), sample_aspect_ratio=Fraction(4, 3))
    assert probe(path).working_size == (854, 480)


@pytest.mark.parametrize(
    "settings", [{}, {"colorspace": 1}, {"codec": "mjpeg", "pix_fmt": "yuvj420p"}], ids=str
)
def test_colours_survive_any_colour_space(settings, tmp_path):
    colour = (200, 40, 90)
    path = write_video(
        tmp_path / "v.mkv", 1, draw=lambda _: np.full((96, 160, 3), colour, np.uint8), **settings
    )
    frame = next(sample_frames(path, probe(path), 0, 1, 5))
    assert frame.rgb[200, 200].tolist() == pytest.approx(colour, abs=4)


@pytest.mark.parametrize("name", ["indexed-first.mp4", "v.mkv", "v.avi"])
def test_a_cut_off_file_is_measured_by_what_it_holds(name, tmp_path):
    container = {"movflags": "faststart"} if name.endswith("mp4") else None
    path = write_video(tmp_path / name, 30, container=container, options={"preset": "ultrafast"})
    cut_off(path, 0.6)
    info = probe(path)
    assert info.claimed_s == pytest.approx(30, abs=0.1)
    assert 5 < info.duration_s < 24
    assert numbers(path, 0, 30)[-1][0] == pytest.approx(info.duration_s, abs=0.5)


def test_a_camcorder_file_that_ends_inside_a_packet_is_cut_off(tmp_path):
    path = write_video(tmp_path / "00000.MTS", 10)
    path.write_bytes(path.read_bytes()[: 1 << 15])
    assert (probe(path).is_cut_off, probe(path).claimed_s) == (True, None)


def test_damage_inside_a_file_costs_only_its_own_span(tmp_path):
    path = write_video(tmp_path / "v.mp4", 12)
    wreck(path, 4.5, 7.5)
    found = numbers(path, 0, 12)
    assert [moment for moment, _ in found if 4.6 < moment < 6.9] == []
    assert {(4, 120), (8, 240), (11.8, 354)} <= set(found)
    assert in_chunks(path, 6) == in_chunks(path, 1) == found


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"some notes", "not a video"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "not a video"),
    ],
)
def test_what_is_no_video_is_refused_with_the_cause(content, cause, tmp_path):
    write_video(tmp_path / "other.mp4", 1)
    (tmp_path / "v.mp4").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        probe(tmp_path / "v.mp4")
