"""The built-in families. Importing a family's description registers its ids."""

from ouenvs.ou import family as _ou  # noqa: F401, I001
from ouenvs.buckle import family as _buckle  # noqa: F401
from ouenvs.core.registry import ENTRIES

IDS = tuple(ENTRIES)
"""The built-in ids."""
PLAYED_ID = "OUIdentify-v0"
"""What `ouenvs play` opens if it is given no id."""
