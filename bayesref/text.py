"""Keeping other people's text inert wherever we show it."""


def printable(text: str) -> str:
    """`text` with control characters escaped, so that it is safe in a terminal and valid in XML."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """The same, with its line breaks kept."""
    return "\n".join(map(printable, text.split("\n")))
