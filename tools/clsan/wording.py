"""Turning values, some of them from the checked program, into text for people."""


def printable(text: str) -> str:
    """Spells out control characters, so that no name can move the cursor, start a line or break a document."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"
