"""Scenes as a GIF or an MP4."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from PIL import Image

from ouenvs import checks
from ouenvs.drawing import canvas
from ouenvs.drawing.frame import picture
from ouenvs.drawing.scene import Array, Scene

Shot = tuple[Scene, float]
"""A scene, and for how many seconds it stays."""
_FPS = 10


def check_film(path: Path, width: int, overwrite: bool, frames: int = 0) -> None:
    """Refuse, before any work, a film that could not be saved."""
    if checks.choice("kind of film", path.suffix.lower(), (".gif", ".mp4")) == ".mp4":
        checks.extra("imageio_ffmpeg", "video")
    checks.integer("width", width, 160, 7680)
    if path.suffix.lower() == ".gif":  # Pillow holds every frame until the last
        checks.fits_in_memory(f"a GIF of {frames:,} frames", frames * width**2, "choose one episode, or save an MP4")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} already exists: choose another name, or ask to overwrite it")


def save_shots(shots: Iterable[Shot], path: str | Path, width: int = canvas.WIDTH, overwrite: bool = False) -> None:
    """Save any scenes. The file appears only once it is whole."""
    path = Path(path)
    check_film(path, width, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = ((picture(scene, width // 2 * 2), round(seconds * _FPS)) for scene, seconds in shots)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch).absolute() / f"film{path.suffix.lower()}"
        (_write_gif if draft.suffix == ".gif" else _write_mp4)(frames, draft)
        draft.replace(path)


def _write_gif(frames: Iterator[tuple[Array, int]], path: Path) -> None:
    # One palette for all frames, so that nothing flickers and only what changes is stored.
    colours = (*canvas.TINTS, canvas.YELLOW)
    shades = [
        canvas.mix(colour, share / 20) for colour in colours for share in range(3, 21)
    ]  # Pillow mistakes paler ones for white
    shades += [canvas.mix(canvas.INK, share / 32) for share in range(33)]
    shades += [canvas.mix(canvas.INK, share / 8, canvas.mix(each, 0.6)) for each in colours for share in range(1, 8)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(list(chain(*shades, canvas.PAPER, canvas.RULE, canvas.GREY, canvas.SOFT)))

    def images() -> Iterator[Image.Image]:
        for pixels, tenths in frames:
            image = Image.fromarray(pixels).quantize(palette=palette, dither=Image.Dither.NONE)
            image.info["duration"] = 100 * tenths
            yield image

    rest = images()
    next(rest).save(path, save_all=True, append_images=rest, loop=0, optimize=True)


def _write_mp4(frames: Iterator[tuple[Array, int]], path: Path) -> None:
    first = next(frames)
    writer = checks.extra("imageio_ffmpeg", "video").write_frames(
        str(path), first[0].shape[1::-1], fps=_FPS, quality=7, macro_block_size=2
    )
    try:
        writer.send(None)
        for pixels, tenths in chain([first], frames):
            for _ in range(tenths):
                writer.send(pixels)
    finally:
        writer.close()
