import io
from contextlib import closing
from itertools import islice

import av
import numpy as np
import pytest
from PIL import Image

from films import view, write_film
from pixsift.decoding.video import (
    Player,
    frame_files,
    probe_video,
    read_frame,
    read_frames,
    slot_starts,
)
from pixsift.errors import UnreadableImageError
from pixsift.sources.folders import list_folder

KINDS = [
    ("a.mp4", "libx264"),
    ("a.mkv", "libx264"),
    ("a.mts", "libx264"),
    ("a.avi", "libx264"),
    ("a.avi", "mpeg4"),
    ("a.avi", "mjpeg"),
    ("a.webm", "libvpx"),
    ("a.mpg", "mpeg2video"),
    ("a.flv", "flv"),
    ("a.wmv", "wmv2"),
]


def film(path, codec="libx264", count=200, ticks=None, **options):
    """25 frames a second, or at these `ticks` of that rate. Each shows its own number in binary, as
    stripes in the top half.
    """
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 25, width=128, height=64)
        encoder = stream.codec_context
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.gop_size, encoder.thread_count = 30, 1
        for number, tick in enumerate(ticks or range(count)):
            pixels = np.full((64, 128, 3), 128, np.uint8)
            pixels[:32] = np.repeat([255 * (number >> bit & 1) for bit in range(8)], 16)[:, None]
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def sample_frames(path, rate, slots=slice(None)):
    with closing(Player()) as player:
        starts = slot_starts(probe_video(path), rate)[slots]
        return list(
            dict(filter(None, (player.frame_from(path, time, 256) for time in starts))).items()
        )


def number_on(pixels):
    return sum(int(pixels[16, 16 * bit + 8, 0] > 128) << bit for bit in range(8))


def test_a_video_whose_tags_are_not_utf_8_is_read(tmp_path):
    path = film(tmp_path / "a.avi", "mjpeg", count=30)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    assert [number_on(picture.decoded) for _, picture in sample_frames(path, 1)] == [0, 25]


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_batches_and_single_frames_are_those_of_one_pass(tmp_path, name, codec):
    path = film(tmp_path / name, codec)
    whole = dict(sample_frames(path, 2.5))
    assert [(time, number_on(p.decoded)) for time, p in whole.items()] == [
        (40 * number, number) for number in range(0, 200, 10)
    ]
    cuts = map(slice, [0, 1, 3, 4, 9, 19], [1, 3, 4, 9, 19, None])
    parts = [frame for cut in cuts for frame in sample_frames(path, 2.5, cut)]
    assert [time for time, _ in parts] == list(whole)
    again = [read_frame(path, time) for time in whole]
    backwards = list(read_frames(path, list(whole)[::-1]))[::-1]
    for pictures in ([picture for _, picture in parts], again, backwards):
        for one, other in zip(pictures, whole.values(), strict=True):
            assert np.array_equal(one.decoded, other.decoded)
    assert probe_video(path) == pytest.approx(8000, abs=80)


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_rate_above_the_videos_own_gives_each_frame_once(tmp_path, name, codec):
    frames = sample_frames(film(tmp_path / name, codec, count=40), 100)
    assert [number_on(picture.decoded) for _, picture in frames] == list(range(40))


def test_a_low_rate_seeks_to_the_right_frames(tmp_path):
    frames = sample_frames(film(tmp_path / "a.mp4"), 0.16)
    assert [(time, number_on(p.decoded)) for time, p in frames] == [(0, 0), (6280, 157)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phone_video_is_turned_and_mirrored_as_it_asks(tmp_path, turns, mirrored):
    stored = read_frame(film(tmp_path / "plain.mp4", count=2), 40).decoded
    shown = np.fliplr(np.rot90(stored, turns)) if mirrored else np.rot90(stored, turns)
    cos, sin, sign = [1, 0, -1, 0][turns], [0, 1, 0, -1][turns], -1 if mirrored else 1
    matrix = np.array([sign * cos, -sin, 0, sign * sin, cos, 0, 0, 0, 2**14]) << 16
    path = film(tmp_path / "a.mp4", count=2)
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b"tkhd") + 44)  # As ISO 14496-12 lays the header out.
        file.write(matrix.astype(">i4").tobytes())
    picture = read_frame(path, 40)
    assert (picture.height, picture.width) == shown.shape[:2]
    assert np.array_equal(picture.decoded, shown)


