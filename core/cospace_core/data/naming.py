"""Names for views, made from a file's or a group's."""

import re
from collections.abc import Iterable
from unicodedata import combining, normalize


def view_name(text: str, number: int, taken: Iterable[str] = ()) -> str:
    """A valid name that is like `text` and not taken, for the view with this number.

    >>> view_name("día 3'", 1), view_name("肝", 2), view_name("a", 3, ["A"])
    ('dia_3', 'view2', 'a-3')
    """
    plain = "".join(it for it in normalize("NFKD", text) if not combining(it))
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_-")[:48] or f"view{number}"
    # Names become file names, and some file systems ignore case.
    others = {other.lower() for other in taken}
    while name.lower() in others:
        name = f"{name}-{number}"
    return name
