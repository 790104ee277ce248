"""The manual states every limit."""

import re

from exactprob.base import limits


def test_every_limit_is_stated(root):
    page = (root / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = {
        name: int(value.replace(",", "")) for name, value in re.findall(r"`(MAX_\w+)` \| ([\d,]+)", page)
    }
    assert stated == {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
