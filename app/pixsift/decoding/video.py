"""Frames of a video file as pictures, sampled at a rate and found again by their timestamps.

Time is cut into slots of 1/rate seconds, and each takes the first frame from its start on, unless
that is long in coming. So what is taken does not depend on where a pass starts.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from fractions import Fraction
from typing import IO, Literal, Protocol

from pixsift.decoding.encoding import encoded_picture
from pixsift.decoding.video_stream import DAMAGED, Frame, VideoStream
from pixsift.errors import UnreadableImageError
from pixsift.picture import WORKING_SIDE, Picture

# Raise it when a file would give other frames or pixels.
VERSION = "2"
# A frame that stays on show for this long after a slot starts is that slot's: a slide, a screen.
HELD_MS = 1000
# Over a week of video, and more frames than a million-image dataset has.
MAX_MS, MAX_FRAMES = 10**9, 5_000_000


class Openable(Protocol):
    """A Path, or a file of a source."""

    def open(self, mode: Literal["rb"], /) -> AbstractContextManager[IO[bytes]]: ...


def probe_video(file: Openable) -> int:
    """Its duration in ms. Like all here, it raises UnreadableImageError or OSError."""
    with _opened(file) as video:
        _, frame = video.around(0)
        if frame is None:
            raise UnreadableImageError(DAMAGED)
        video.picture(frame, 1)  # Frames that are too large are refused once, for the whole video.
        return video.duration_ms()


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
        self._last: tuple[Openable, VideoStream] | None = None

    def frame_from(
        self, file: Openable, time: int, longest: int | None
    ) -> tuple[int, Picture] | None:
        """The frame of the slot that starts at the time, with its timestamp. None past the end."""
        if self._last and self._last[0] != file:
            self.close()
        last, self._last = self._last, None
        with self._open as stack:
            video = last[1] if last else stack.enter_context(_opened(file))
            found = _frame_of_slot(video, time)
            answer = None if found is None else (found.time, video.picture(found, longest))
            self._open, self._last = stack.pop_all(), (file, video)
        return answer

    def close(self) -> None:
        self._last = None
        self._open.close()


def read_frames(
    file: Openable, timestamps: Iterable[int], longest: int | None = WORKING_SIDE
) -> Iterator[Picture]:
    """The frames that a `Player` gave these timestamps. Rising order is quickest."""
    with _opened(file) as video:
        for timestamp in timestamps:
            _, found = video.around(timestamp)
            if found is None or found.time != timestamp:
                raise UnreadableImageError(f"the video has no frame at {timestamp} ms")
            yield video.picture(found, longest)


def read_frame(file: Openable, timestamp: int, longest: int | None = WORKING_SIDE) -> Picture:
    """With `longest` None, at full size."""
    (picture,) = read_frames(file, [timestamp], longest)
    return picture


def frame_files(
    file: Openable, timestamps: Iterable[int], format: Literal["JPEG", "PNG"] = "JPEG"
) -> Iterator[bytes]:
    """Each frame at full size, as the bytes of an image file."""
    return (encoded_picture(picture, format) for picture in read_frames(file, timestamps, None))


def _frame_of_slot(video: VideoStream, start: int) -> Frame | None:
    before, after = video.around(start)
    if before is None:
        return after
    shown_until = after.time if after else video.end_of(before)
    return before if shown_until >= start + HELD_MS else after


@contextmanager
def _opened(file: Openable) -> Iterator[VideoStream]:
    import av

    with file.open("rb") as content:
        if not content.read(1):
            raise UnreadableImageError("the file is empty")
        try:
            with closing(VideoStream(content)) as video:
                yield video
        except av.FFmpegError as error:
            raise UnreadableImageError(DAMAGED) from error
