"""A folder of photographs whose subjects any model tells apart."""

from PIL import Image
from skimage import data

from sample_sets import save

SUBJECTS = {"cat": data.chelsea, "cup": data.coffee, "person": data.astronaut, "sky": data.rocket}
VIEWS = 5


def view_of(subject, number):
    """Each is another crop, and none is a copy of another to the byte."""
    photo = Image.fromarray(SUBJECTS[subject]())
    step = number * photo.width // 40
    crop = photo.crop((step, step // 2, photo.width - step // 2, photo.height - step))
    return crop.rotate(3 * number).resize((224, 192))


def write_subjects(folder):
    """SUBJECT/0.jpg to SUBJECT/4.jpg, and cat/empty.jpg."""
    for subject in SUBJECTS:
        for number in range(VIEWS):
            save(view_of(subject, number), folder / subject / f"{number}.jpg")
    (folder / "cat" / "empty.jpg").touch()
    return folder


def paths_of(subject):
    return {f"{subject}/{number}.jpg" for number in range(VIEWS)}
