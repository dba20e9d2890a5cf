"""One open video, whose frames are found by time with as little decoding as can be."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from pixsift.decoding.limits import MAX_PIXELS, check_pixels
from pixsift.decoding.raster import reduction, upright
from pixsift.errors import UnreadableImageError
from pixsift.picture import Picture

# Containers that hold their own data. Playlists, which name other files and hosts, are not here.
OPEN_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg",
    "protocol_whitelist": "none",
}
# Containers that list all their key frames, and those that date all their packets.
INDEXED, DATED = ("mov", "matroska", "avi"), ("mov", "matroska", "mpegts", "flv")
# EXIF orientations, by the signs of the upper left four numbers of a display matrix.
ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# A seek is quicker than decoding the frames between, if a key frame lies this far ahead. Where
# key frames are not listed, it probably is if the frame that is wanted lies this far ahead.
KEY_AHEAD_MS, SEEK_AHEAD_MS = 500, 5000
# Some containers seek to after the time asked for. The next try goes back this far, doubling.
SEEK_BACK_MS = 500
# An MPEG program stream dates only some frames, so the first after a seek can be misdated.
SETTLE_MS = 3000
DAMAGED = "a damaged video, or a kind that is not supported"


class Frame(NamedTuple):
    time: int
    decoded: Any


class VideoStream:
    """Times are whole milliseconds from the start of the stream."""

    def __init__(self, file: IO[bytes]) -> None:
        import av
        from av.video.reformatter import VideoReformatter

        # Apple silicon under macOS 13 has only PyAV 15. Before 17 it scales on one thread anyway,
        # and before 19 it fails on a title that is not UTF-8.
        release = int(av.__version__.partition(".")[0])
        self._scaling: dict[str, Any] = {"threads": 1} if release >= 17 else {}
        self._opening: dict[str, Any] = {"metadata_errors": "replace"} if release < 19 else {}
        self._file, self._reformatter = file, VideoReformatter()
        self._open()
        self._kind = self._container.format.name.split(",")[0]
        self._origin = self._stream.start_time or 0
        self._tick_ms = self._stream.time_base * 1000
        self._frames: Iterator[Frame] | None = None
        self._asked = 0
        self._around: tuple[Frame | None, Frame | None] = (None, None)

    def duration_ms(self) -> int:
        if self._stream.duration and not self._kind.startswith("mpeg"):
            return int(self._stream.duration * self._tick_ms)
        # WebM states none for the stream, and for MPEG it is an estimate.
        self._rewind()
        packets = self._container.demux(self._stream)
        ends = (packet.pts + (packet.duration or 0) for packet in packets if packet.pts is not None)
        return max(1, self._ms(max(ends, default=self._origin)))

    def around(self, time: int) -> tuple[Frame | None, Frame | None]:
        """The last frame before the time, and the first from it on.

        The one before may be left out where the other is at that very time.
        """
        before, found = self._around
        reached = found.time if found else math.inf
        if self._frames is not None and self._asked <= time <= reached:
            return self._around
        self._asked = time
        if self._frames is None or time <= reached or self._is_far(int(reached), time):
            self._frames, found = self._frames_from(time), None
        frames, self._frames = self._frames, None  # after an error, start afresh
        while found is None or found.time < time:
            before, found = found, next(frames, None)
            if found is None:
                break
        self._frames, self._around = frames, (before, found)
        return self._around

    def end_of(self, frame: Frame) -> int:
        return frame.time + int((frame.decoded.duration or 0) * self._tick_ms)

    def picture(self, frame: Frame, longest: int | None) -> Picture:
        """Upright, and with square pixels."""
        stored, aspect = frame.decoded, self._stream.sample_aspect_ratio or 1
        width, height = max(1, round(stored.width * aspect)), stored.height
        check_pixels(width, height)
        factor = reduction(width, height, longest)
        size = -(-width // factor), -(-height // factor)
        rgb = self._reformatter.reformat(
            stored, *size, "rgb24", interpolation="AREA", **self._scaling
        )
        return upright(np.ascontiguousarray(rgb.to_ndarray()), width, height, _orientation(stored))

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        import av

        self._file.seek(0)
        self._container: Any = av.open(
            self._file, "r", container_options=OPEN_OPTIONS, **self._opening
        )
        self._stream: Any = self._container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            self.close()
            raise UnreadableImageError(DAMAGED)
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self._is_unread = True

    def _rewind(self) -> None:
        """Before reading from the start. Not every container can seek to its first frame."""
        if not self._is_unread:
            self.close()
            self._open()
        self._is_unread, self._frames = False, None

    def _is_far(self, reached: int, time: int) -> bool:
        index, stamp = getattr(self._stream, "index_entries", None), self._stamp(time)
        is_listed = index and index.search_timestamp(stamp, backward=False, any_frame=True) >= 0
        if index and self._kind in INDEXED and is_listed:
            key = index.search_timestamp(stamp)
            return key >= 0 and self._ms(index[key].timestamp) > reached + KEY_AHEAD_MS
        return time > reached + SEEK_AHEAD_MS

    def _frames_from(self, time: int) -> Iterator[Frame]:
        """From some point at or before the time."""
        early = time - SETTLE_MS if self._kind == "mpeg" else time
        back = 0
        while early - back > 0:
            frames = self._decoded_after_seek(early - back)
            if (first := next(frames, None)) and first.time <= early:
                return chain([first], frames)
            back = max(SEEK_BACK_MS, 2 * back)
        self._rewind()
        frames = self._decoded()
        if (first := next(frames, None)) is None:
            raise UnreadableImageError(DAMAGED)
        return chain([first], frames)

    def _decoded_after_seek(self, time: int) -> Iterator[Frame]:
        from av.error import FFmpegError

        self._is_unread = False
        try:
            self._container.seek(self._stamp(time), stream=self._stream)
        except FFmpegError:
            return iter(())
        return self._decoded()

    def _decoded(self) -> Iterator[Frame]:
        """AVI has only decoding times, which run ahead by the frames that the decoder holds."""
        codec, stamp, delay = self._stream.codec_context, None, None
        packets = enumerate(self._packets())
        for fed, frame in ((fed, frame) for fed, packet in packets for frame in packet.decode()):
            step = frame.duration or 1
            if delay is None:  # For a PyAV that tells only whether the decoder holds any.
                delay = min(fed, 2 if codec.name == "h264" else 1) * codec.has_b_frames
            if self._kind != "avi" and frame.pts is not None:
                stamp = frame.pts
            elif frame.dts is not None:
                stamp = frame.dts - step * getattr(codec, "reorder_depth", delay)
            elif stamp is not None:
                stamp += step
            if stamp is not None:
                yield Frame(self._ms(stamp), frame)

    def _packets(self) -> Iterator[Any]:
        """On the way to the time asked for, H.264 skips the frames that no other refers to.

        Other codecs' decoders also skip frames that higher layers need.
        """
        codec, newest = self._stream.codec_context, -math.inf
        can_skip = codec.name == "h264" and self._kind in DATED
        for packet in self._container.demux(self._stream):
            if can_skip:
                time = newest if packet.pts is None else self._ms(packet.pts)
                codec.skip_frame = "NONREF" if time < newest < self._asked else "DEFAULT"
                newest = max(newest, time)
            yield packet

    def _ms(self, stamp: int) -> int:
        return int((stamp - self._origin) * self._tick_ms.numerator // self._tick_ms.denominator)

    def _stamp(self, time: int) -> int:
        return int(self._origin + time // self._tick_ms)


def _orientation(frame: Any) -> int:
    """From the whole matrix, since PyAV's `rotation` takes a mirroring for a half turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d, *_ = np.frombuffer(matrix, np.int32).tolist()
    nearest = (a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return ORIENTATIONS.get(tuple(np.sign(nearest).tolist()), 1)
