"""What a family gives to `ouenvs infer` and `replicate`."""

from typing import Any, ClassVar

from ouenvs import loading
from ouenvs.core.family import FAMILIES
from ouenvs.terminal.output import Output


class Reports:
    """A family's analyses. As it stands, it is that of a family which has none.

    The keyword-only arguments that a subclass adds to `infer` and `replicate` become options of those commands, so
    annotate them as Typer's. `ouenvs --help` loads every subclass: import what is slow inside the methods.

    Attributes:
        reads: The kind of table that `infer` takes, "series" or "trials", if any.
        has_paper: Whether there is something to `replicate`.

    Args:
        family: The family's name.
    """

    reads: ClassVar[str] = ""
    has_paper: ClassVar[bool] = False

    def __init__(self, family: str) -> None:
        self.family = family

    def infer(self, data: Any, observer: str, top: int, output: Output) -> None:
        """Report the links in a user's table, of the kind that it `reads`, and at most `top` of the best graphs."""
        raise NotImplementedError

    def replicate(self, output: Output) -> None:
        """Report the paper's results beside ours."""
        raise ValueError(f"the {self.family} family has no paper to replicate")


def reports_of(family: str) -> Reports:
    """The analyses of a family. One that is not imported has none."""
    named = FAMILIES[family].reports if family in FAMILIES else None
    return loading.load(named or Reports)(family)
