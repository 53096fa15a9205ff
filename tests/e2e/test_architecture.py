"""The rules of docs/architecture.md, checked on the sources and on what the linker sees."""

import re
from graphlib import TopologicalSorter

import pytest
from harness import BUILD, ROOT, execute

SOURCE = ROOT / "src"
ROOMS = re.search(r"foreach\(layer ([^)]*)\)", (SOURCE / "CMakeLists.txt").read_text())[1].split()
CLOCK = "clock_now|clock_sleep|clock_gettime|time|nanosleep|guard_ticks"
PROCESS = (
    "console_.*|stdout|stderr|(__)?printf(_chk)?|puts|_?exit|abort|signal|sigaction|pthread_.*"
)
PRIVATE = ("options_internal", "csv_split")  # parts of the file that includes them
FORBIDDEN = {
    **dict.fromkeys(
        ("numerics", "space", "algorithm", "optimise", "dsml", "bayes"), f"{CLOCK}|{PROCESS}"
    ),
    "engine": f"{CLOCK}|{PROCESS}|guard_.*",
    "schedule": f"{CLOCK}|{PROCESS}|guard_.*",
}


def includes():
    """What each file includes of the others, with a header and its source as one."""
    found = {}
    for path in [*SOURCE.rglob("*.[ch]"), *SOURCE.rglob("*.cpp")]:
        names = re.findall(r'^#include "(.*?)\.h"', path.read_text(), re.MULTILINE)
        unit = path.relative_to(SOURCE).with_suffix("")
        others = {name if "/" in name else str(unit.parent / name) for name in names}
        if unit.name not in PRIVATE:
            found.setdefault(str(unit), set()).update(others - {str(unit)})
    return found


def test_includes_run_one_way():
    graph = includes()
    assert len(list(TopologicalSorter(graph).static_order())) > 100
    for unit, others in graph.items():
        room = ROOMS.index(unit.split("/")[0])
        assert all(ROOMS.index(other.split("/")[0]) <= room for other in others), unit


@pytest.mark.parametrize("room", ROOMS)
def test_a_room_calls_only_what_it_may(room):
    library = BUILD / "src" / room / f"libdsml_{room}.a"
    called = execute("nm", "--undefined-only", "--format=just-symbols", library).stdout.split()
    assert called
    assert any("MPI_" in name for name in called) == (room == "transport")
    assert any(name.startswith("H5") for name in called) == (room == "format")
    assert not [name for name in called if re.fullmatch(FORBIDDEN.get(room, ""), name)]


def test_the_library_exports_its_header_and_can_neither_print_nor_exit():
    def symbols(kind):
        listed = execute("nm", "-D", kind, "--format=just-symbols", BUILD / "lib" / "libdsml.so")
        return set(listed.stdout.split()) - {"DSML_1"}

    declared = re.findall(r"DSML_API .*?(dsml_\w+)\(", (ROOT / "include/dsml/dsml.h").read_text())
    assert symbols("--defined-only") == {f"{name}@@DSML_1" for name in declared}
    used = {name.partition("@")[0] for name in symbols("--undefined-only")}
    forbidden = f"{PROCESS}|MPI_.*|fork|raise"
    locks = "pthread_(mutex_.*|atfork)"
    assert not [n for n in used if re.fullmatch(forbidden, n) and not re.fullmatch(locks, n)]


def test_every_call_of_blas_takes_its_turn():
    routines = "|".join(re.findall(r" (\w+_)\(", (SOURCE / "base/blas.h").read_text()))
    calls = [
        line
        for path in SOURCE.rglob("*.c")
        for line in path.read_text().splitlines()
        if re.search(rf"\b({routines})\(", line)
    ]
    assert calls
    assert all("BLAS(" in line for line in calls)