@pytest.mark.parametrize(("name", "count"), [("a.mkv", 5), ("a.flv", 3)])
def test_a_video_of_very_few_frames_gives_them_all(tmp_path, name, count):
    frames = sample_frames(film(tmp_path / name, count=count), 25)
    assert [number_on(picture.decoded) for _, picture in frames] == list(range(count))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_frame_that_is_held_for_long_is_taken_wherever_it_began(tmp_path, name):
    path = film(tmp_path / name, ticks=[*range(33), *range(260, 280)])
    frames = [(time, number_on(picture.decoded)) for time, picture in sample_frames(path, 1)]
    assert frames == [(0, 0), (1000, 25), (1280, 32), (10400, 33), (11000, 48)]
    assert sample_frames(path, 1, slice(7, 8))[0][0] == 1280


def test_frames_on_the_way_to_a_sample_leave_its_pixels_as_in_a_full_decoding(tmp_path):
    path = write_film(tmp_path / "a.mp4", [view(0, left) for left in range(100)], fps=25)
    with av.open(path) as container:
        first = islice(container.decode(video=0), 0, None, 23)
        whole = {int(1000 * frame.time): frame.to_ndarray(format="rgb24") for frame in first}
    for pixels, picture in zip(whole.values(), read_frames(path, whole, None), strict=True):
        assert np.array_equal(picture.decoded, pixels)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_frames_are_extracted_at_full_size(tmp_path, format):
    files = frame_files(film(tmp_path / "a.mp4", count=30), [40, 1000], format)
    images = [Image.open(io.BytesIO(data)) for data in files]
    assert [(i.format, i.size, number_on(np.asarray(i))) for i in images] == [
        (format, (128, 64), 1),
        (format, (128, 64), 25),
    ]


def test_a_time_between_frames_and_a_video_past_the_limits_are_refused(tmp_path):
    path = film(tmp_path / "a.mp4", count=5)
    with pytest.raises(UnreadableImageError, match="no frame at 41 ms"):
        read_frame(path, 41)
    with pytest.raises(UnreadableImageError, match="over 277 hours"):
        slot_starts(300 * 3_600_000, 1)
    with pytest.raises(UnreadableImageError, match="over 5,000,000 frames"):
        slot_starts(50 * 3_600_000, 30)


@pytest.mark.parametrize("options", [{}, {"movflags": "faststart"}])
def test_a_video_that_was_cut_short_gives_its_cause(tmp_path, options):
    path = film(tmp_path / "a.mp4", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UnreadableImageError, match=r"damaged|truncated"):
        list(sample_frames(path, 5))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.mts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mts\n#EXT-X-ENDLIST\n",
        "",
    ],
)
def test_a_playlist_under_a_videos_name_opens_nothing(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "real.mts", count=5)
    (tmp_path / "a.mp4").write_text(text)
    with pytest.raises(UnreadableImageError):
        probe_video(tmp_path / "a.mp4")


def test_a_video_is_listed_apart_and_sampled_reduced(tmp_path):
    wide = view(0).repeat(2, axis=0).repeat(2, axis=1)[:360]
    write_film(tmp_path / "a.mp4", [wide] * 14, fps=1)
    listing = list_folder(tmp_path)
    assert (listing.files, listing.skipped, len(listing.videos)) == ([], {}, 1)
    path = tmp_path / listing.videos[0].path
    frames = dict(sample_frames(path, 1, slice(10, 13)))
    assert [time // 1000 for time in frames] == [10, 11, 12]
    for time, picture in frames.items():
        assert (picture.width, picture.decoded.shape) == (640, (180, 320, 3))
        assert np.array_equal(read_frame(path, time).decoded, picture.decoded)


@pytest.mark.parametrize(("name", "codec"), [("a.mts", "libx264"), ("a.mpg", "mpeg2video")])
def test_every_frame_is_found_again_where_seeking_is_inexact(tmp_path, name, codec):
    path = film(tmp_path / name, codec, count=130)
    numbers = range(0, 130, 3)
    assert [number_on(read_frame(path, 40 * n).decoded) for n in numbers] == list(numbers)
