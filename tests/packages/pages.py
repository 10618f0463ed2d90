"""The fenced blocks of the pages that a new user follows, and which of them tests have taken."""
import pathlib
import re

PROJECT = pathlib.Path(__file__).resolve().parents[2]


class Page:
    def __init__(self, name):
        self.name = name
        text = (PROJECT / name).read_text()
        self.blocks = [block for _, block in re.findall(r"^ *(```|~~~)[^\n]*\n(.*?)^ *\1", text,
                                                        re.MULTILINE | re.DOTALL)]
        self.taken = set()

    def block(self, words):
        """The one block that has these words."""
        found = [block for block in self.blocks if words in block]
        assert len(found) == 1, f"{len(found)} blocks of {self.name} have {words!r}"
        self.taken.add(found[0])
        return found[0]

    def untaken(self):
        return [block for block in self.blocks if block not in self.taken]


readme = Page("README.md")
deployment = Page("docs/deployment.md")
