"""Builds a sketch with the Arduino IDE's compiler options."""

import re
from pathlib import Path
from typing import NamedTuple

from tests.rig.boards import BOARDS, CLOCK_HZ
from tests.rig.cache import cached, run
from tests.rig.provision import program

PLATFORM = Path("/usr/share/arduino/hardware/arduino/avr")
CORE = PLATFORM / "cores/arduino"
OPTIMISE = ["-g", "-Os", "-flto", "-ffunction-sections", "-fdata-sections"]
# The IDE adds -fpermissive, which other boards' cores do not; our code must build without it.
LANGUAGES = {
    ".c": ["-std=gnu11", "-fno-fat-lto-objects"],
    ".cpp": ["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"],
    ".S": ["-x", "assembler-with-cpp"],
}
OUR_WARNINGS = ["-Wall", "-Wextra", "-Werror"]
PLATFORM_WARNINGS = ["-w", "-fpermissive"]
# A function defined at the left margin, without default arguments and not a template.
DEFINITION = re.compile(r"^(?<!>\n)((?:[\w:]+[ *&]+)+\w+\([^;{}()=]*\))\s*\{", re.MULTILINE)


class Build(NamedTuple):
    elf: Path
    flash: int
    ram: int  # static: the stack and heap come on top


def build_sketch(path, board="uno", flags=(), libraries=()):
    """Build a sketch's folder, or its main .ino file, or one .cpp file.

    `libraries` are folders, or the names of those that come with the core, such as "Wire"; those
    are also found from `#include` lines. `flags` go to the sketch and to libraries in folders.
    """
    path = Path(path).resolve()
    main = path / f"{path.name}.ino" if path.is_dir() else path
    is_whole_folder = main.stem == main.parent.name
    files = _files(main.parent) if is_whole_folder else [main, *sorted(main.parent.glob("*.h"))]
    roots = [_source_root(Path(library).resolve()) for library in libraries if _is_folder(library)]
    files += [file for root in roots for file in _files(root)]
    bundled = _bundled_libraries(files, libraries)
    target = _target_options(BOARDS[board], bundled)
    options = [*target, *OUR_WARNINGS, *(f"-I{root}" for root in [main.parent, *roots]), *flags]

    def build(folder):
        sources = list(files)
        if main.suffix == ".ino":
            tabs = [file for file in files if file.suffix == ".ino" and file != main]
            sources.append(folder / f"{main.name}.cpp")
            sources[-1].write_text(_as_cpp([main, *tabs]))
        run(
            program("avr-gcc"),
            *[*target, *OPTIMISE, "-fuse-linker-plugin", "-Wl,--gc-sections"],
            *_compile(sources, options, folder),
            *[_archive(root, target) for root in bundled],
            *[_archive(CORE, _target_options(BOARDS[board], [])), "-lm"],
            *["-o", folder / "sketch.elf"],
        )

    elf = cached(f"sketch-{main.stem}", [Path(__file__), *files, options], build) / "sketch.elf"
    text, data, bss = map(int, run(program("avr-size"), elf).splitlines()[1].split()[:3])
    return Build(elf, flash=text + data, ram=data + bss)


def _is_folder(library):
    return isinstance(library, Path) or "/" in library


def _source_root(library):
    return library / "src" if (library / "src").is_dir() else library


def _files(folder):
    suffixes = {*LANGUAGES, ".ino", ".h", ".hpp"}
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix in suffixes and "examples" not in file.relative_to(folder).parts
    )


def _bundled_libraries(files, named):
    code = "".join(file.read_text() for file in files)
    wanted = {*named, *re.findall(r'#\s*include\s*[<"](\w+)\.h', code)}
    return [lib / "src" for lib in sorted((PLATFORM / "libraries").iterdir()) if lib.name in wanted]


def _target_options(board, bundled):
    headers = [CORE, PLATFORM / "variants" / board.variant, *bundled]
    return [
        f"-mmcu={board.mcu}",
        f"-DF_CPU={CLOCK_HZ}L",
        "-DARDUINO=10819",
        "-DARDUINO_ARCH_AVR",
        f"-D{board.macro}",
        "-DDECIMAL_DIG=__DECIMAL_DIG__",  # Debian's avr-gcc leaves it out of float.h in C++
        # As plain -I: this compiler wraps a system header in extern "C".
        *(f"-I{folder}" for folder in headers),
    ]


def _as_cpp(tabs):
    """Join the tabs and declare their functions ahead of the first, as the IDE does."""
    code = "".join(f'#line 1 "{tab}"\n{tab.read_text()}\n' for tab in tabs)
    definitions = list(DEFINITION.finditer(code))
    start = definitions[0].start() if definitions else 0
    # All on one line, so that errors keep their line numbers.
    prototypes = "".join(" ".join(found[1].split()) + "; " for found in definitions)
    return f"#include <Arduino.h>\n{code[:start]}{prototypes}{code[start:]}"


def _compile(files, options, folder):
    objects = []
    for source in files:
        if language := LANGUAGES.get(source.suffix):
            objects.append(folder / f"{len(objects)}-{source.name}.o")
            run(program("avr-gcc"), "-c", *OPTIMISE, *language, *options, source, "-o", objects[-1])
    return objects


def _archive(root, target):
    options = [*target, *PLATFORM_WARNINGS]

    def build(folder):
        objects = _compile(_files(root), options, folder)
        run(program("avr-gcc-ar"), "rcs", folder / "library.a", *objects)

    inputs = [*_files(root), options, OPTIMISE, LANGUAGES]
    return cached("arduino-library", inputs, build) / "library.a"
