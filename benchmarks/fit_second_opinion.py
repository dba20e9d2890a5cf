"""Fit the weights of the second opinion, and write them into the package.

    python benchmarks/fit_second_opinion.py --photographs FOLDER ... --others FOLDER ...

Each folder is one kind of sound image. `subjects.py` draws more kinds, and `edits.py` plants the
damage. After a new fit, raise VERSION in pixsift.analysis.second_opinion, so that datasets are
embedded again.

The shipped weights are 8,000 numbers and hold no image. Openly licensed sets were preferred, going
by what their makers or repositories state. The licences of single pictures were not checked.

--photographs: clothing-dataset-small (Grigorev), CIFAKE (Bird and Lotfi), TensorFlow's
flower_photos, COCO128, PlantVillage, HPWREN cameras (AI For Mankind), cloud photographs
(0RLAND0-AV/Clasificador-de-Nubes), muxspace/facial_expressions, Grocery Store (Klasson and others),
Sign Language Digits (Mavi).

--others: colorectal histology (Kather and others), hand-drawn shapes (Robert), EuroSAT (Helber and
others), the 2018 Data Science Bowl's nuclei, NIH malaria cells, MNIST, ZXing's barcodes, brain MRI
(Chakrabarty), chest X-rays (Kermany and others), EMPS (Yildirim and Cole), flags from Wikimedia
Commons, im2latex-100k, white blood cells (Zheng and others), R3D floor plans, Emojitwo, the
archiscribe corpus (Baiter), DocBank (Li and others).
"""

import argparse
import io
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from sklearn.linear_model import LogisticRegression

import edits
from pixsift.analysis import second_opinion
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.embeddings.model import load_model, locate_model
from pixsift.analysis.measure import measure
from pixsift.analysis.second_opinion import DEFECTS, Weights
from pixsift.decoding.images import read_picture
from pixsift.sources.extensions import IMAGE_EXTENSIONS
from subjects import SUBJECTS

SOUND = -1
MOST_PHOTOGRAPHS, MOST_OTHERS = 400, 150
# Blur looks alike in any kind of image. The other defects are learnt from photographs alone, since
# a dim or a faint scan may be just as it should be.
IN_ANY_KIND = ("blurry",)
# With so few kinds to learn from, the features need a strong penalty. The measures need less.
PENALTY, MEASURES_GAIN = 500, 5


def varied(image, rng):
    """As sound as it was, in another size or without colour."""
    if rng.random() < 0.3:
        image = edits.resized(image, min(1, rng.choice([32, 64, 128]) / max(image.size)))
    if rng.random() < 0.15:
        image = edits.grayscale(image, rng)
    return edits.mirror(edits.crop(image, rng), rng)


def damaged(image, name, rng):
    """Half as the benchmarks plant it, and half as a camera does: with a tone curve and noise."""
    if rng.random() < 0.5 or name in ("low_information", "low_resolution"):
        return edits.DEFECTS[name](image, rng)
    tones = np.linspace(0, 1, 256)
    if name == "blurry":
        radius = max(1, max(image.size) / 250) * rng.uniform(1.5, 6)
        image = image.filter(ImageFilter.GaussianBlur(radius))
    elif name == "light":  # highlights roll off into white, and flare lifts the shadows
        curve = 1.04 - np.exp(-rng.uniform(5, 12) * tones - rng.uniform(0.04, 0.4))
        image = image.point(3 * (255 * curve.clip(0, 1)).round().tolist())
    elif name == "dark" and rng.random() < 0.5:  # lamps and windows stay bright
        curve = tones / 20 + rng.uniform(0.4, 0.95) * tones ** rng.uniform(3, 6)
        image = image.point(3 * (255 * curve).round().tolist())
    else:
        curve = tones ** rng.uniform(1, 1.8)
        image = edits.DEFECTS[name](image.point(3 * (255 * curve).round().tolist()), rng)
    noise = rng.standard_normal(np.shape(image), np.float32) * rng.uniform(0, 2)
    return Image.fromarray((np.asarray(image) + noise).round().clip(0, 255).astype(np.uint8))


def as_jpeg(image, rng):
    image.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(75, 98)))
    return read_picture(file.getvalue())


