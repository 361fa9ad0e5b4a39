"""The sliders themselves."""

from contextlib import AbstractContextManager, nullcontext

from pygame import FRect

from ouenvs.drawing.canvas import Canvas, columns
from ouenvs.drawing.colours import GREY, INK, PAPER, RULE, SOFT, WHITE, mix
from ouenvs.ou.picture.diagram import variable_names
from ouenvs.ou.picture.graph import variable_colour
from ouenvs.ou.picture.scene import SliderScene, spell_value, value_digits
from ouenvs.ou.tasks.band import BAND_HALF_WIDTH, Y
from ouenvs.ou.tasks.sliders import POSITIONS

BAND_COLOUR = mix(variable_colour(Y), 0.25)
_ROOMY = 33  # the width of a knob that has room for its value


def draw_knobs(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    """A card with all the sliders. Three stand in a triangle, as in the paper."""
    values, held = scene.latest("values").tolist(), scene.latest("held").tolist()
    for index, hand in scene.hands.items():
        held[index] = True
        values[index] = hand if scene.settings.hand_speed is None else values[index]
    band = float(scene.latest("band")) if scene.has_band else None
    is_inside = band is not None and abs(values[Y] - band) <= BAND_HALF_WIDTH * scene.settings.bound

    def still() -> list[tuple[FRect, float]]:
        places = enumerate(_places(canvas.panel(box), len(values)))
        return [_track(canvas, place, scene, index, held[index], is_inside) for index, place in places]

    state = box, scene.focus, held, band, is_inside, bool(scene.holds_left)
    for index, (track, width) in enumerate(canvas.steady("tracks", state, still)):
        _knob(canvas, track, width, scene, index, values[index], held[index])


def _places(box: FRect, n: int) -> list[FRect]:
    places = columns(box, n, 0)
    if n != 3:
        return places
    left, top, right = (FRect(place.topleft, (place.w, 0.76 * box.h)) for place in places)
    return [top, left.move(0, 0.24 * box.h), right.move(0, 0.24 * box.h)]


def _track(
    canvas: Canvas, place: FRect, scene: SliderScene, index: int, held: bool, is_inside: bool
) -> tuple[FRect, float]:
    """All of a slider but its knob. Returns the track, and the knob's width."""
    width, x = min(place.w - 3, 60), place.centerx
    track = FRect(x - min(4, width / 4), place.y + 40, min(8, width / 2), place.h - 70)
    if ("slider", index) in scene.focus:
        canvas.box(FRect(x - width / 2 - 1, place.y, width + 2, place.h), PAPER, 8)
        canvas.box(FRect(x - 9, place.y + 22, 18, 2), INK)
    if scene.has_band and index == Y:
        top = _height(track, float(scene.latest("band")) / scene.settings.bound + BAND_HALF_WIDTH)
        band = FRect(x - width * 0.7, top, width * 1.4, BAND_HALF_WIDTH * track.h)
        canvas.box(band, BAND_COLOUR, 4)
        if is_inside:
            canvas.box(band, variable_colour(Y), 4, edge=3)
        canvas.text("goal" * (place.w > 140), (band.right + 5, band.centery), 12, SOFT, "midleft")
    canvas.box(track, RULE, 4)
    for level in POSITIONS if _has_stops(scene) and scene.can_hold[index] else (-1, 0, 1):
        canvas.line((x - width / 5, _height(track, level)), (x + width / 5, _height(track, level)), GREY)
    if scene.can_hold[index]:
        canvas.offer(("slider", index), FRect(x - width / 2, track.y - 16, width, track.h + 32), track)
    elif not held:
        canvas.box(FRect(x - 4, place.bottom - 15, 8, 12), SOFT, 4, edge=2)  # a padlock
        canvas.box(FRect(x - 6, place.bottom - 9, 12, 9), SOFT, 2)
    name, is_roomy = variable_names(scene.settings.n)[index], width > _ROOMY
    canvas.text(name * (place.w > 14), (x, place.y + 12), 18 if is_roomy else 11, bold=True, room=place.w)
    canvas.text("held" * (held and is_roomy), (x, place.bottom - 8), 12, bold=True, room=place.w)
    return track, width


def _knob(canvas: Canvas, track: FRect, width: float, scene: SliderScene, index: int, value: float, held: bool) -> None:
    bound, colour, x = scene.settings.bound, variable_colour(index), track.centerx
    can_hold, is_slow = ("slider", index) in canvas.parts, scene.settings.hand_speed is not None

    def handle(level: float, follows: bool) -> AbstractContextManager[None]:
        if not (follows and can_hold and index in scene.within_reach):
            return nullcontext()
        values, stops = (-bound, bound, value_digits(bound)), len(POSITIONS) * _has_stops(scene)
        return canvas.handle(("slider", index), (level / bound + 1) / 2, values, stops)

    if is_slow:  # a mark of where the hand is heading, which at rest lies behind the knob
        with handle(heading := scene.hands.get(index, value), follows=True):
            canvas.disc((x, _height(track, heading / bound)), min(8, width / 2), WHITE, INK)
    knob = FRect(x - width / 2, _height(track, value / bound) - 13, width, 26)
    with handle(value, follows=not is_slow):
        canvas.line(track.center, knob.center, colour, track.w)
        canvas.box(knob, INK if held else mix(colour, 0.6) if can_hold else WHITE, 7)
        label = spell_value(value, bound) * (width > _ROOMY)
        canvas.text(label, knob.center, 16 if width > 50 else 12, WHITE if held else INK, bold=True)
    if not (held or can_hold):
        canvas.box(knob, GREY, 7, edge=2)


def _height(track: FRect, level: float) -> float:
    """Where a level from −1 to 1 is."""
    return track.centery - level * track.h / 2


def _has_stops(scene: SliderScene) -> bool:
    return scene.settings.actions == "discrete" and not scene.steers
