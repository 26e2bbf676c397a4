"""Writes one small image in each format. Pixel (y, x) of channel c is 10 * x + 5 * y + 60 * c."""

from pathlib import Path

import numpy as np
from PIL import Image

y, x, c = np.indices((6, 7, 3))
image = Image.fromarray((10 * x + 5 * y + 60 * c).astype(np.uint8))
folder = Path(__file__).parent
for extension in ("png", "bmp", "ppm"):
    image.save(folder / f"ramp.{extension}")
image.save(folder / "ramp.jpg", quality=100, subsampling=0)
image.getchannel(0).save(folder / "grey.png")
