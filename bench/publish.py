"""Puts results into docs/performance.md, and draws its chart."""

import re
from pathlib import Path

from bench.measure import SUBJECT
from bench.report import Result, number, setting
from bench.workloads import SHAPES, WORKLOADS

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
FIGURES = re.compile(r"(<!-- written by \./dev bench -->\n).*(<!-- end -->)", re.DOTALL)
PEERS = ("ClickHouse", "DuckDB", "Polars", "QuestDB", "Quill", "spdlog")


def row(result: Result) -> str:
    ours = result.figures[SUBJECT]
    others = sorted((name for name in result.figures if name != SUBJECT), key=result.ratio)
    cells = [
        result.metric.title,
        f"{number(ours.median)} {result.metric.unit}",
        f"{ours.memory_bytes / 2**20:.0f}" if ours.memory_bytes else "",
        "; ".join(f"{name} {number(result.figures[name].median)}" for name in others),
        f"{number(result.ratio(others[0]))}x",
        f"{result.metric.goal:.3g}x" + ("" if result.is_met() else ", **missed**"),
        str(result.runs),
    ]
    return f"| {' | '.join(cells)} |"


def growth_row(name: str, results: list[Result]) -> str:
    cells = [
        f"{number(each.figures[SUBJECT].median)} s ({10 / each.ratio(each.best_other()):.1f}x),"
        f" {each.figures[SUBJECT].memory_bytes / 2**20:.0f} MiB"
        for each in results
    ]
    return f"| `{name}` | {results[0].rows:,} | {' | '.join(cells)} | {results[0].runs} |"


def tables(results: list[Result]) -> str:
    lines = [
        "Measured on: " + ", ".join(f"{key} {value}" for key, value in setting().items()) + "."
    ]
    growth = []
    for name in WORKLOADS:
        own = [result for result in results if result.workload == name]
        if steps := [result for result in own if result.best_other() == "ten tenths"]:
            growth.append(growth_row(name, steps))
        if (races := [result for result in own if result not in steps]) and name not in SHAPES:
            lines += [
                "",
                f"### `{name}`",
                "",
                "| work | Tailrace | MiB | others | ratio | goal | runs |",
            ]
            lines += ["|---|---|---|---|---|---|---|", *map(row, races)]
    if growth:
        lines += ["", "### Growth", ""]
        lines += ["In brackets, the time as a multiple of that for a tenth of the rows.", ""]
        lines += ["| workload | rows | ingest | intraday scan | merge | history scan | runs |"]
        lines += ["|---|---|---|---|---|---|---|", *growth]
    return "\n".join(lines) + "\n"


def draw(results: list[Result]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    shown = [result for result in results if result.best_other().startswith(PEERS)]
    ratios = [result.ratio(result.best_other()) for result in shown]
    figure = Figure(figsize=(10, 1 + 0.22 * len(shown)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7f62" if ratio >= 1 else "#c2452d" for ratio in ratios]
    places = range(len(shown))
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
    labels = [
        f"{number(ratio)}x {result.best_other()}"
        for ratio, result in zip(ratios, shown, strict=True)
    ]
    axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks(places, [result.heading() for result in shown], fontsize=8)
    axes.set(xscale="log", xlim=(min(1, *ratios) / 4, max(ratios) * 6), ylim=(len(shown), -1))
    axes.set_title("How many times better Tailrace is than the best peer", fontsize=10)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    with matplotlib.rc_context({"svg.hashsalt": "tailrace", "svg.fonttype": "none"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


def publish(results: list[Result]) -> None:
    order = list(WORKLOADS)
    results = sorted(results, key=lambda result: order.index(result.workload))
    text = FIGURES.sub(lambda found: found[1] + tables(results) + found[2], PAGE.read_text())
    PAGE.write_text(text)
    draw(results)
