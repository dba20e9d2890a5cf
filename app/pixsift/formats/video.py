"""Frames of a video file as pictures, sampled at a rate and found again by their timestamps.

Time is cut into slots of 1/rate seconds, and each takes the first frame from its start on. So what
is taken does not depend on where a pass starts.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from pixsift.errors import UnreadableImageError
from pixsift.formats.limits import MAX_PIXELS, check_pixels
from pixsift.formats.previews import encoded_picture
from pixsift.formats.raster import reduction, upright
from pixsift.picture import WORKING_SIDE, Picture

# Raise it when a file would give other frames or pixels.
VERSION = "1"
# Containers that hold their own data. Playlists, which name other files and hosts, are not here.
OPEN_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg",
    "protocol_whitelist": "none",
}
# Counter-clockwise quarter turns, as EXIF orientations.
ORIENTATIONS = (1, 8, 3, 6)
# Further ahead than this, a seek is quicker than decoding the frames between.
SEEK_AHEAD_MS = 5000
# Some containers seek to after the time asked for. The next try goes back this far, doubling.
SEEK_BACK_MS = 500
# An MPEG program stream dates only some frames, so the first after a seek can be misdated.
SETTLE_MS = 3000
# Over a week of video, and more frames than a million-image dataset has.
MAX_MS, MAX_FRAMES = 10**9, 5_000_000
DAMAGED = "a damaged video, or a kind that is not supported"


@dataclass(frozen=True)
class VideoFile:
    """Width and height are those of the upright picture."""

    duration_ms: int
    width: int
    height: int


def probe_video(path: Path) -> VideoFile:
    """Like all here, it raises UnreadableImageError with the cause, or OSError."""
    with _opened(path) as video:
        _, frame = next(video.frames_from(0))
        picture = video.picture(frame, 1)
        return VideoFile(video.duration_ms(), picture.width, picture.height)


def slot_starts(duration_ms: int, rate: float) -> list[int]:
    """When each slot begins, in milliseconds."""
    period = 1000 / Fraction(str(rate))
    count = max(1, math.ceil(duration_ms / period))
    if duration_ms > MAX_MS:
        raise UnreadableImageError(f"a video of over {MAX_MS // 3_600_000} hours")
    if count > MAX_FRAMES:
        raise UnreadableImageError(f"a video of over {MAX_FRAMES:,} frames at this rate")
    return [slot * period.numerator // period.denominator for slot in range(count)]


class Player:
    """Keeps the last video open, so that frames asked for in order of time need no seek."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._last: tuple[Path, _Video] | None = None

    def frame_from(self, path: Path, time: int, longest: int | None) -> tuple[int, Picture] | None:
        """The first frame at or after the time, with its timestamp. None past the end."""
        if self._last and self._last[0] != path:
            self.close()
        last, self._last = self._last, None
        with self._open as stack:
            video = last[1] if last else stack.enter_context(_opened(path))
            found = video.first_from(time)
            answer = found and (found[0], video.picture(found[1], longest))
            self._open, self._last = stack.pop_all(), (path, video)
        return answer

    def close(self) -> None:
        self._last = None
        self._open.close()


def read_frames(
    path: Path, timestamps: Iterable[int], longest: int | None = WORKING_SIDE
) -> Iterator[Picture]:
    """The frames that a `Player` gave these timestamps. Rising order is quickest."""
    with _opened(path) as video:
        for timestamp in timestamps:
            found = video.first_from(timestamp)
            if found is None or found[0] != timestamp:
                raise UnreadableImageError(f"the video has no frame at {timestamp} ms")
            yield video.picture(found[1], longest)


def read_frame(path: Path, timestamp: int, longest: int | None = WORKING_SIDE) -> Picture:
    """With `longest` None, at full size."""
    (picture,) = read_frames(path, [timestamp], longest)
    return picture


def frame_files(
    path: Path, timestamps: Iterable[int], format: Literal["JPEG", "PNG"] = "JPEG"
) -> Iterator[bytes]:
    """Each frame at full size, as the bytes of an image file."""
    return (encoded_picture(picture, format) for picture in read_frames(path, timestamps, None))


