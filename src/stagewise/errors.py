"""The error whose message is written for the user, and phrases for such messages."""

import difflib
import re
from collections.abc import Iterable


class StagewiseError(ValueError):
    """A problem that the user can fix. It is shown without a traceback, and the server answers it with 400."""


def did_you_mean(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """A sentence that suggests the nearest of `known`, or nothing.

    >>> did_you_mean("targte", ["age", "Target"])
    " Did you mean 'Target'?"
    """
    by_folded = {each.casefold(): each for each in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=likeness)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def listing(names: Iterable[str], most: int = 8) -> str:
    """
    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def without_passwords(text: str) -> str:
    """For any URL in it, also one that has lost a slash by being taken for a path. One that shows *** stays as it is.

    >>> without_passwords("There is no recipe 'postgresql://analyst:tiger@localhost/shop'.")
    "There is no recipe 'postgresql://localhost/shop'."
    """
    return re.sub(r"(?<=://)[^/\s]*(?<!:\*\*\*)@|(?<=:/)[^/\s]*:[^/\s]*@", "", text)
