"""Nothing outside a family's folder names that family, but its registration."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NAMES = {
    "ou": r"(?<![A-Za-z])(ou(?![a-z])|OU(?![A-Z]{2}))|(?i:slider)",
    "buckle": r"(?i:buckle)",
}
REGISTRATION = ("registration.py", "__init__.pyi")


@pytest.mark.parametrize("package", ["ouenvs", "agents/ouagents"])
@pytest.mark.parametrize("family", NAMES)
def test_a_family_stays_in_its_folder(package, family):
    inside, outside = [], []
    for path in sorted((ROOT / package).rglob("*.py*")):
        if path.suffix in (".py", ".pyi") and not (path.parent == ROOT / package and path.name in REGISTRATION):
            lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
            named = [
                f"{path.relative_to(ROOT)}:{n}: {line.strip()}" for n, line in lines if re.search(NAMES[family], line)
            ]
            (inside if path.is_relative_to(ROOT / package / family) else outside).extend(named)
    assert inside
    assert not outside, "\n".join(outside)
