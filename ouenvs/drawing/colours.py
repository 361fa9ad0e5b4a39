"""The colours of every picture."""

from functools import lru_cache

Colour = tuple[int, int, int]
"""Red, green and blue, from 0 to 255."""

WHITE = 255, 255, 255
PAPER = 238, 241, 245  # behind the cards
RULE = 214, 219, 226  # lines and tracks
GREY = 156, 164, 176
SOFT = 92, 101, 115  # lesser text
INK = 27, 33, 43

# Okabe and Ito's colours, which stay apart in every common kind of colour blindness. None carries a meaning alone.
ORANGE = 230, 159, 0
SKY = 86, 180, 233
GREEN = 0, 158, 115
PINK = 204, 121, 167
YELLOW = 240, 228, 66
BLUE = 0, 114, 178
RED = 213, 94, 0
TINTS = (SKY, ORANGE, GREEN, PINK, BLUE, RED)


@lru_cache(1024)
def mix(colour: Colour, share: float, behind: Colour = WHITE) -> Colour:
    """A colour at some opacity."""
    red, green, blue = (round(back + share * (front - back)) for front, back in zip(colour, behind, strict=True))
    return red, green, blue
