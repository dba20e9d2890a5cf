import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from copy_edits import (
    BILINEAR,
    NEAREST,
    blurred,
    captioned,
    changed,
    cut,
    exposed,
    file,
    flag,
    framed,
    letter,
    outcome,
    scaled,
    with_copy,
)
from duplicate_cases import ASTRONAUT, CAT, COFFEE, ROCKET, drawn, saved
from pixsift.analysis.duplicates.lineage import Merit
from stores import scan

PLAIN = {
    "enlarged": (lambda image: scaled(image, 1.7), Merit.DETAIL),
    "enlarged in squares": (lambda image: scaled(image, 2, NEAREST), Merit.DETAIL),
    "enlarged past the size that is compared": (lambda image: scaled(image, 5.5), Merit.DETAIL),
    "stretched": (lambda image: image.resize((480, 480), BILINEAR), Merit.DETAIL),
    "letterboxed": (lambda image: ImageOps.pad(image, (400, 400)), Merit.UNFRAMED),
    "in a coloured frame": (lambda image: framed(image, 25, "#00f"), Merit.UNFRAMED),
    "padded and enlarged": (lambda image: ImageOps.pad(image, (640, 640)), Merit.DETAIL),
    "a mirrored thumbnail": (lambda image: ImageOps.mirror(scaled(image, 0.4)), Merit.DETAIL),
    "cropped and enlarged": (lambda image: scaled(cut(image, 40, 10, 20, 30), 1.5), Merit.VIEW),
    "compressed, then saved well": (lambda image: saved(image, 40), Merit.GENERATION),
    "converted": (lambda image: file(saved(image, 92), "PNG"), Merit.GENERATION),
    "delivered as WebP": (lambda image: file(saved(image, 92), "WEBP", 80), Merit.GENERATION),
}
UNCLEAR = {
    "watermarked": (
        lambda image: drawn(image, "text", (60, 99), "SAMPLE", font_size=40),
        Merit.UNMARKED,
    ),
    "gray": (lambda image: image.convert("L"), Merit.COLOUR),
    "brightened": (lambda image: changed(image, 1.8), Merit.TONES),
    "dithered": (lambda image: image.convert("P").convert("RGB"), Merit.CLEAN),
    "captioned": (lambda image: captioned(image, "Figure 1"), Merit.UNFRAMED),
    "mirrored": (ImageOps.mirror, 0),
    "darkened": (lambda image: changed(image, 0.8), 0),
}


@pytest.mark.parametrize("edit", PLAIN)
def test_a_plain_copy_goes_whichever_comes_first(edit):
    made, merit = PLAIN[edit]
    assert outcome(CAT, made(CAT)) == ("second goes", merit)
    assert outcome(made(COFFEE), COFFEE) == ("first goes", -merit)


@pytest.mark.parametrize("edit", UNCLEAR)
def test_a_copy_that_may_be_more_is_held_beside_the_better_picture(edit):
    made, merit = UNCLEAR[edit]
    assert outcome(CAT, made(CAT)) == ("held", merit)
    assert outcome(made(COFFEE), COFFEE) == ("held", -merit)


def test_the_same_pixels_under_other_metadata_are_as_good_as_each_other():
    assert outcome(CAT, file(CAT, comment="a cat")) == ("either goes", 0)


def test_a_soft_picture_stretched_to_a_square_goes_for_its_shape():
    assert outcome(*with_copy(blurred(CAT, 2), Image.Image.resize, (400, 400))) == (
        "second goes",
        Merit.SHAPE,
    )


def deep(image, low_bits=0):
    return file(Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 256 + low_bits), "PNG")


def test_sixteen_bits_stay_against_eight():
    assert outcome(deep(ASTRONAUT), file(ASTRONAUT.convert("L"), "PNG")) == (
        "second goes",
        Merit.DEPTH,
    )


def paged(*pages, format):
    return file(pages[0], format, save_all=True, append_images=pages[1:])


