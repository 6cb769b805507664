"""Draw CPU time as an SVG of bars, each split by stage."""

from __future__ import annotations

from html import escape

_COLOURS = {
    "ptxas": "#76b900",
    "ptxc's own code": "#e69f00",
    "LLVM: parse, link libraries, optimise": "#56b4e9",
    "LLVM: generate code": "#0072b2",
    "ld.lld": "#444444",
}
_LEFT, _WIDTH, _ROW = 120, 560, 34


def groups(stages: dict[str, float], total: float) -> dict[str, float]:
    front = stages["llvm-parse"] + stages["device-libraries"] + stages["optimize"]
    tools = (front, stages["codegen"], stages["link"])
    return dict(zip(list(_COLOURS)[1:], (total - sum(tools), *tools), strict=True))


def svg(title: str, bars: dict[str, dict[str, float]]) -> str:
    scale = _WIDTH / max(sum(parts.values()) for parts in bars.values())
    shapes = [_text(10, 22, title)]
    for row, (name, parts) in enumerate(bars.items()):
        x, y = float(_LEFT), 40 + row * _ROW
        shapes.append(_text(10, y + 17, name))
        for part, seconds in parts.items():
            shapes.append(_box(x, y, seconds * scale, 24, _COLOURS[part]))
            x += seconds * scale
        shapes.append(_text(x + 6, y + 17, f"{sum(parts.values()):.1f} s"))
    x, y = 10.0, 50 + len(bars) * _ROW
    for part, colour in _COLOURS.items():
        shapes += (_box(x, y, 12, 12, colour), _text(x + 17, y + 11, part))
        x += 36 + 6.2 * len(part)
    size = f'width="{_LEFT + _WIDTH + 70}" height="{y + 26}"'
    root = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([root, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y}">{escape(text, quote=False)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'
