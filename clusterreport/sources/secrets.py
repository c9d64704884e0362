"""Keeps the secrets in URLs out of reports, logs and errors."""

import re

# A password may hold unescaped "@" and "/", so it runs to the last "@" of the URL.
# The exception is a port, where that "@" is in the query.
_PASSWORD = re.compile(r"(://[^\s:/@]*(?:@[^\s:/@]*)?):(?!\d+/[^\s@?]*\?)\S*@")
# Libraries also quote a URL's path alone, with its query, and sometimes percent-encoded.
_QUERY = re.compile(r"""(?<=\S)(\?|%3F)[\w.%-]+(=|%3D)[^\s'"]*""", re.IGNORECASE)


def redact(text: str) -> str:
    """Return `text` without the password and the query string of any URL in it."""
    return _QUERY.sub("", _PASSWORD.sub(r"\1:***@", text))
