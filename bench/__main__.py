import argparse
import importlib
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from bench import goals
from bench.dataset import Dataset
from bench.measure import BUILD, BenchError
from bench.publish import publish
from bench.report import Result, load, save, setting, summarise
from bench.workloads import WORKLOADS

GOALS = {
    module.name.replace("_", "-"): importlib.import_module(f"bench.goals.{module.name}")
    for module in pkgutil.iter_modules(goals.__path__)
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_options() -> argparse.Namespace:
    listing = [f"  {name:14} {str(goal.__doc__).splitlines()[0]}" for name, goal in GOALS.items()]
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times Tailrace beside its peers on the same rows, and compares the answers.",
        epilog="\n".join(["goals:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=GOALS, default=list(GOALS), metavar="GOAL", help="see below")
    add("--workload", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--rows", type=positive, help="rows in each workload, instead of its full size")
    add("--runs", type=positive, default=3, help="timed runs after the warm-up (default: 3)")
    add("--folder", type=Path, default=BUILD, help="where data is kept meanwhile (default: build)")
    add("--json", type=Path, metavar="FILE", help="also put the results into this file")
    add("--publish", action="store_true", help="put all of FILE into docs/performance.md")
    options = parser.parse_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    if options.publish and (options.rows or not options.json):
        parser.error("--publish needs --json, and the full sizes")
    if not any(chosen_goals(options, name) for name in options.workload):
        parser.error("none of those goals runs on those workloads")
    return options


def chosen_goals(options: argparse.Namespace, workload: str) -> list[ModuleType]:
    """A workload that is asked for by name also serves the goals of its table's other size."""
    names = {workload}
    if options.workload != list(WORKLOADS):
        names = {name for name in WORKLOADS if WORKLOADS[name].table == WORKLOADS[workload].table}
    return [GOALS[name] for name in options.only if names & set(GOALS[name].WORKLOADS)]


def measure(options: argparse.Namespace, name: str) -> Iterator[Result]:
    workload = WORKLOADS[name]
    with tempfile.TemporaryDirectory(prefix="bench-data-", dir=options.folder.resolve()) as folder:
        data = Dataset(workload, options.rows or workload.rows, Path(folder))
        for goal in chosen_goals(options, name):
            for race in goal.races(data):
                samples = race.run(options.runs)
                for key, metric in race.metrics.items():
                    yield Result(name, data.rows, options.runs, metric, summarise(key, samples))


def main() -> None:
    options = parse_options()
    print(", ".join(f"{key} {value}" for key, value in setting().items()))
    print(f"Timed runs: {options.runs}. Median, range, peak memory, and ratio to Tailrace.\n")
    results = []
    for name in options.workload:
        for result in measure(options, name):
            print(result.table(), end="\n\n", flush=True)
            results.append(result)
            if options.json:
                save(options.json, result)
    if options.publish:
        publish(load(options.json))
    print("The answers agreed. Beside the best other contender:")
    for result in results:
        # The goals hold at the full sizes.
        goal = "" if options.rows else result.verdict()
        print(f"  {result.heading():64} {result.lead()} {goal}".rstrip())


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
