from pathlib import Path

import pytest

from changeover.storage import layout


@pytest.fixture
def user_file():
    path = Path(layout.config_file())
    path.parent.mkdir(parents=True)
    return path
