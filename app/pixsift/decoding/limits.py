"""How large an image may be. Past these, a file is refused before anything is decoded."""

from pixsift.errors import UnreadableImageError

# Half as much again as the largest camera sensors, which have 200 megapixels.
MAX_PIXELS = 300_000_000
# Holds an uncompressed 200 megapixel image with four 16-bit channels.
MAX_BYTES = 2_000_000_000

TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
TOO_MANY_BYTES = f"larger than the limit of {MAX_BYTES // 10**9} GB"


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(TOO_MANY_PIXELS)
    if width < 1 or height < 1:
        raise UnreadableImageError("the image has no pixels")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadableImageError(TOO_MANY_BYTES)
