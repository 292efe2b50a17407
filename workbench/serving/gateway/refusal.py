"""Errors, in the words of each of the two APIs."""

from typing import Literal

Kind = Literal[
    "Empty", "Validation", "Tokenizer", "Backend", "Overloaded", "Unhealthy", "Unauthorized"
]

_STATUSES = {
    "Empty": 400,
    "Unauthorized": 401,
    "Validation": 422,
    "Tokenizer": 422,
    "Backend": 424,
    "Overloaded": 429,
    "Unhealthy": 503,
}
_OPENAI_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}


class Refusal(Exception):
    def __init__(self, kind: Kind, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.kind, self.status = kind, status or _STATUSES[kind]

    def for_tei(self) -> tuple[int, object]:
        return self.status, {"error": str(self), "error_type": self.kind}

    def for_openai(self) -> tuple[int, object]:
        status = 400 if self.status in (422, 424) else self.status
        kind = "rate_limit_error" if status == 429 else "invalid_request_error"
        error = {
            "message": str(self),
            "type": "server_error" if status >= 500 else kind,
            "param": None,
            "code": _OPENAI_CODES.get(status),
        }
        return status, {"error": error}


def too_large(message: str) -> Refusal:
    return Refusal("Validation", message, 413)
