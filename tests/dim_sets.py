"""A folder with a few mildly dark photographs, which a repair can mend."""

from PIL import ExifTags, Image, ImageEnhance

from sample_sets import photos, save

# By file, the photograph that it was made from.
DIM = {"dim.jpg": 24, "dim.png": 25, "turned.jpg": 26}
TURNED_RIGHT = 6


def undamaged(name):
    """As it is stored: wider than high."""
    return photos()[DIM[name]].crop((0, 0, 128, 96))


def dimmed(image, gain=0.32):
    return ImageEnhance.Brightness(image).enhance(gain)


def write_dim_set(folder):
    """00.jpg to 23.jpg are sound, black.jpg is past mending, and dim.tif cannot be rewritten."""
    for number, photo in enumerate(photos()[:24]):
        save(photo, folder / f"{number:02}.jpg")
    for name in DIM:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = TURNED_RIGHT if name == "turned.jpg" else 1
        dimmed(undamaged(name)).save(folder / name, quality=95, exif=exif)
    save(dimmed(photos()[27], 0.03), folder / "black.jpg")
    dimmed(photos()[28]).save(folder / "dim.tif")
    return folder
