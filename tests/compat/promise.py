"""What users of the release can count on: when today's reply counts as the same as the old one."""

import enum
import json
import re
from dataclasses import dataclass

from support.daemon import Reply


class Opening(enum.Enum):
    """The only kinds of refusal that may become an answer. Every other stays as it is."""

    WIDE_NUMBER = "a number of 2^64 or more, or a longer number or URL"
    NOTATION = "a notation that the release could not read, such as 5! or a negative rem"
    COMBINATION = "an option or format where the release did not take it"
    CHEAPER = "a query that the release found too expensive, and a better method may not"
    JOB_CONTROL = "DELETE or OPTIONS on a query"


HEADERS = ("Content-Type", "Cache-Control", "Vary", "Allow", "WWW-Authenticate")

STRING = rb'"(?:[^"\\]|\\.)*"'
FREE_TO_CHANGE = [
    (re.compile(rb'"detail":' + STRING), b'"detail":""'),
    (re.compile(rb',"warning":' + STRING), b""),
    (re.compile(rb"(?m)^(error: \w+: line \d+: '.*?'): .+$"), rb"\1"),
    (re.compile(rb"event: progress\ndata: .*\n\n"), b""),
]


def without_prose(body: bytes) -> bytes:
    """A JSON or text body less the wording of errors, warnings and progress events."""
    for pattern, replacement in FREE_TO_CHANGE:
        body = pattern.sub(replacement, body)
    return body


@dataclass(frozen=True)
class Outcome:
    """The part of a reply that is promised."""

    status: int
    headers: dict[str, str | None]
    body: bytes

    @classmethod
    def of(cls, reply: Reply) -> "Outcome":
        binary = reply.headers["Content-Type"] == "application/octet-stream"
        headers = {name: reply.headers[name] for name in HEADERS}
        if allow := headers["Allow"]:
            headers["Allow"] = re.sub(", (DELETE|OPTIONS)", "", allow)  # Opening.JOB_CONTROL
        return cls(reply.status, headers, reply.body if binary else without_prose(reply.body))


def excerpts(old: bytes, new: bytes) -> str:
    """Both texts, around the first byte at which they part."""
    pairs = enumerate(zip(old, new, strict=False))
    at = next((i for i, (a, b) in pairs if a != b), min(len(old), len(new)))
    around = slice(max(at - 60, 0), at + 100)
    return f"from byte {around.start}, was {old[around]!r}, is {new[around]!r}"


def rows_only_opened(old: bytes, new: bytes) -> bool:
    """Whether two JSON batch replies differ only in bad rows that now have answers."""
    if not all(body.startswith(b'{"results":') for body in (old, new)):
        return False
    before, after = json.loads(old)["results"], json.loads(new)["results"]
    return len(before) == len(after) and all(
        a == b or ("error" in a and "error" not in b) for a, b in zip(before, after, strict=True)
    )


def has_opened(old: Outcome, new: Outcome) -> bool:
    """Whether a refusal has become an answer, or is held back by its cost alone."""
    if old.status >= 400:
        return new.status < 300 or new.status == 422
    return old.headers == new.headers and rows_only_opened(old.body, new.body)


def breach(old: Outcome, new: Outcome, opening: Opening | None = None) -> str | None:
    """How the new outcome breaks the promise, if it does."""
    if old == new or (opening and has_opened(old, new)):
        return None
    if opening is Opening.JOB_CONTROL and new.status == 404:
        return None  # there is no such job
    if new.status >= 400 and old.body.split() == [b"event:", b"error", b"data:", *new.body.split()]:
        return None  # the same refusal, made before the events began
    if old.status != new.status:
        return f"status was {old.status}, is {new.status}; {excerpts(old.body, new.body)}"
    if old.headers != new.headers:
        return f"headers were {old.headers}, are {new.headers}"
    return excerpts(old.body, new.body)
