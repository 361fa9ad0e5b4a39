"""A form as HTML. All text in it is escaped, or comes from Markdown that may hold no HTML."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from html import escape
from pathlib import Path

from ouenvs.drawing.scene import spell
from ouenvs.play.forms import LONGEST_ANSWER, MARKDOWN, MOST_POINTS, Form, Question

_FIELD = "answer-"  # a field called "hidden", say, would stand in for the form's own member of that name


def form_html(form: Form) -> str:
    """What goes inside the page's `<form>`."""
    images = tuple(form.images.items())
    parts = [_prose(form.text, images), *(_question(each, images) for each in form.questions)]
    if form.code:
        parts.append(f'<p class="code"><code dir="ltr">{escape(form.code)}</code></p>')
    label = escape(form.words.say(form.button))
    if form.link:
        parts.append(f'<p class="onward"><a class="button" href="{escape(form.link)}">{label}</a></p>')
    elif label and not form.is_last:
        parts.append(f'<p class="onward"><button>{label}</button></p>')
    return "".join(parts)


@cache
def image_address(file: Path) -> str:
    """Named for its content, so that nobody can guess the picture on a later page."""
    return f"images/{hashlib.sha256(file.read_bytes()).hexdigest()[:32]}{file.suffix.lower()}"


@lru_cache(256)
def _prose(text: str, images: tuple[tuple[str, Path], ...]) -> str:
    tokens, files = MARKDOWN.parse(text), dict(images)
    for token in tokens:
        for child in token.children or ():
            if child.type == "image":
                child.attrs["src"] = image_address(files[str(child.attrs["src"])])
            elif child.type == "link_open":  # to leave the page would be to leave the study
                child.attrs.update(target="_blank", rel="noreferrer")
    return MARKDOWN.renderer.render(tokens, MARKDOWN.options, {})


def _question(question: Question, images: tuple[tuple[str, Path], ...]) -> str:
    name = escape(question.name)
    return (
        f'<fieldset><legend id="about-{name}">{_prose(question.text, images)}</legend>'
        f'<p class="problem" role="alert" data-for="{name}"></p>{"".join(_controls(question))}</fieldset>'
    )


def _controls(question: Question) -> Iterator[str]:
    own = {"name": _FIELD + question.name, "aria-labelledby": f"about-{question.name}"}
    if question.scale and len(question.choices) > MOST_POINTS:
        span = {"max": len(question.choices) - 1, "data-least": question.scale[0]}
        track = _tag("input", own | span | {"type": "range", "class": "unset"})
        yield f'<div class="track"><output></output>{track}</div>'
    elif question.choices:
        yield f'<div class="{"scale" if question.scale else "options"}">'
        for place, choice in enumerate(question.choices):
            radio = _tag("input", {"type": "radio", "name": _FIELD + question.name, "value": place})
            yield f"<label>{radio}<bdi>{escape(choice if isinstance(choice, str) else spell(choice))}</bdi></label>"
        yield "</div>"
    elif question.number:
        yield _tag("input", own | {"type": "text", "inputmode": "text" if question.number[0] < 0 else "decimal"})
    else:
        yield _tag("textarea", own | {"rows": 3, "dir": "auto", "maxlength": LONGEST_ANSWER}) + "</textarea>"
    if question.scale:
        yield f'<div class="ends">{"".join(f"<span>{escape(end)}</span>" for end in question.ends)}</div>'


def _tag(name: str, attributes: Mapping[str, object]) -> str:
    return f"<{name}" + "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items()) + ">"
