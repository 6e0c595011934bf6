import av
import numpy as np
import pytest

from aolme_lake import transcode
from aolme_lake.video.encode import QUALITIES, encode
from aolme_lake.video.probe import probe
from tests.conftest import aolme
from tests.videos import number_of, wreck, write_video

RATE = 44100


def with_beep(source, target, at_s, seconds, sound_starts_s=0.0, codec="aac"):
    """The same picture, with a tenth of a second of tone."""
    with av.open(str(source)) as file, av.open(str(target), "w") as out:
        picture = out.add_stream_from_template(file.streams.video[0])
        sound = out.add_stream(codec, RATE, layout="mono")
        for packet in file.demux(video=0):
            if packet.size:
                packet.stream = picture
                out.mux(packet)
        times = np.arange(round(sound_starts_s * RATE), seconds * RATE) / RATE
        wave = np.sin(times * 2 * np.pi * 880) * ((at_s <= times) & (times < at_s + 0.1))
        frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
        frame.rate, frame.pts = RATE, round(sound_starts_s * RATE)
        out.mux([*sound.encode(frame), *sound.encode()])
    source.unlink()
    return target


def beep_s(path):
    with av.open(str(path)) as file:
        assert file.streams.audio[0].codec_context.name.startswith("mp3")
        for frame in file.decode(audio=0):
            if len(loud := np.flatnonzero(abs(frame.to_ndarray()[0]) > 0.3)):
                return frame.time + loud[0] / frame.rate


def frames(path):
    with av.open(str(path)) as file:
        return [
            (f.time, number_of(f.to_ndarray(format="gray")), f.key_frame)
            for f in file.decode(video=0)
        ]


@pytest.mark.parametrize(("quality", "size"), [(2, (858, 480)), (3, (640, 360))])
def test_a_copy_has_the_labs_encoding_and_stays_in_step(quality, size, tmp_path):
    silent = write_video(tmp_path / "silent.mp4", 3, 60, (320, 180))
    (tmp_path / "in" / "day").mkdir(parents=True)
    source = with_beep(
        silent, tmp_path / "in" / "day" / "G-C1L1P-Mar16-B-Alex_q1_03-07.mkv", 2, 3, 0.5
    )
    before = source.read_bytes(), source.stat().st_mtime_ns
    assert transcode(tmp_path / "in", out=tmp_path / "out", quality=quality).problems == []

    copy = tmp_path / "out" / "day" / f"G-C1L1P-Mar16-B-Alex_q{quality}_03-07_30fps.mp4"
    info, shown = probe(copy), frames(copy)
    assert ((info.width, info.height), info.fps, len(shown)) == (size, 30, 90)
    assert all(abs(number - time_s * 60) <= 1 for time_s, number, _ in shown)
    assert [time_s for time_s, _, is_key in shown if is_key] == [0, 1, 2]
    assert beep_s(copy) == pytest.approx(2, abs=0.04)
    assert (source.read_bytes(), source.stat().st_mtime_ns) == before


def test_a_camcorder_file_starts_at_zero_and_an_excerpt_at_its_start(tmp_path):
    source = with_beep(
        write_video(tmp_path / "v.mp4", 14, 25), tmp_path / "00000.MTS", 12.5, 14, codec="ac3"
    )
    encode(source, probe(source), tmp_path / "cut.mp4", QUALITIES[3], (12, 13))
    shown = frames(tmp_path / "cut.mp4")
    assert len(shown) == 30 and all(
        abs(number - (12 + at_s) * 25) <= 1 for at_s, number, _ in shown
    )
    assert beep_s(tmp_path / "cut.mp4") == pytest.approx(0.5, abs=0.04)


def test_a_turned_video_comes_out_upright_and_keeps_its_shape(tmp_path):
    from aolme_lake.video.decode import sample_frames

    source = write_video(tmp_path / "in" / "v.mov", 1, size=(160, 120), rotation=90, first_number=7)
    transcode(source, out=tmp_path / "out", quality=3)
    copy = tmp_path / "out" / "v.mp4"
    assert (probe(copy).width, probe(copy).height, probe(copy).quarter_turns) == (360, 480, 0)
    one, other = (
        next(sample_frames(path, probe(path), 0, 1, 1)).grey.astype(int) for path in (source, copy)
    )
    assert abs(one - other).mean() < 5


def test_no_source_is_overwritten_and_finished_copies_are_kept(tmp_path):
    good = write_video(tmp_path / "in" / "good.mp4", 1)
    (tmp_path / "in" / "bad.mp4").touch()
    content = good.read_bytes()
    assert "is left as it is" in transcode(good, out=good.parent).problems[0]
    for state in ("1 written", "1 unchanged"):
        result = aolme("transcode", "in", "--out", "in/small", cwd=tmp_path)
        assert result.returncode == 1 and "bad.mp4: the file is empty" in result.stderr
        assert f"Files: {state}." in result.stderr
    assert good.read_bytes() == content
    assert [path.name for path in (tmp_path / "in" / "small").iterdir()] == ["good.mp4"]


def test_damage_is_reported_since_the_copy_would_hide_it(tmp_path):
    wreck(source := write_video(tmp_path / "v.mp4"), 1, 2)
    (problem,) = transcode(source, out=tmp_path / "out", quality=3).problems
    assert "v.mp4: part of it cannot be decoded" in problem
