"""Markdown as styled lines of a given width. It is imported after the first paint."""

from __future__ import annotations

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from tinny.pie.tui.text import Line, clean, padded, plain, under, width_of, wrap

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_INLINE = {"strong": "bold", "em": "italic", "s": "strike", "link": "class:mdLink underline"}


def rendered(text: str, width: int) -> list[Line]:
    try:
        return _blocks(Node(_PARSER.parse(text)), width)
    except RecursionError:
        return wrap([("", text)], width)


def _blocks(parent: Node, width: int) -> list[Line]:
    lines: list[Line] = []
    tight = any(node.type == "paragraph" and node.hidden for node in parent.children)
    for node in parent.children:
        lines += [[]] * bool(lines and not tight) + _block(node, width)
    return lines


def _block(node: Node, width: int) -> list[Line]:
    match node.type:
        case "heading":
            return wrap(under("class:mdHeading bold" + " underline" * (node.tag == "h1"), _inline(node)), width)
        case "fence" | "code_block":
            from tinny.pie.tui.highlighting import highlighted

            code = highlighted(node.content.removesuffix("\n"), next(iter(node.info.split()), "text"))
            return [[("", "  "), *line] for line in wrap(code, width - 2)]
        case "blockquote":
            inner = _blocks(node, width - 2)
            return [[("class:mdQuoteBorder", "│ "), *under("class:mdQuote italic", line)] for line in inner]
        case "bullet_list" | "ordered_list":
            return _list(node, width)
        case "hr":
            return [[("class:mdHr", "─" * width)]]
        case "table":
            return _table(
                [[_inline(cell) for cell in row.children] for part in node.children for row in part.children], width
            )
    return wrap(_inline(node), width)


def _list(node: Node, width: int) -> list[Line]:
    lines: list[Line] = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        mark = f"{number}. " if node.type == "ordered_list" else "• "
        for index, line in enumerate(_blocks(item, width - len(mark)) or [[]]):
            lines.append([("class:mdListBullet", " " * len(mark) if index else mark), *line])
    return lines


def _table(rows: list[list[Line]], width: int) -> list[Line]:
    widths = [max(2, *map(width_of, column)) for column in zip(*rows, strict=True)]
    room = width - 3 * (len(widths) - 1)
    if room < min(sum(widths), 6 * len(widths)):  # too narrow for columns
        named = [[*under("bold", a), ("", ": "), *b] for row in rows[1:] for a, b in zip(rows[0], row, strict=True)]
        return [line for cell in named or rows[0] for line in wrap(cell, width)]
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    lines: list[Line] = []
    for number, row in enumerate(rows):
        cells = [wrap(cell if number else under("bold", cell), size) for cell, size in zip(row, widths, strict=True)]
        for at in range(max(map(len, cells))):
            parts = [padded(cell[at] if at < len(cell) else [], size) for cell, size in zip(cells, widths, strict=True)]
            lines.append([piece for part in parts for piece in (("class:mdHr", " │ "), *part)][1:])
        if not number:
            lines.append([("class:mdHr", "─┼─".join("─" * size for size in widths))])
    return lines


def _inline(node: Node) -> Line:
    if node.type in ("softbreak", "hardbreak"):
        return [("", "\n")]
    if node.type in ("text", "code_inline"):
        return [("" if node.type == "text" else "class:mdCode", clean(node.content))]  # &#...; can spell a control
    line = under(_INLINE.get(node.type, ""), [piece for child in node.children for piece in _inline(child)])
    target = clean(str(node.attrs.get("href") or node.attrs.get("src") or ""))
    return [*line, ("class:mdLinkUrl", f" ({target})")] if target and target != plain(line) else line
