"""Scenes as a GIF or an MP4."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

from PIL import Image

from ouenvs import checks, storage
from ouenvs.drawing.canvas import HEIGHT, WIDTH
from ouenvs.drawing.colours import GREY, INK, PAPER, RULE, SOFT, TINTS, YELLOW, mix
from ouenvs.drawing.frame import picture
from ouenvs.drawing.scene import Array, Scene

Shot = tuple[Scene, float]
"""A scene, and for how many seconds it stays."""
_FPS = 10
_MP4_COMMENT = "Drawn by ouenvs"


def check_film(path: Path, width: int, overwrite: bool, frames: int = 0) -> None:
    """Refuse, before any work, a film that could not be saved.

    Args:
        path: A .gif or an .mp4.
        width: In pixels.
        overwrite: Whether a film of ours may be replaced.
        frames: How many there will be, if that is known.
    """
    if checks.choice("kind of film", path.suffix.lower(), (".gif", ".mp4")) == ".mp4":
        checks.extra("imageio_ffmpeg", "video")
    checks.integer("width", width, 160, 7680)
    if path.suffix.lower() == ".gif":  # Pillow holds every frame until the last
        checks.fits_in_memory(f"a GIF of {frames:,} frames", frames * width**2, "choose one episode, or save an MP4")
    if path.exists() and not _is_ours(path):
        raise FileExistsError(f"{path} exists and is not known as an ouenvs film: move it, or choose another name")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} already exists: choose another name, or pass --overwrite (overwrite=True)")


def save_shots(shots: Iterable[Shot], path: str | Path, width: int = WIDTH, overwrite: bool = False) -> None:
    """Save any scenes. The file appears only once it is whole."""
    path = Path(path)
    check_film(path, width, overwrite)
    frames = ((picture(scene, width // 2 * 2), round(seconds * _FPS)) for scene, seconds in shots)
    with storage.staged(path) as draft:
        if not (_write_gif if path.suffix.lower() == ".gif" else _write_mp4)(frames, draft):
            raise OSError(f"{path} came out incomplete and was not saved: see whether the disk is full")


def _is_ours(path: Path) -> bool:
    """An MP4 of ours ends with our comment. A GIF of ours has the page's shape and, exactly, its colour."""
    with suppress(OSError), path.open("rb") as file:
        if path.suffix.lower() == ".mp4":
            file.seek(max(path.stat().st_size - 1024, 0))
            return _MP4_COMMENT.encode() in file.read()
        image = Image.open(file, formats=["GIF"])
        is_page = abs(image.height - image.width * HEIGHT / WIDTH) <= 1
        return is_page and image.convert("RGB").getpixel((0, 0)) == PAPER
    return False


def _write_gif(frames: Iterator[tuple[Array, int]], path: Path) -> bool:
    """Returns whether the file is whole."""
    palette = _palette()

    def images() -> Iterator[Image.Image]:
        for pixels, tenths in frames:
            image = Image.fromarray(pixels).quantize(palette=palette, dither=Image.Dither.NONE)
            image.info["duration"] = 100 * tenths
            yield image

    rest = images()
    next(rest).save(path, save_all=True, append_images=rest, loop=0, optimize=True)
    return path.read_bytes().endswith(b"\0;")  # the last frame's end, and the trailer


def _palette() -> Image.Image:
    """One for all frames, so that nothing flickers and only what changes is stored."""
    tints = (*TINTS, YELLOW)
    shades = [mix(tint, share / 20) for tint in tints for share in range(3, 21)]  # Pillow takes paler ones for white
    shades += [mix(INK, share / 32) for share in range(33)]
    shades += [mix(INK, share / 8, mix(tint, 0.6)) for tint in tints for share in range(1, 8)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(list(chain(*shades, PAPER, RULE, GREY, SOFT)))
    return palette


def _write_mp4(frames: Iterator[tuple[Array, int]], path: Path) -> bool:
    """Returns whether every frame can be read back, since the writer does not report ffmpeg's failure."""
    ffmpeg, first, count = checks.extra("imageio_ffmpeg", "video"), next(frames), 0
    options = {"fps": _FPS, "quality": 7, "macro_block_size": 2, "ffmpeg_log_level": "quiet"}
    comment = ["-metadata", f"comment={_MP4_COMMENT}"]
    with closing(ffmpeg.write_frames(str(path), first[0].shape[1::-1], output_params=comment, **options)) as writer:
        writer.send(None)
        for pixels, tenths in chain([first], frames):
            for _ in range(tenths):
                try:
                    writer.send(pixels)
                except OSError:  # ffmpeg has ended
                    return False
            count += tenths
    try:
        return ffmpeg.count_frames_and_secs(str(path))[0] == count and _is_ours(path)
    except RuntimeError:
        return False
