"""Runs last. A block that is added to one of these pages needs a test that takes it."""
import pytest

from pages import deployment, readme


@pytest.mark.parametrize("page", [readme, deployment], ids=lambda page: page.name)
def test_every_block_has_been_run(page):
    assert page.untaken() == []
