"""What the client raises."""


class CospaceError(Exception):
    """`code` is stable; `detail` names the cause and the remedy."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class ServiceError(CospaceError):
    """The service refused a request, with this HTTP status."""

    def __init__(self, code: str, detail: str, status: int = 0) -> None:
        super().__init__(code, detail)
        self.status = status


class JobError(CospaceError):
    """A job failed or was canceled."""


class UnreachableError(CospaceError):
    """The service did not answer."""