def sound_pictures(folder, most, rng):
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_EXTENSIONS)
    return [read_picture(path.read_bytes()) for path in rng.permutation(paths)[:most]]


def examples(sound, is_photograph, rng):
    """The columns of one kind: each picture as it is, varied, and with some defects."""
    rows = [(picture, SOUND) for picture in sound]
    for picture in sound:
        image = Image.fromarray(picture.decoded)
        rows.append((as_jpeg(varied(image, rng), rng), SOUND))
        for defect in rng.permutation(len(DEFECTS))[: 4 if is_photograph else 2]:
            source = image if rng.random() < 0.7 else varied(image, rng)
            rows.append((as_jpeg(damaged(source, DEFECTS[defect], rng), rng), defect))
    pictures, defects = zip(*rows, strict=True)
    columns = measure(pictures)
    unframed = [p.within(tuple(box)) for p, box in zip(pictures, columns["box"], strict=True)]
    return columns | {
        "features": load_model(locate_model(None)).features(unframed),
        "defect": np.array(defects),
        "is_photograph": np.full(len(rows), is_photograph),
    }


def all_kinds(photographs, others, rng):
    photos = [sound_pictures(folder, MOST_PHOTOGRAPHS, rng) for folder in photographs]
    large = [Image.fromarray(p.decoded) for kind in photos for p in kind if p.width > 200]
    kinds = [examples(kind, True, rng) for kind in photos]
    kinds += [examples(sound_pictures(f, MOST_OTHERS, rng), False, rng) for f in others]
    for draw in SUBJECTS:
        drawn = [draw(large[at], rng) for at in rng.integers(len(large), size=MOST_PHOTOGRAPHS)]
        kinds.append(examples([as_jpeg(image, rng) for image in drawn], False, rng))
    return kinds


def joined(kinds):
    columns = {name: np.concatenate([kind[name] for kind in kinds]) for name in kinds[0]}
    return columns | {"kind": np.repeat(range(len(kinds)), [len(k["defect"]) for k in kinds])}


def regression(inputs, gains, groups, kind):
    """Weights and a bias that tell the first of `groups` from the others. Each group counts the
    same, and within it a large kind counts little more than a small one.
    """
    shares = np.zeros(len(inputs))
    for group in filter(np.any, groups):
        each = np.bincount(kind[group])[kind[group]] ** -0.5
        shares[group] = each / each.sum()
    used, mean, scale = shares > 0, inputs.mean(axis=0), gains / (inputs.std(axis=0) + 0.01)
    model = LogisticRegression(C=1500 / PENALTY, max_iter=500)
    model.fit((inputs[used] - mean) * scale, groups[0][used], shares[used])
    weights = model.coef_[0] * scale
    return np.append(weights, model.intercept_[0] - weights @ mean)


def fit(data):
    features, measures = data["features"], second_opinion.measures(data)
    inputs, width = np.hstack([features, measures]), features.shape[1]
    gains = np.where(np.arange(inputs.shape[1]) < width, 1, MEASURES_GAIN)
    sound, photo = data["defect"] == SOUND, data["is_photograph"]
    fitted = []
    for defect, name in enumerate(DEFECTS):
        suspect = measures[:, defect] < CHECKS[name].limits.ceiling
        planted = (data["defect"] == defect) & suspect & (photo | (name in IN_ANY_KIND))
        groups = (planted, sound & suspect, sound & ~suspect)
        fitted.append(regression(inputs, gains, groups, data["kind"]))
    photographs = regression(features, 1, (sound & photo, sound & ~photo), data["kind"])
    on_features, on_measures = np.split(np.transpose(fitted), [width])
    unbiased = np.vstack([on_features, np.zeros(len(DEFECTS))])
    return Weights(np.column_stack([unbiased, photographs]), on_measures)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("--photographs", "--others"):
        parser.add_argument(name, type=Path, nargs="+", required=True, metavar="FOLDER")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    weights = fit(joined(all_kinds(options.photographs, options.others, rng)))
    np.savez(second_opinion.WEIGHTS, **{k: v.astype("f4") for k, v in asdict(weights).items()})


if __name__ == "__main__":
    main()
