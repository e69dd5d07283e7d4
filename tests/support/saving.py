"""The ways in which editors and systems save the same text."""

import codecs

ENCODINGS = {
    "utf-8": (b"", "utf-8"),
    "utf-8-bom": (codecs.BOM_UTF8, "utf-8"),
    "utf-16-le": (codecs.BOM_UTF16_LE, "utf-16-le"),
    "utf-16-be": (codecs.BOM_UTF16_BE, "utf-16-be"),
    "windows-1252": (b"", "cp1252"),
}
LINE_ENDS = {"lf": "\n", "crlf": "\r\n", "cr": "\r"}


def saved(text, encoding, line_end):
    mark, codec = ENCODINGS[encoding]
    return mark + text.replace("\n", LINE_ENDS[line_end]).encode(codec)