class _Video:
    """Times are whole milliseconds from the start of the stream."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._open()
        self._origin = self._stream.start_time or 0
        self._tick_ms = self._stream.time_base * 1000
        self._frames: Iterator[tuple[int, Any]] | None = None
        self._asked = 0
        self._found: tuple[int, Any] | None = None

    def duration_ms(self) -> int:
        if self._stream.duration and not self._container.format.name.startswith("mpeg"):
            return int(self._stream.duration * self._tick_ms)
        # WebM states none for the stream, and for MPEG it is an estimate.
        packets = self._container.demux(self._stream)
        ends = (packet.pts + (packet.duration or 0) for packet in packets if packet.pts is not None)
        return max(1, self._ms(max(ends, default=self._origin)))

    def first_from(self, time: int) -> tuple[int, Any] | None:
        """The first frame at or after the time."""
        reached = self._found[0] if self._found else math.inf
        if self._frames is not None and self._asked <= time <= reached:
            return self._found
        if self._frames is None or not reached < time <= reached + SEEK_AHEAD_MS:
            self._frames = self.frames_from(time)
        self._asked = time
        self._found = next((found for found in self._frames if found[0] >= time), None)
        return self._found

    def frames_from(self, time: int) -> Iterator[tuple[int, Any]]:
        """Every frame from some point at or before the time."""
        early = time - SETTLE_MS if self._container.format.name == "mpeg" else time
        back = 0
        while early - back > 0:
            frames = self._decoded_after_seek(early - back)
            if (first := next(frames, None)) and first[0] <= early:
                return chain([first], frames)
            back = max(SEEK_BACK_MS, 2 * back)
        if self._frames is not None or back:  # Not every container can seek to its first frame.
            self.close()
            self._open()
        frames = self._decoded()
        if (first := next(frames, None)) is None:
            raise UnreadableImageError(DAMAGED)
        return chain([first], frames)

    def picture(self, frame: Any, longest: int | None) -> Picture:
        aspect = self._stream.sample_aspect_ratio or 1
        width, height = max(1, round(frame.width * aspect)), frame.height
        check_pixels(width, height)
        factor = reduction(width, height, longest)
        rgb = frame.reformat(
            -(-width // factor), -(-height // factor), "rgb24", interpolation="AREA"
        )
        orientation = ORIENTATIONS[round(frame.rotation / 90) % 4]
        return upright(np.ascontiguousarray(rgb.to_ndarray()), width, height, orientation)

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        import av

        self._file.seek(0)
        self._container: Any = av.open(
            self._file, "r", options=OPEN_OPTIONS, metadata_errors="replace"
        )
        self._stream: Any = self._container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            self.close()
            raise UnreadableImageError(DAMAGED)
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}

    def _decoded_after_seek(self, time: int) -> Iterator[tuple[int, Any]]:
        from av.error import FFmpegError

        try:
            self._container.seek(self._origin + time // self._tick_ms, stream=self._stream)
        except FFmpegError:
            return iter(())
        return self._decoded()

    def _decoded(self) -> Iterator[tuple[int, Any]]:
        """AVI has only decoding times, which run ahead by the frames that the decoder holds."""
        is_avi, stamp = self._container.format.name == "avi", None
        for frame in self._container.decode(self._stream):
            step = frame.duration or 1
            if not is_avi and frame.pts is not None:
                stamp = frame.pts
            elif frame.dts is not None:
                stamp = frame.dts - step * self._stream.codec_context.reorder_depth
            elif stamp is not None:
                stamp += step
            if stamp is not None:
                yield self._ms(stamp), frame

    def _ms(self, stamp: int) -> int:
        return int((stamp - self._origin) * self._tick_ms // 1)


@contextmanager
def _opened(path: Path) -> Iterator[_Video]:
    import av

    if path.exists() and not path.is_file():
        raise UnreadableImageError("not a regular file")
    with path.open("rb") as file:
        if not file.peek(1):
            raise UnreadableImageError("the file is empty")
        try:
            with closing(_Video(file)) as video:
                yield video
        except av.FFmpegError as error:
            raise UnreadableImageError(DAMAGED) from error
