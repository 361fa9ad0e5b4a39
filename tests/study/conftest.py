import pytest

import scripted

person = scripted.person


@pytest.fixture
def folder(tmp_path):
    """Makes a study of this TOML, and of these further files."""

    def make(toml, **files):
        (root := tmp_path / "mine").mkdir(exist_ok=True)
        for name, text in {"study_toml": toml, **files}.items():
            data = text if isinstance(text, bytes) else text.encode()
            (root / ".".join(name.rsplit("_", 1))).write_bytes(data)
        return root

    return make
