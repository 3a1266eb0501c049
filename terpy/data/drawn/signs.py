"""The faces of five street signs, each painted with a given boldness on a clear ground."""

from collections.abc import Callable
from functools import partial

from PIL import Image, ImageDraw

SIDE = 200
CENTRE = (100, 100)
RED, BLUE = (190, 30, 35), (25, 80, 190)

STOP_LETTERS = [
    [(52, 78), (42, 70), (30, 76), (30, 92), (52, 106), (52, 124), (40, 130), (28, 122)],
    [(62, 72), (92, 72)],
    [(77, 72), (77, 132)],
    [(116, 70), (104, 78), (104, 122), (116, 130), (128, 122), (128, 78), (116, 70)],
    [(146, 132), (146, 72), (164, 72), (172, 80), (172, 96), (164, 104), (146, 104)],
]
STRAIGHT = [(100, 172), (100, 70)], [(100, 22), (64, 80), (136, 80)]
BENT = (
    [(68, 164), (68, 108), (76, 88), (96, 78), (124, 78)],
    [(168, 78), (118, 44), (118, 112)],
)


def _stop(boldness: float) -> Image.Image:
    face = Image.new("RGBA", (SIDE, SIDE))
    pen = ImageDraw.Draw(face)
    pen.regular_polygon((*CENTRE, 106), 8, fill="white")
    pen.regular_polygon((*CENTRE, 106 - 7 * boldness), 8, fill=RED)
    for stroke in STOP_LETTERS:
        pen.line(stroke, "white", round(9 * boldness), "curve")
    return face


def _arrow(boldness: float, bent: bool, flip: Image.Transpose | None = None) -> Image.Image:
    face = Image.new("RGBA", (SIDE, SIDE))
    pen = ImageDraw.Draw(face)
    pen.ellipse((2, 2, SIDE - 2, SIDE - 2), BLUE, "white", round(4 * boldness))
    shaft, head = BENT if bent else STRAIGHT
    pen.line(shaft, "white", round(22 * boldness), "curve")
    pen.polygon(head, "white")
    return face if flip is None else face.transpose(flip)


SIGNS: dict[str, Callable[[float], Image.Image]] = {
    "stop": _stop,
    "right": partial(_arrow, bent=True),
    "up": partial(_arrow, bent=False),
    "left": partial(_arrow, bent=True, flip=Image.Transpose.FLIP_LEFT_RIGHT),
    "down": partial(_arrow, bent=False, flip=Image.Transpose.FLIP_TOP_BOTTOM),
}
