"""The error that blames the input."""


class InputError(ValueError):
    """Input that cannot be used. `code` is stable; `detail` names the place and the remedy."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
