"""The files that a study is made of."""

import hashlib
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from PIL import Image

from ouenvs.core.registry import full_id
from ouenvs.play.forms import MARKDOWN
from ouenvs.study.table import Table, about

STUDY_FILE = "study.toml"
_LARGEST_TEXT, _LARGEST_IMAGE = 10**6, 10**7
_IMAGES = (".png", ".jpg", ".jpeg", ".gif")


class Folder:
    """Reads a study's file, and the texts and images that it names.

    Attributes:
        contents: What was read of each file.
        images: The file of each image, by its address in the texts.
    """

    def __init__(self, file: Path) -> None:
        self._file, self._root = file, file.parent.resolve()
        self.contents: dict[Path, bytes] = {}
        self.images: dict[str, Path] = {}

    def settings(self) -> dict[str, Any]:
        """The TOML file."""
        text = self._text(self._root / self._file.name)
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"line (\d+)", str(error))
            shown = text.split("\n")[int(line[1]) - 1].strip()[:80] if line else ""
            raise ValueError(f"this is not TOML. {error}: {shown}".removesuffix(": ")) from None

    def markdown(self, table: Table, key: str, *default: str) -> str:
        """The value of a key; or if that ends in .md, the text of that file."""
        text = table.get(key, str, *default)
        with about(table.name(key)):
            if "\n" not in text and text.strip().lower().endswith(".md"):
                text = self._text(self._within(text.strip()))
            for child in (child for token in MARKDOWN.parse(text) for child in token.children or ()):
                if child.type == "image":
                    self._image(str(child.attrs["src"]))
        return text

    def task(self, env_id: str) -> str:
        """An id in full. The file of a task of the user's own is looked for in the folder, is run, and is hashed."""
        source, found, rest = env_id.partition(".py")
        if found and rest[:1] in ("", ":"):
            path = self._within(source + found)
            self.contents[path], env_id = path.read_bytes().replace(b"\r\n", b"\n"), f"{path}{rest}"
        return full_id(env_id)

    def digest(self) -> str:
        """A hash of all that was read. It is the same wherever the folder is, and for any system's line breaks."""
        hashes = b"".join(hashlib.sha256(each).digest() for each in self.contents.values())
        return hashlib.sha256(hashes).hexdigest()[:16]

    def _within(self, name: str) -> Path:
        path = (self._root / name.replace("\\", "/")).resolve()
        if not (path.is_relative_to(self._root) and path.is_file()):
            raise ValueError(f"there is no file {name} in the study's folder")
        return path

    def _text(self, path: Path) -> str:
        _check_size(path, _LARGEST_TEXT)
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise ValueError(f"{path.name} is not UTF-8 text: save it as UTF-8")
        self.contents[path] = text.encode()
        return text

    def _image(self, address: str) -> None:
        if "//" in address or not address.lower().endswith(_IMAGES):
            raise ValueError(f"the image {address:.80} must be a PNG, JPEG or GIF file in the study's folder")
        _check_size(path := self._within(unquote(address)), _LARGEST_IMAGE)
        try:
            with Image.open(path) as image:
                image.verify()
        except OSError, SyntaxError, Image.DecompressionBombError:
            raise ValueError(f"the image {address} cannot be read: save it again") from None
        self.images[address], self.contents[path] = path, path.read_bytes()


def _check_size(path: Path, most: int) -> None:
    if path.stat().st_size > most:
        raise ValueError(f"{path.name} is larger than {most // 10**6} MB: make it smaller")
