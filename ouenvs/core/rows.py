"""What a task's kernel and an observer's pass between them."""

from ouenvs._simd.state import Field, Lanes

# What one call of a task or an observer does:
STEP = 0  # begin new episodes in the lanes that had ended, and step the others
RESET = 1  # begin new episodes in the chosen lanes, and show all lanes
RESTART = 2  # begin new episodes in the lanes that have ended, and touch only their tiles

# The rows of a call's (3, lanes) `scores` and (2, lanes) `ends`.
REWARD, GAIN, ENTROPY = range(3)
TERMINATED, TRUNCATED = range(2)


class SharedRows:
    """The rows that a task writes and its observers read.

    Attributes:
        numbers: A compiled task's evidence, as numbers.
        flags: Its evidence, as flags.
        truth: Its hidden structure. An observer reads it only to pay the "truth" gain.
        began: Whether the last call began an episode in this lane.
        stepped: Whether it stepped this lane.
        ended: Whether the lane's episode is over. An observer that is sure sets it too.
        due: The reward that the task owes if the episode ends here.
    """

    def __init__(self, lanes: int, numbers: int = 0, flags: int = 0, truth: int = 0) -> None:
        self.numbers, self.flags, self.truth = Lanes(lanes, numbers), Lanes(lanes, flags, bool), Lanes(lanes, truth)
        self.began, self.stepped, self.ended = (Lanes(lanes, 1, bool) for _ in range(3))
        self.due = Lanes(lanes)

    def blank(self, lanes: int) -> SharedRows:
        """Rows of the same kind, for an observer that is fed by hand."""
        return SharedRows(lanes, self.numbers.rows, self.flags.rows, self.truth.rows)

    def fields(self) -> dict[str, Field]:
        """The attributes, for a kernel."""
        return dict(vars(self))
