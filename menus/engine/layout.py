"""Fitting a screen's lines into its channel's limit, a page at a time."""

from collections.abc import Sequence

from msgspec import Struct

from menus.text import head, septets, shorten

_LEAST_NOTE_SEPTETS = 8


class Content(Struct):
    """Folded text. Only `title` and `options` are sure to be shown, on one page or several."""

    title: str
    options: Sequence[str] = ()
    error: str = ""
    note: str = ""
    # Cut the error line rather than turn one page into two.
    keep_whole: bool = True


class Footer(Struct, frozen=True):
    more: str
    back: str
    home: str


class Page(Struct, frozen=True):
    text: str
    options: range  # Those that are on this page.
    next_start: int = 0


def lay_out(content: Content, footer: Footer, limit: int, start: int, has_back: bool) -> Page:
    if start == 0:
        body = "\n".join([content.title, *content.options])
        spare = limit - septets(body)
        if spare >= 0 and (content.keep_whole or spare >= _cost(content.error)):
            return Page(_only_page(content, footer, spare, has_back), range(len(content.options)))
    return _one_of_several(content, footer, limit, start, has_back or start > 0)


def _cost(line: str) -> int:
    return septets(line) + 1 if line else 0


def _only_page(content: Content, footer: Footer, spare: int, has_back: bool) -> str:
    """Spare room goes to the error line, then Back, then the note, then Home."""
    error = note = back = home = ""
    if content.error:
        error = shorten(content.error, spare - 1)
        spare -= _cost(error)
    if has_back and (cost := _cost(footer.back)) <= spare:
        back = footer.back
        spare -= cost
    if content.note and (room := spare - _cost('""')) >= _LEAST_NOTE_SEPTETS:
        note = f'"{shorten(content.note, room)}"'
        spare -= _cost(note)
    if back and _cost(footer.home) <= spare:
        home = footer.home
    return "\n".join(filter(None, [error, content.title, note, *content.options, back, home]))


def _one_of_several(
    content: Content, footer: Footer, limit: int, start: int, has_back: bool
) -> Page:
    width = limit - _cost(footer.more) - _cost(footer.back)
    title = [part for line in content.title.split("\n") for part in _wrap(line, width)]
    lines = [*title, *(shorten(option, width) for option in content.options)]
    # A list can shrink between two pages.
    start = min(start, len(lines) - 1)
    back = footer.back if has_back else ""
    error = shorten(content.error, width - _cost(lines[start]))
    room = limit + 1 - _cost(error) - _cost(back)
    if sum(map(_cost, lines[start:])) > room:
        room -= _cost(footer.more)
    end = start
    while end < len(lines) and (room := room - _cost(lines[end])) >= 0:
        end += 1
    more = footer.more if end < len(lines) else ""
    return Page(
        "\n".join(filter(None, [error, *lines[start:end], more, back])),
        range(max(start - len(title), 0), max(end - len(title), 0)),
        end if more else 0,
    )


def _wrap(line: str, width: int) -> list[str]:
    parts = []
    while septets(line) > width:
        fits = head(line, width)
        part = fits.rpartition(" ")[0] or fits
        parts.append(part)
        line = line[len(part) :].lstrip()
    return [*parts, line]
