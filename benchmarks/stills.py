"""How many still frames of a fixed camera go, and how many frames with a small mover are lost.

    python benchmarks/stills.py PHOTOS [--scenes 5] [--rate 1] [--files JPEG]

Each photograph is filmed for 20 seconds by each kind of camera, and encoded at each quality. In
every other second a disc of 10 px lies somewhere new, lighter or darker than its ground.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

from keepers import scanned
from pixsift.decoding.video import frame_files
from pixsift.jobs.scan_options import ScanOptions

SECONDS, FPS, KEY_FRAME_EVERY = 20, 5, 12
QUALITIES = (18, 26, 34)
MOVER_RADIUS, CONTRASTS = 5, (20, 60)


@dataclass(frozen=True)
class Camera:
    """Deviations: of noise in gray levels, of light as a share, and of wobble in pixels."""

    noise: float
    flicker: float = 0
    drift: float = 0
    shadow: float = 0
    wobble: float = 0


CAMERAS = {
    "sensor noise": Camera(noise=5),
    "changing light": Camera(noise=2, flicker=0.02, drift=0.08, shadow=0.06),
    "wobble": Camera(noise=2, flicker=0.01, wobble=0.3),
}


def contrast_at(second):
    """That of the mover, or 0 in a still second."""
    return CONTRASTS[second // 2 % len(CONTRASTS)] * (second % 2)


def with_mover(scene, contrast, rng):
    x, y = (int(rng.integers(20, side - 20)) for side in scene.shape[1::-1])
    near = np.s_[y - MOVER_RADIUS : y + MOVER_RADIUS, x - MOVER_RADIUS : x + MOVER_RADIUS]
    ground = scene[near].mean(axis=(0, 1))
    colour = ground + (contrast if ground.mean() < 128 else -contrast)
    return cv2.circle(scene.copy(), (x, y), MOVER_RADIUS, colour.tolist(), -1)


def exposed(scene, camera, time, rng):
    size = scene.shape[1::-1]
    shadow = np.sin(np.linspace(0, 5, size[0]) + time)[:, None]
    light = 1 + rng.normal(0, camera.flicker) + camera.drift * np.sin(time / 3)
    shift = np.column_stack([np.eye(2), rng.normal(0, camera.wobble, 2)])
    seen = cv2.warpAffine(scene, shift, size, borderMode=cv2.BORDER_REFLECT)
    noise = camera.noise * rng.standard_normal((*scene.shape[:2], 1), np.float32)
    lit = seen * (light + camera.shadow * shadow).astype(np.float32)
    return (lit + noise).clip(0, 255).astype(np.uint8)


def filmed(scene, camera, rng):
    for second in range(SECONDS):
        shown = with_mover(scene, contrast_at(second), rng) if contrast_at(second) else scene
        yield from (exposed(shown, camera, second + n / FPS, rng) for n in range(FPS))


def write_video(path, frames, quality):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": str(quality)})
        stream.height, stream.width = frames[0].shape[:2]
        stream.gop_size, stream.codec_context.thread_count = KEY_FRAME_EVERY, 1
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())


def copies_by_second(video, rate, files):
    """For each frame that is taken, its second and whether it goes as a copy."""
    folder, home = video.parent, video.parent.with_name("home")
    if files:
        times = range(0, 1000 * SECONDS, 1000 // rate)
        for time, data in zip(times, frame_files(video, times, files), strict=True):
            (folder / f"{time:05}.{files}").write_bytes(data)
        video.unlink()
    snapshot = scanned(folder, home, ScanOptions(embeddings=False, frame_rate=rate))
    goes = snapshot.verdict.copies.is_copy & ~snapshot.verdict.stays
    return [(row // rate, bool(flag)) for row, flag in enumerate(goes)]


def counted(frames, quality, options):
    """One still frame must stay, and one of each mover's."""
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch, "images", "clip.mp4")
        video.parent.mkdir()
        write_video(video, frames, quality)
        taken = copies_by_second(video, options.rate, options.files)
    still = [goes for second, goes in taken if not contrast_at(second)]
    counts = Counter(gone=sum(still), spare=len(still) - 1)
    lost = set(range(1, SECONDS, 2)) - {second for second, goes in taken if not goes}
    return counts + Counter(map(contrast_at, lost))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--scenes", type=int, default=5)
    parser.add_argument("--rate", type=int, default=1, choices=(1, FPS))
    parser.add_argument("--files", choices=("JPEG", "PNG"), help="scan the frames as files")
    options = parser.parse_args()
    paths = sorted(options.photos.rglob("*.jpg"))
    paths = paths[:: max(1, len(paths) // options.scenes)][: options.scenes]
    totals = {case: Counter() for case in product(CAMERAS, QUALITIES)}
    for (seed, path), name in product(enumerate(paths), CAMERAS):
        photo = cv2.imread(str(path))
        scene = photo[: photo.shape[0] // 2 * 2, : photo.shape[1] // 2 * 2].copy()
        frames = list(filmed(scene, CAMERAS[name], np.random.default_rng(seed)))
        for quality in QUALITIES:
            totals[name, quality] += counted(frames, quality, options)
    movers = len(paths) * SECONDS // 2 // len(CONTRASTS)
    for (name, quality), counts in totals.items():
        lost = ", ".join(f"{counts[each]} of {movers} at {each} levels" for each in CONTRASTS)
        gone = f"{counts['gone']} of {counts['spare']}"
        print(f"{name:15} CRF {quality}  still frames gone: {gone:11} movers lost: {lost}")


if __name__ == "__main__":
    main()
