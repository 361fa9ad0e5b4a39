"""What a family gives to `ouenvs infer`, `fit` and `replicate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from ouenvs import loading
from ouenvs.core.family import FAMILIES
from ouenvs.terminal.output import Output

if TYPE_CHECKING:
    from ouenvs.fitting.sample import Sample
    from ouenvs.recording.episode import Recording


class Reports:
    """A family's analyses. As it stands, it is that of a family which has none.

    The keyword-only arguments that a subclass adds to `infer` and `replicate` become options of those commands, so
    annotate them as Typer's. `ouenvs --help` loads every subclass: import what is slow inside the methods.

    Attributes:
        title: What its episodes are called in the tables of `fit`.
        judged_in: The id to play, to get judgments that `fit` takes.
        reads: The kind of table that `infer` takes, "series" or "trials", if any.
        has_paper: Whether there is something to `replicate`.

    Args:
        family: The family's name.
    """

    title: ClassVar[str] = ""
    judged_in: ClassVar[str] = ""
    reads: ClassVar[str] = ""
    has_paper: ClassVar[bool] = False

    def __init__(self, family: str) -> None:
        self.family = family

    def sample(self, recordings: "Sequence[Recording]", practice: bool) -> "Sample":
        """The family's episodes that `fit` rests on, and why the others are left out."""
        from ouenvs.fitting.sample import judged_sample

        return judged_sample(recordings, self.family, lambda _: "of a family with no models of people", practice=True)

    def fit(self, recordings: "Sequence[Recording]", practice: bool) -> dict[str, Any]:
        """Compare the models on a `sample` that is not empty. The result is JSON, and lists its `participants`."""
        raise NotImplementedError

    def print_fit(self, fit: dict[str, Any]) -> None:
        """Print the result of `fit` as tables."""
        raise NotImplementedError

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
