from pathlib import Path

import pytest

from changeover.state import layout


@pytest.fixture
def user_file():
    path = Path(layout.config_file())
    path.parent.mkdir(parents=True)
    return path
