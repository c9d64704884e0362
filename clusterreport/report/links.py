"""The links from a run's page to its history. They are set into a finished page, of any release."""

import re
from datetime import date
from typing import NamedTuple

from clusterreport.report.page import fragment

_PLACE = re.compile(r'(?:<p id="history".*?</p>\n)?(?=<nav aria-label="Sections">)', re.DOTALL)


class Links(NamedTuple):
    """`page` is the address of a run's page, with {} for its date."""

    index_page: str
    before: date | None
    after: date | None
    page: str
    stale: bool = False


def with_links(page: str, links: Links) -> str:
    """Return `page` with these links, in place of any that it had."""
    pages = {day: links.page.replace("{}", str(day)) for day in (links.before, links.after) if day}
    line = fragment("run/links.html", links=links, pages=pages).strip() + "\n"
    return _PLACE.sub(lambda _: line, page, count=1)


def linked_dates(index: str) -> list[date]:
    """Return the runs of an index whose pages have links, oldest first."""
    return sorted(map(date.fromisoformat, re.findall(r'<a data-run="([\d-]{10})"', index)))
