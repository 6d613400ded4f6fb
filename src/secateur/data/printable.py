"""Users' text in a form that cannot act on a terminal."""


def plain(text: object) -> str:
    """A name or label on one line, with any control character spelt out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def plain_lines(text: str) -> str:
    """A message with its line breaks kept, and any other control character spelt out."""
    return "\n".join(map(plain, text.split("\n")))
