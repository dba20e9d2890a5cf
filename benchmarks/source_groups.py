"""How well source groups tie variants and frames, and how much else they tie.

    python benchmarks/source_groups.py variants PHOTOS [--each 15] [--seed 1]
    python benchmarks/source_groups.py export FOLDER ...
    python benchmarks/source_groups.py frames FOLDER ...

`variants` plants edits among 300 photographs. `export` takes the sources of a Roboflow export from
its names. `frames` takes a folder's files, in the order of their names, for one run of footage, and
a fifth of them for test. The scan reads no names.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from edits import resized
from scanners import PIXSIFT, run_scanner

BILINEAR = Image.Resampling.BILINEAR


def cropped(image, rng, share):
    size = np.multiply(image.size, share).round().astype(int)
    corner = rng.integers(image.size - size + 1)
    return image.crop((*corner, *corner + size))


def turned(image, rng):
    return image.rotate(rng.uniform(0, 360), BILINEAR, expand=rng.random() < 0.5)


def sheared(image, rng):
    across, down = rng.uniform(-0.27, 0.27, 2)
    terms = 1, across, -across * image.height / 2, down, 1, -down * image.width / 2
    return image.transform(image.size, Image.Transform.AFFINE, terms, BILINEAR)


def half(image, rng):
    return resized(cropped(image, rng, 0.5), rng.uniform(1, 2))


def screenshot(image, rng):
    screen = Image.new("RGB", (1280, 800), "white")
    screen.paste(ImageOps.contain(image, (760, 620)), (60, 120))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 1280, 70), "lightgray")
    lines = (" ".join(map(str, rng.integers(10**5, size=5))) for _ in range(14))
    draw.multiline_text((860, 130), "\n".join(lines), "black", font_size=22, spacing=18)
    return screen


def speckled(image, rng):
    pixels, draw = np.array(image), rng.random(image.size[::-1])
    pixels[draw < 0.02], pixels[draw > 0.98] = 0, 255
    return Image.fromarray(pixels)


def recoloured(image, rng):
    pixels = np.array(image.convert("HSV"))
    pixels[..., 0] += np.uint8(rng.integers(30, 220))
    return Image.frombytes("HSV", image.size, pixels.tobytes()).convert("RGB")


def covered(image, rng):
    image = image.copy()
    for corner in rng.uniform(0, 0.7, (3, 2)):
        box = np.append(corner, corner + 0.28) * (image.size * 2)
        ImageDraw.Draw(image).rectangle(box.tolist(), "black")
    return image


def watermarked(image, rng):
    image, corner = image.copy(), rng.uniform((0.05, 0.1), (0.4, 0.8)) * image.size
    colour = str(rng.choice(["red", "blue"]))
    ImageDraw.Draw(image).text(corner.tolist(), "SAMPLE", colour, font_size=image.width // 10)
    return image


def augmented(image, rng):
    image = image.resize((512, 512)).transpose(int(rng.integers(7)))
    image = cropped(image, rng, rng.uniform(0.75, 1)).rotate(rng.uniform(-15, 15), BILINEAR)
    image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.75, 1.25))
    return speckled(image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.5))), rng)


EDITS = (turned, sheared, half, screenshot, speckled, recoloured, covered, watermarked, augmented)


def groups_in(folder):
    """By path, in order. An image in no group has its path for one."""
    rows = run_scanner(PIXSIFT, folder).summary
    return {path: rows[path]["source_group"] or path for path in sorted(rows)}


def pairs_among(labels):
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())


def export(folder):
    groups = groups_in(folder)
    sources = [Path(path).name.partition(".rf.")[0] for path in groups]
    right = pairs_among(zip(groups.values(), sources, strict=True))
    precision, recall = (right / max(1, pairs_among(each)) for each in (groups.values(), sources))
    print(f"{folder}: {len(groups)} images, pair precision {precision:.3f}, recall {recall:.3f}")
    return groups


def variants(photos, each, rng):
    files, edits = rng.permutation(sorted(photos.rglob("*.jpg")))[:300], each * EDITS
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(files):
            image = Image.open(path).convert("RGB")
            image.save(f"{folder}/{number}.rf.jpg", quality=92)
            if number < len(edits):
                edits[number](image, rng).save(f"{folder}/{number}.rf.2.jpg", quality=92)
        groups = export(folder)
    tied = [e for n, e in enumerate(edits) if groups[f"{n}.rf.jpg"] == groups[f"{n}.rf.2.jpg"]]
    print(", ".join(f"{edit.__name__} {tied.count(edit)}" for edit in EDITS), f"of {each} each")


def frames(folder, rng):
    groups = np.array([*groups_in(folder).values()])
    is_test = rng.random(len(groups)) < 0.2
    beside = np.pad(~is_test, 1)
    leaked = groups[is_test & (beside[:-2] | beside[2:])]
    counted = np.isin(leaked, groups[~is_test]).sum()
    print(f"{folder}: {counted} of {len(leaked)} test frames with a neighbour in training")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["variants", "export", "frames"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for folder in args.folders:
        rng = np.random.default_rng(args.seed)
        if args.trial == "variants":
            variants(folder, args.each, rng)
        elif args.trial == "export":
            export(folder)
        else:
            frames(folder, rng)


if __name__ == "__main__":
    main()
