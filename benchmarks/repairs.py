"""Plant damage in each folder's images, and measure whether each fix undoes it.

    python benchmarks/repairs.py PHOTOGRAPHS CLOTHING PRODUCTS

An image counts for a fix when the damage gets it mildly flagged and the fix makes it pass every
check. Thresholds are the undamaged folder's own. SSIM is taken on luma at the working size, against
the undamaged image. "pixsift" is the repair that is offered; the others are the alternatives.
"""

import argparse
import io
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from skimage import restoration
from skimage.metrics import structural_similarity

from edits import _shaken
from pixsift.analysis import repair
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.measure import measure, score
from pixsift.analysis.stack import TONES, WHITE
from pixsift.analysis.thresholds import cut
from pixsift.decoding.images import read_picture
from pixsift.picture import WORKING_SIDE, shrunk
from pixsift.review.flags import SEVERE_BELOW
from pixsift.sources.folders import list_folder

JUDGED = [name for name in repair.PIXEL_CHECKS if CHECKS[name].default_mode == "auto"]
# Damage is planted at this size, so that it is resampled on its way to the checks.
PLANTED_SIDE = 2 * WORKING_SIDE
# A Gaussian of one pixel: the blur that the deconvolutions assume.
SPREAD = cv2.getGaussianKernel(7, 1) @ cv2.getGaussianKernel(7, 1).T


def curved(pixels, power):
    return cv2.LUT(np.asarray(pixels), (WHITE * (TONES / WHITE) ** power).round().astype(np.uint8))


def exposed(image, gain, power=1):
    return ImageEnhance.Brightness(Image.fromarray(curved(image, power))).enhance(gain)


def working_pixel(image):
    return max(1, max(image.size) / WORKING_SIDE)


DAMAGE = {
    "dark, gain 0.15-0.45": lambda image, rng: exposed(image, rng.uniform(0.15, 0.45)),
    "dark, gamma 1.5-3 and gain 0.25-0.45": lambda image, rng: exposed(
        image, rng.uniform(0.25, 0.45), rng.uniform(1.5, 3)
    ),
    "light, gain 1.3-3": lambda image, rng: exposed(image, rng.uniform(1.3, 3)),
    "light, gamma 0.3-0.6 and gain 1-1.5": lambda image, rng: exposed(
        image, rng.uniform(1, 1.5), rng.uniform(0.3, 0.6)
    ),
    "flat, contrast 0.12-0.35": lambda image, rng: ImageEnhance.Contrast(image).enhance(
        rng.uniform(0.12, 0.35)
    ),
    "soft, defocus 0.6-1.5 px": lambda image, rng: image.filter(
        ImageFilter.GaussianBlur(working_pixel(image) * rng.uniform(0.6, 1.5))
    ),
    "soft, shake 3-7 px": lambda image, rng: _shaken(
        image, round(working_pixel(image) * rng.uniform(1, 3)), rng.uniform(0, np.pi)
    ),
}


def gamma(pixels):
    return curved(pixels, np.log(0.45) / np.log(np.clip(pixels.mean() / WHITE, 0.01, 0.99)))


def gain(pixels):
    return cv2.convertScaleAbs(pixels, alpha=200 / max(np.percentile(pixels, 99.9), 1))


def on_luma(function):
    def fix(pixels):
        planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
        planes[..., 0] = function(planes[..., 0])
        return cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)

    return fix


def deconvolved(function, strength):
    def fix(luma):
        restored = function(np.pad(luma / WHITE, 16, "reflect"), SPREAD, strength)
        return (WHITE * restored[16:-16, 16:-16].clip(0, 1)).round()

    return on_luma(fix)


def unsharp_mask(pixels):
    return cv2.addWeighted(pixels, 3, cv2.GaussianBlur(pixels, (0, 0), 1), -2, 0)


TONE_FIXES = {
    "gamma": gamma,
    "gain": gain,
    "equalisation": on_luma(cv2.equalizeHist),
    "CLAHE": on_luma(cv2.createCLAHE(3, (4, 4)).apply),
}
FOCUS_FIXES = {
    "plain unsharp mask": unsharp_mask,
    "Wiener": deconvolved(restoration.wiener, 0.01),
    "Richardson-Lucy": deconvolved(restoration.richardson_lucy, 10),
}


def saved(image):
    image.save(file := io.BytesIO(), "JPEG", quality=92)
    return read_picture(file.getvalue())


def scores_of(pictures):
    sizes = {side: np.array([getattr(p, side) for p in pictures]) for side in ("width", "height")}
    return score(measure(pictures) | sizes)


def similarity(*pictures):
    return structural_similarity(*(cv2.cvtColor(p.working, cv2.COLOR_RGB2GRAY) for p in pictures))


def repaired(picture, flags, thresholds, fixes):
    """Each fix's result, where that passes."""
    if offered := repair.offer(picture, flags, thresholds):
        yield "pixsift", replace(picture, decoded=repair.apply(offered, picture.decoded))
    for name, fix in fixes.items():
        if repair.passes(result := replace(picture, decoded=fix(picture.working)), thresholds):
            yield name, result


def trials(images, rng):
    """(damage, fix, change in SSIM). Every flagged image also comes once with no fix."""
    originals = [saved(image) for image in images]
    healthy = scores_of(originals)
    thresholds = {name: cut(CHECKS[name], healthy[name]).value for name in JUDGED}
    for damage, edit in DAMAGE.items():
        fixes = FOCUS_FIXES if damage.startswith("soft") else TONE_FIXES
        damaged = [saved(edit(image, rng)) for image in images]
        scores = scores_of(damaged + originals)
        for row, (picture, original) in enumerate(zip(damaged, originals, strict=True)):
            flags = {name for name in JUDGED if scores[name][row] < thresholds[name]}
            mild = all(scores[name][row] >= SEVERE_BELOW * thresholds[name] for name in flags)
            if flags and mild and all(healthy[name][row] >= thresholds[name] for name in JUDGED):
                yield damage, None, 0
                before = similarity(picture, original)
                for name, result in repaired(picture, flags, thresholds, fixes):
                    yield damage, name, similarity(result, original) - before


def draw(folder, count, rng):
    files = list_folder(folder).files
    chosen = (files[row] for row in rng.permutation(len(files))[:count])
    pictures = (read_picture((folder / file.path).read_bytes(), PLANTED_SIDE) for file in chosen)
    return [Image.fromarray(shrunk(picture.decoded, PLANTED_SIDE)) for picture in pictures]


def print_table(changes):
    print("| damage | fix | passes, of flagged | mean SSIM change | improved | by folder |")
    print("| --- " * 6 + "|")
    for damage in DAMAGE:
        flagged = sum(map(len, changes[damage, None].values()))
        for fix in ("pixsift", *TONE_FIXES, *FOCUS_FIXES):
            if folders := changes[damage, fix]:
                pooled = np.concatenate(list(folders.values()))
                each = (f"{name} {np.sum(np.sign(d) > 0)}/{len(d)}" for name, d in folders.items())
                print(
                    f"| {damage} | {fix} | {len(pooled)} of {flagged} | {pooled.mean():+.3f}",
                    f"| {np.mean(pooled > 0):.0%} | {', '.join(each)} |",
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--images", type=int, default=50, help="drawn from each folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    changes = defaultdict(lambda: defaultdict(list))
    for folder in options.folders:
        rng = np.random.default_rng(options.seed)
        for damage, fix, change in trials(draw(folder, options.images, rng), rng):
            changes[damage, fix][folder.name].append(change)
    print_table(changes)


if __name__ == "__main__":
    main()
