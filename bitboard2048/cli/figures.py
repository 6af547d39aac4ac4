"""Numbers as reports show them."""


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if abs(value) >= 1e15 else f"{value:z,.{int(abs(value) < 10_000)}f}"


def span(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(number, interval)) if interval else "needs more games"


def odds(p_value: float | None) -> str:
    return "-" if p_value is None else "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"


def duration(seconds: float | None) -> str:
    if not seconds:
        return "-"
    units = (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3))
    unit, size = next((pair for pair in units if seconds < 999.5 * pair[1]), ("s", 1))
    return f"{seconds / size:.3g} {unit}"
