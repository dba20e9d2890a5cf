"""From pictures to a model's input: the size and the normalisation that it was trained with."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.errors import InvalidInputError
from pixsift.picture import Pixels

# Well above the 518 px of the largest common backbones.
MAX_SIDE = 2048


@dataclass(frozen=True)
class Preprocessing:
    """A channel becomes (value * scale - mean) / std. The defaults are ImageNet's."""

    height: int = 224
    width: int = 224
    scale: float = 1 / 255
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    def __post_init__(self) -> None:
        if not (0 < self.height <= MAX_SIDE and 0 < self.width <= MAX_SIDE):
            raise ValueError(f"the input's sides must be from 1 to {MAX_SIDE} pixels")
        if min(self.std) <= 0:
            raise ValueError("std must be above 0")

    def resized(self, pixels: Pixels) -> Pixels:
        """The whole picture at the model's size: a crop would hide what a copy may differ in."""
        height, width = pixels.shape[:2]
        if 2 <= height / self.height <= 4 and 2 <= width / self.width <= 4:
            # Averaging is several times quicker from exactly twice the size.
            pixels = np.asarray(cv2.resize(pixels, (2 * self.width, 2 * self.height)))
        if height > self.height or width > self.width:
            size = (min(width, self.width), min(height, self.height))
            pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
        if height < self.height or width < self.width:
            size = (self.width, self.height)
            pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC))
        return pixels

    def normalised(self, planes: NDArray[np.uint8]) -> NDArray[np.float32]:
        """For images of shape (n, channels, height, width)."""
        gain, offset = self._gain_and_offset[:, : planes.shape[1]]
        values = planes.astype(np.float32, order="C")
        values *= gain
        values -= offset
        return values

    @cached_property
    def _gain_and_offset(self) -> NDArray[np.float32]:
        """As whole planes, which NumPy goes through quicker than it repeats a number."""
        numbers = np.array([np.full(len(self.std), self.scale), self.mean]) / self.std
        return np.tile(numbers.astype(np.float32)[..., None, None], (self.height, self.width))


def read_preprocessing(model: Path) -> Preprocessing:
    """What the configuration beside an ONNX file says, in Transformers' or timm's format."""
    # Hugging Face repositories keep their ONNX files one folder down.
    folders = model.parents[:2] if model.parent.name == "onnx" else model.parents[:1]
    for name, parse in (("preprocessor_config.json", _transformers), ("config.json", _timm)):
        for path in (folder / name for folder in folders):
            if not path.is_file():
                continue
            try:
                return parse(json.loads(path.read_bytes()))
            except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
                raise InvalidInputError(
                    f"{path} is not a usable preprocessing configuration ({error}). "
                    "Correct it, or remove it to use ImageNet's values."
                ) from error
    return Preprocessing()


def _transformers(config: dict[str, Any]) -> Preprocessing:
    usual = Preprocessing()
    cropped = config.get("do_center_crop", True) and config.get("crop_size")
    size = cropped or config.get("size", usual.height)
    if not isinstance(size, dict):
        size = {"shortest_edge": size}
    height, width = (int(size.get(side) or size["shortest_edge"]) for side in ("height", "width"))
    scale = config.get("rescale_factor", usual.scale) if config.get("do_rescale", True) else 1
    mean, std = config.get("image_mean", usual.mean), config.get("image_std", usual.std)
    if not config.get("do_normalize", True):
        mean, std = 0, 1
    return Preprocessing(height, width, float(scale), _per_channel(mean), _per_channel(std))


def _timm(config: dict[str, Any]) -> Preprocessing:
    if "pretrained_cfg" not in config:
        return Preprocessing()
    trained = config["pretrained_cfg"]
    _, height, width = map(int, trained["input_size"])
    mean, std = _per_channel(trained["mean"]), _per_channel(trained["std"])
    return Preprocessing(height, width, mean=mean, std=std)


def _per_channel(values: float | Sequence[float]) -> tuple[float, ...]:
    return tuple(float(value) for value in np.broadcast_to(values, 3))
