"""Compare the deep model's vectors with those of its publisher's implementation.

    pip install torch transformers
    python benchmarks/deep_model.py FOLDER [FOLDER ...] [--each 20]
    python benchmarks/deep_model.py --record tests/analysis/embeddings/dinov2_vectors.npy

`--record` stores the publisher's vectors of the pictures that the tests use.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import data
from transformers import AutoModel

from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.picture import Picture

MODEL = MODELS["deep"]
RECORDED = (data.astronaut, data.chelsea, data.coffee)


@torch.inference_mode()
def published(model: torch.nn.Module, images: list[Image.Image]) -> np.ndarray:
    """Of the whole picture, which the publisher's processor would crop."""
    steps = MODEL.preprocessing
    pixels = np.float32([image.resize((steps.width, steps.height)) for image in images])
    batch = torch.from_numpy(np.float32((pixels * steps.scale - steps.mean) / steps.std))
    return np.asarray(model(batch.permute(0, 3, 1, 2)).pooler_output)


def compare(model: torch.nn.Module, folder: Path, count: int) -> None:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".png"))
    images = [
        Image.open(file).convert("RGB") for file in files[:: len(files) // count or 1][:count]
    ]
    embedder, times = MODEL.embedder(), [time.process_time()]
    theirs = published(model, images)
    times.append(time.process_time())
    ours = embedder.embed([Picture(np.asarray(image), *image.size) for image in images])
    times.append(time.process_time())
    cosines = (ours["embedding"] * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)
    slow, quick = 1000 * np.diff(times) / len(images)
    print(
        f"{folder.name}: cosine {np.median(cosines):.3f}, at least {cosines.min():.3f}. "
        f"CPU for an image: {quick:.0f} ms, and {slow:.0f} ms in PyTorch."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--each", type=int, default=20, help="images from each folder")
    parser.add_argument("--record", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    reference = AutoModel.from_pretrained(MODEL.weights.repository, revision=MODEL.weights.revision)
    if options.record:
        np.save(options.record, published(reference, [Image.fromarray(f()) for f in RECORDED]))
    for each in options.folders:
        compare(reference, each, options.each)