def four_bands(infrared, kind, tmp_path):
    bands = np.dstack([CAT, infrared.resize(CAT.size).convert("L")]).astype(kind)
    tifffile.imwrite(tmp_path / "bands.tif", bands, photometric="rgb", extrasamples=["unspecified"])
    return (tmp_path / "bands.tif").read_bytes()


def with_faint_colour(image):
    """Just as bright as it was."""
    offset = np.zeros(np.shape(image))
    offset[100:140, 100:140] = 10, -5, 0
    return changed(image, 1, offset)


DIFFERENT = {
    "a sharp crop and a small whole": lambda: (scaled(CAT, 0.5), cut(CAT, 40, 10, 20, 30)),
    "a patch of faint colour": lambda: (CAT, with_faint_colour(CAT)),
    "two exposures": lambda: (exposed(CAT, 0), exposed(CAT, 1)),
    "a digit, lossless": lambda: [file(letter(date), "PNG") for date in ("13", "18")],
    "a digit, compressed": lambda: (file(letter("13"), "PNG"), file(letter("18"), quality=60)),
    "a digit, resized": lambda: (letter("13"), scaled(letter("18"), 0.6)),
    "a comma on a large page": lambda: [letter(n, 10, (2400, 1000)) for n in ("1.5", "1,5")],
    "two captions": lambda: (captioned(CAT, "a cat"), scaled(captioned(CAT, "a hat"), 0.8)),
    "flags with two stripes in common": lambda: (flag("white", "blue", "red"), flag("blue", "red")),
    "bits that do not show": lambda: (deep(ASTRONAUT), deep(ASTRONAUT, 1)),
    "masks of classes 1 and 2": lambda: [
        file(CAT.convert("L").point(lambda v, n=n: n * (v > 99)), "PNG") for n in (1, 2)
    ],
}


@pytest.mark.parametrize("case", DIFFERENT)
def test_different_things_both_stay(case):
    assert outcome(*DIFFERENT[case]())[0] in ("held", "apart")


def test_two_dim_pictures_in_one_white_border_are_no_copies():
    dim = (ImageOps.pad(changed(each, 0.1), (256, 256), color="white") for each in (CAT, COFFEE))
    assert outcome(*dim)[0] == "apart"


@pytest.mark.parametrize("format", ["GIF", "TIFF"])
def test_files_that_share_only_their_first_page_are_no_copies(format):
    first, second = (paged(CAT, each.resize(CAT.size), format=format) for each in (COFFEE, ROCKET))
    assert outcome(first, second)[0] == outcome(first, file(CAT, format))[0] == "apart"


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_files_that_share_only_their_first_bands_are_no_copies(kind, tmp_path):
    assert outcome(*(four_bands(each, kind, tmp_path) for each in (COFFEE, ROCKET)))[0] == "apart"


def test_a_scan_keeps_just_the_original_of_many_copies_and_both_of_two_captions(
    workspace, tmp_path
):
    camera = Image.Exif()
    camera[0x010F] = "Maker"
    files = {name: PLAIN[name][0](CAT) for name in ("enlarged", "stretched", "letterboxed")}
    files |= {"original": file(CAT, exif=camera), "bare": CAT, "small": scaled(CAT, 0.6)}
    files |= {f"quality {quality}": file(CAT, quality=quality) for quality in (30, 50)}
    files |= {"cup": COFFEE, "saucer": COFFEE}
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, each in files.items():
        (folder / f"{name}.jpg").write_bytes(each if type(each) is bytes else file(each))
    for name in ("cup", "saucer"):
        (folder / f"{name}.txt").write_text(f"A photograph of a red {name}.")
    snapshot = workspace.snapshot(scan(workspace, folder, embeddings=False).dataset_id)
    staying = np.compress(snapshot.verdict.stays, snapshot.results.paths)
    assert staying.tolist() == ["cup.jpg", "original.jpg", "saucer.jpg"]
