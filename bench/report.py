"""The race's results as tables and a chart."""

import re
from statistics import mean, median

from bitboard2048._util.files import replacing, write_atomically
from bitboard2048.evaluation.intervals import rate_interval

MISSING = "not measured"
START, END = "<!-- race -->", "<!-- end of race -->"


def ratios(race, ours, rival):
    """Return how many times faster `ours` was than a rival, round by round."""
    pairs = zip(ours.figures, rival.figures, strict=False) if ours else ()
    return [theirs / mine if race.unit == "ms" else mine / theirs for mine, theirs in pairs]


def short(number):
    return f"{number:,.0f}" if number >= 99.5 else f"{number:.3g}"


def figure(contestant, unit):
    """Return a contestant's median figure as text, with its unit and how well it played."""
    if not contestant.figures:
        return MISSING
    value = median(contestant.figures)
    if unit == "ms" and value >= 1000:
        value, unit = value / 1000, "s"
    elif value >= 1e6:
        value, unit = value / 1e6, f"M {unit}"
    elif value >= 1e4:
        value, unit = value / 1e3, f"k {unit}"
    return f"{short(value)} {unit}{strength(contestant)}"


def strength(contestant):
    """Return a clause with a contestant's wins or its mean score over all rounds, or ""."""
    if contestant.tries:
        wins, tries = round(sum(contestant.scores)), contestant.tries * len(contestant.scores)
        low, high = rate_interval(wins, tries)
        return f", winning {wins} of {tries} ({low:.0%} to {high:.0%})"
    return f", scoring {round(mean(contestant.scores), -3):,.0f}" if contestant.scores else ""


def spread(values):
    """Return the median of some ratios as text, with their range."""
    if not values:
        return MISSING
    return f"**{short(median(values))}x** ({short(min(values))} to {short(max(values))})"


def table(races, rival_heading):
    """Return a Markdown table with a row for each rival of each race."""
    rows = [["Work", "bitboard2048", rival_heading, "Its figure", "Speed ratio", "With AVX2 only"]]
    rows.append(["---"] * 6)
    for race in races:
        ours = [race.title, figure(race.ours, race.unit)]
        for rival in race.rivals:
            ratio = spread(ratios(race, race.ours, rival))
            avx2_ratio = spread(ratios(race, race.avx2, rival)) if race.avx2 else ""
            rows.append([*ours, rival.name, figure(rival, race.unit), ratio, avx2_ratio])
        if not race.rivals:
            rows.append([*ours, "", "", "", ""])
    columns = 6 if any(race.avx2 for race in races) else 5
    return "\n".join(f"| {' | '.join(row[:columns])} |" for row in rows)


def tables(races, setting):
    """Return the line that describes the machine, and then each table that has any races."""
    parts = [f"{setting}."]
    for name, heading in {"peers": "Peer", "costs": "Beside", "checks": "Beside"}.items():
        if in_table := [race for race in races if race.table == name]:
            parts.append(table(in_table, heading))
    return "\n\n".join(parts)


def write_docs(folder, races, setting, vectors):
    """Replace the tables in performance.md, and the chart beside it."""
    text = tables([race for race in races if race.table != "checks"], setting)
    page = folder / "performance.md"
    old = page.read_text("utf-8") if page.exists() else f"{START}{END}\n"
    new = re.sub(f"{START}.*{END}", lambda _: f"{START}\n{text}\n{END}", old, flags=re.S)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(page, new.encode())
    picture = chart([race for race in races if race.table == "peers"], vectors)
    with replacing(folder / "race.png") as scratch:
        picture.savefig(scratch, format="png", dpi=110)


def chart(races, vectors):
    """Return a Matplotlib figure with a bar for our speed against each peer's."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    pairs = [(race, rival) for race in races for rival in race.rivals]
    picture = Figure(figsize=(9, 0.5 * len(pairs) + 1), layout="constrained")
    axes = picture.subplots()
    colours = {vectors: "#0072b2", "AVX2 only": "#8ec7e8", "the peer wins": "#d55e00"}
    shown = set()
    for row, (race, rival) in enumerate(pairs):
        bars = [(race.ours, vectors), (race.avx2, "AVX2 only")][: 2 if race.avx2 else 1]
        for place, (contestant, label) in enumerate(bars):
            y, values = row + 0.38 * (place - (len(bars) - 1) / 2), ratios(race, contestant, rival)
            if not values:
                axes.text(1.1, y, MISSING, va="center", color="grey")
                continue
            middle = median(values)
            shown.add(name := label if middle >= 1 else "the peer wins")
            axes.barh(y, middle - 1, 0.36, left=1, color=colours[name])
            axes.plot([min(values), max(values)], [y, y], color="black", linewidth=1)
            axes.text(max(*values, 1) * 1.08, y, f"{short(middle)}x", va="center", fontsize=9)
    axes.set_yticks(
        range(len(pairs)),
        [f"{race.title}\nagainst {rival.name}" for race, rival in pairs],
        fontsize=9,
    )
    axes.axvline(1, color="black", linewidth=1)
    axes.set(
        xscale="log",
        xlabel="times the peer's speed: median and range",
        ylim=(len(pairs) - 0.4, -0.6),
    )
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        handles=[Patch(color=c, label=name) for name, c in colours.items() if name in shown],
        frameon=False,
        loc="upper left",
    )
    return picture
