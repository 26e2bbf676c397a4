"""Real photographs and English text, as model inputs."""

from importlib.resources import files

import numpy
import torch
from PIL import Image
from torch import Tensor

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
PHOTOGRAPHS = (
    *("chelsea.png", "coffee.png", "rocket.jpg", "astronaut.png"),
    *("motorcycle_left.png", "hubble_deep_field.jpg", "retina.jpg", "ihc.png"),
)

# The opening of Jane Austen's "Pride and Prejudice" (1813).
PROSE = (
    "It is a truth universally acknowledged, that a single man in possession of a good fortune, "
    "must be in want of a wife. However little known the feelings or views of such a man may be "
    "on his first entering a neighbourhood, this truth is so well fixed in the minds of the "
    "surrounding families, that he is considered as the rightful property of some one or other "
    'of their daughters. "My dear Mr. Bennet," said his lady to him one day, "have you heard '
    'that Netherfield Park is let at last?" Mr. Bennet replied that he had not. "But it is," '
    'returned she; "for Mrs. Long has just been here, and she told me all about it." '
    "Mr. Bennet made no answer. "
)


def photograph_path(name: str) -> str:
    """One of those that scikit-image ships, such as chelsea.png (a cat) or coffee.png."""
    return str(files("skimage") / "data" / name)


def photograph(name: str) -> Tensor:
    """The photograph's central square as 1 x 3 x 224 x 224, from 0 to 1."""
    image = Image.open(photograph_path(name)).convert("RGB")
    side = min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    square = image.resize((224, 224), box=(left, top, left + side, top + side))
    return torch.from_numpy(numpy.array(square)).permute(2, 0, 1).contiguous()[None] / 255
