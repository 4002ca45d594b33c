"""clang-tidy with a cache. A file that passed is checked again only when it, something that it
includes, its flags, the configuration or clang-tidy itself has changed."""

import functools
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
# The rest are about GCC's warnings and code generation, and clang rejects some.
MEANINGFUL_FLAG = re.compile(r"-(D|U|I|isystem|std=|m|pthread)")
# Its target sees every library's headers, so its flags suit a file that no target compiles.
WIDEST_SOURCE = CHECKOUT / "cli" / "tailrace_main.cpp"
# DuckDB destroys a unique_ptr before its type is complete. Clang refuses a constexpr one.
DUCKDB_FLAGS = ["-D_GLIBCXX23_CONSTEXPR=", "-Wno-invalid-constexpr"]


@dataclass
class Unit:
    file: Path
    flags: list[str]
    target: str
    # The project's sources that it compiles: itself, or those that a unity source includes.
    sources: list[Path]
    # All that it reads, itself included. Empty when it cannot be preprocessed.
    inputs: list[Path] = field(default_factory=list)


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


@functools.cache
def real_path(path: str) -> Path:
    return Path(path).resolve()


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def toolchain_flags(compiler: str) -> list[str]:
    """Makes clang read the same standard library and system headers as the build's GCC."""
    return [
        f"--gcc-install-dir={Path(output_of(compiler, '-print-libgcc-file-name')).parent}",
        f"--sysroot={output_of(compiler, '-print-sysroot')}",
        f"-isystem{Path(compiler).parents[1] / 'include'}",
    ]


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        flags = [word for word in words if MEANINGFUL_FLAG.match(word)] + toolchain_flags(compiler)
        target = re.findall(r"CMakeFiles/([^/]+)\.dir/", entry["output"])[0]
        file = real_path(entry["file"])
        sources = [file]
        if file.parent.name == "Unity":
            included = re.findall(r'#include "(.*)"', file.read_text())
            # A relocatable one names them from the checkout. Generated sources do not count.
            paths = ((CHECKOUT / name).resolve() for name in included)
            sources = [path for path in paths if path.exists() and build not in path.parents]
        units.append(Unit(file, flags, target, sources))
    return units


def units_for(files: set[Path], known: list[Unit]) -> list[Unit]:
    """A unity source is checked whole, which is several times faster, if all of it is wanted."""
    units = []
    for unit in known:
        wanted = [source for source in unit.sources if source in files]
        if wanted and wanted == unit.sources:
            units.append(unit)
        else:
            units += [Unit(source, unit.flags, unit.target, [source]) for source in wanted]
    return units


class Tidy:
    def __init__(self, build: Path, cache: Path, jobs: int) -> None:
        self.build = build
        self.cache = cache
        self.jobs = jobs
        self.setup = [
            output_of("clang-tidy", "--version").splitlines()[:2],
            digest(CHECKOUT / ".clang-tidy"),
        ]

    def check(self, files: list[Path]) -> bool:
        """Headers are checked through the given sources that include them, else by themselves."""
        if not files:
            return True
        known = read_units(self.build)
        # The Python extension is a project of its own, which also compiles some of the others.
        extension = read_units(CHECKOUT / "build" / "python")
        known += [replace(unit, target="") for unit in extension if unit.target == "_native"]
        units = units_for(set(files), known)
        self.generate_headers(units)
        self.scan(units)
        covered = {file for unit in units for file in unit.sources + unit.inputs}
        widest = next(unit for unit in known if WIDEST_SOURCE in unit.sources)
        flags = ["-xc++", *widest.flags]
        rest = [Unit(file, flags, "", [file]) for file in files if file not in covered]
        self.scan(rest)

        self.cache.mkdir(parents=True, exist_ok=True)
        stale = [unit for unit in units + rest if not self.pass_mark(unit).exists()]
        print(f"clang-tidy: {len(files)} files, {len(stale)} runs not cached", flush=True)
        stale.sort(key=lambda unit: -len(unit.inputs))
        passed = True
        printed = set()
        with ThreadPoolExecutor(self.jobs) as pool:
            for output in pool.map(self.findings, stale):
                passed = passed and not output
                # A header's finding comes from every file that includes it.
                for finding in re.split(r"^(?=\S+:\d+:\d+: error:)", output, flags=re.MULTILINE):
                    if finding not in printed:
                        printed.add(finding)
                        print(finding, end="", flush=True)
        return passed

    def generate_headers(self, units: list[Unit]) -> None:
        """Makes what each target needs before it can compile, such as generated loggers."""
        steps = {
            f"cmake_object_order_depends_target_{unit.target}" for unit in units if unit.target
        }
        if steps:
            ninja = ["ninja", "--quiet", "-C", str(self.build), f"-j{self.jobs}"]
            subprocess.run([*ninja, *steps], check=True)

    def scan(self, units: list[Unit]) -> None:
        if not units:
            return
        by_file = {str(unit.file): unit for unit in units}
        # The scanner finds clang's built-in headers from the compiler's path.
        clang = str(shutil.which("clang-22"))
        commands = [
            {
                "directory": str(CHECKOUT),
                "file": file,
                "arguments": [clang, *unit.flags, "-c", file],
            }
            for file, unit in by_file.items()
        ]
        with tempfile.NamedTemporaryFile("w") as database:
            json.dump(commands, database)
            database.flush()
            # A file that fails here fails in clang-tidy too, which says why.
            scanned = subprocess.run(
                [
                    *("clang-scan-deps", "-format=experimental-full", "-j", str(self.jobs)),
                    f"-compilation-database={database.name}",
                ],
                capture_output=True,
                check=False,
            )
        for result in json.loads(scanned.stdout)["translation-units"]:
            for command in result["commands"]:
                by_file[command["input-file"]].inputs = list(map(real_path, command["file-deps"]))

    def pass_mark(self, unit: Unit) -> Path:
        """The file whose existence says that the unit passed. Other checkouts share it."""
        inputs = [f"{file} {digest(file)}" for file in unit.inputs if file.parent.name != "Unity"]
        text = "\n".join([str(self.setup), *unit.flags, *inputs]).replace(f"{CHECKOUT}/", "")
        return self.cache / hashlib.sha256(text.encode()).hexdigest()

    def findings(self, unit: Unit) -> str:
        uses_duckdb = any("duckdb" in file.parts for file in unit.inputs)
        flags = [*unit.flags, *(DUCKDB_FLAGS if uses_duckdb else [])]
        result = subprocess.run(
            ["clang-tidy", "--quiet", unit.file, "--", "-w", *flags],
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            return result.stdout or f"clang-tidy failed on {unit.file}:\n{result.stderr}"
        if unit.inputs:
            self.pass_mark(unit).touch()
        return ""
