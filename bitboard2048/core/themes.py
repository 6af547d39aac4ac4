"""The colours and labels of tiles, for the terminal, notebooks and rendered frames."""

from collections.abc import Sequence
from dataclasses import dataclass

from bitboard2048.core.tiles import LOCKED_EXPONENT


@dataclass(frozen=True)
class Theme:
    """A set of colours. With no `tiles`, it has the terminal's own, and lines for the grid."""

    name: str
    page: str = "default"
    text: str = "default"
    faint: str = "default"
    accent: str = "default"
    frame: str = "default"
    empty: str = "default"
    tiles: tuple[str, ...] = ()  # by exponent, from 1


THEMES = {
    theme.name: theme
    for theme in (
        Theme(
            "dark", "#16181d", "#e8e6e3", "#9096a2", "#f5b942", "#262a33", "#343946",
            ("#59627a", "#6b7fa8", "#e8a865", "#ec8a4b", "#e5664a", "#cf3f3f", "#ecd577",
             "#b7d463", "#63c784", "#45b8c9", "#ffc629", "#a97be8", "#e065b6", "#4f7df0"),
        ),
        Theme(
            "light", "#faf8f0", "#403a33", "#756b60", "#b3500f", "#b5a797", "#cbbfb1",
            ("#f1e8de", "#ecdcbc", "#f3b277", "#f3935c", "#f0785a", "#d9432a", "#eed578",
             "#c3d66b", "#7bc68a", "#62b8cf", "#f7bf12", "#8659c4", "#b83d8c", "#33415c"),
        ),
        # Blues that darken and then oranges that lighten: neighbours never differ by red and green.
        Theme(
            "colour-blind", "#101010", "#ffffff", "#a8a8a8", "#f0e442", "#242424", "#383838",
            ("#eef6fc", "#b4d9f2", "#6db6e8", "#2f8ccb", "#0a62a8", "#173f8a", "#7a3b00",
             "#b35a00", "#e08a00", "#f5bc42", "#f9f06b", "#cc79a7", "#7d4f9e", "#9a9a9a"),
        ),
    )
}  # fmt: skip
NO_COLOUR = Theme("none")


def luminance(colour: str) -> float:
    """Return the relative luminance of `#rrggbb`, as WCAG defines it."""
    channels = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def tile_colours(theme: Theme, exponent: int) -> tuple[str, str]:
    """Return a tile's background, and black or white for its text, whichever stands out more."""
    fills = (theme.empty, *theme.tiles)
    exponent = min(exponent, LOCKED_EXPONENT)
    # Past the last colour, the last seven repeat, so that no large tile looks like a small one.
    fill = fills[exponent if exponent < len(fills) else exponent % 7 - 7]
    return fill, "#000000" if luminance(fill) > 0.18 else "#ffffff"


def label(exponent: int, base: int, room: int) -> str:
    """Return a tile's number or, if that takes over `room` characters, `2^17` or just `^17`."""
    if not exponent:
        return ""
    if exponent >= LOCKED_EXPONENT:
        return "x"
    labels = (str(base**exponent) if exponent < 64 else "", f"{base}^{exponent}", f"^{exponent}")
    return next((label for label in labels if 0 < len(label) <= room), labels[-1])


def tiles_html(exponents: Sequence[int], cols: int, base: int) -> str:
    """Return a board as HTML, for a notebook."""
    theme = THEMES["light"]
    side = 3.4 if cols <= 8 else 2
    tiles = []
    for exponent in exponents:
        fill, ink = tile_colours(theme, exponent)
        style = f"background:{fill};color:{ink};border-radius:3px"
        tiles.append(f'<div style="{style}">{label(exponent, base, 6)}</div>')
    return (
        f'<div style="display:inline-grid;grid:auto-flow {side}em/repeat({cols},{side}em);gap:3px;'
        f"padding:4px;border-radius:5px;background:{theme.frame};text-align:center;"
        f'font:bold 13px/{side}em sans-serif">{"".join(tiles)}</div>'
    )
