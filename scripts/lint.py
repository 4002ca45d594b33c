"""Runs every linter for ./dev lint, which puts them on PATH."""

import argparse
import subprocess
import sys
from pathlib import Path

from tidy import CHECKOUT, Tidy


def project_files(below: list[Path]) -> list[Path]:
    """Tracked and new files, as paths from the top of the checkout."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *below],
        cwd=CHECKOUT,
        text=True,
    )
    return sorted({Path(name) for name in listing.split("\0") if (CHECKOUT / name).is_file()})


def is_shell(file: Path) -> bool:
    if file.suffix:
        return file.suffix == ".sh"
    with (CHECKOUT / file).open("rb") as text:
        return text.readline().rstrip().endswith((b"/sh", b"bash"))


def check(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{' '.join(command[:2]).split(' -')[0]}: {len(files)} files", flush=True)
    return subprocess.run([*command, *files], cwd=CHECKOUT, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; all by default")
    parser.add_argument("--fix", action="store_true", help="format, and apply ruff's safe fixes")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--jobs", type=int, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    files = project_files([path.resolve() for path in options.paths])
    cpp = [file for file in files if file.suffix in (".cpp", ".hpp")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    results = [
        check(["clang-format", *(["-i"] if options.fix else ["--dry-run", "--Werror"])], cpp),
        check(["shellcheck", "--external-sources"], [file for file in files if is_shell(file)]),
        check(["ruff", "check", "--quiet", *(["--fix"] if options.fix else [])], python),
        check(["ruff", "format", "--quiet", *([] if options.fix else ["--diff"])], python),
        check(
            ["mypy", "--no-error-summary", f"--cache-dir={options.cache / 'mypy'}"],
            [file for file in python if "tests" not in file.parts],
        ),
        Tidy(options.build, options.cache, options.jobs).check([CHECKOUT / file for file in cpp]),
    ]
    print("lint: clean" if all(results) else "lint: FAILED")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
