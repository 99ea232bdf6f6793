"""Refusals leave the library with the code and the message that a service would give."""

from collections.abc import Iterator
from contextlib import contextmanager

from cospace_client import CospaceError
from cospace_core import errors


class InputError(CospaceError, ValueError):
    """The data or the options cannot be used."""


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except errors.InputError as error:
        raise InputError(error.code, error.detail) from None
    except CospaceError as error:
        if type(error) is not CospaceError:
            raise
        raise InputError(error.code, error.detail) from None
