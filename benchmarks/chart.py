"""Draws docs/speed.svg from the first table of docs/performance.md."""

import re
from xml.sax.saxutils import escape

from tools import ROOT

LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 250, 420, 30, 44


def ratios() -> dict[str, float]:
    """The second cell of each row, by its first."""
    table = (ROOT / "docs" / "performance.md").read_text().split("\n|---", 1)[1].split("\n\n")[0]
    return {name: float(ratio) for name, ratio in re.findall(r"^\| (.+?) \| ([\d.]+)x", table, re.M)}


def drawing(bars: dict[str, float]) -> str:
    unit = BAR_WIDTH / max(bars.values())
    width, bottom = LABEL_WIDTH + BAR_WIDTH + 60, TOP + ROW_HEIGHT * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}" font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="26" font-size="16" font-weight="bold">Times as fast as ClickHouse 26.7, on 2 cores</text>',
    ]
    for row, (name, ratio) in enumerate(bars.items()):
        y, end = TOP + ROW_HEIGHT * row, LABEL_WIDTH + ratio * unit
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{y + 16}" font-size="14" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{ratio * unit:.0f}" height="22" fill="#2a6f97"/>',
            f'<text x="{end + 6:.0f}" y="{y + 16}" font-size="14">{ratio:.1f}x</text>',
        ]
    even = f"{LABEL_WIDTH + unit:.0f}"
    parts += [
        f'<path d="M{even} {TOP - 6}V{bottom}" stroke="#e9a23b" stroke-width="2"/>',
        f'<text x="{even}" y="{bottom + 16}" font-size="12" text-anchor="middle">ClickHouse</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    (ROOT / "docs" / "speed.svg").write_text(drawing(ratios()))
