"""Without any SDK: enclave/ stands alone, and cannot reach the operating system."""

import re
import shutil
import subprocess
from pathlib import Path

from stampede.programs import find_program

ROOT = Path(__file__).parents[3]
SOURCES = [
    path
    for path in (ROOT / "enclave").rglob("*")
    if path.suffix in (".h", ".cc") and path.parent.name != "openenclave"
]
ALLOWED_IMPORTS = [
    re.compile(line)
    for line in Path(__file__).with_name("allowed_imports.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
ALLOWED_INCLUDE = re.compile(
    r"enclave/[\w/]+\.h|openssl/\w+\.h|std(def|int|bool)\.h|c(limits|stddef|stdint|string)"
    r"|algorithm|array|atomic|bitset|deque|functional|initializer_list|iterator|limits|list|map"
    r"|memory|new|numeric|optional|queue|set|string|string_view|tuple|type_traits|unordered_map"
    r"|unordered_set|utility|variant|vector"
)
FORBIDDEN_INSTRUCTION = re.compile(r":\t(syscall|sysenter|int|rdtscp?|cpuid)\b")


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def symbols(objects, which):
    return set(output_of("nm", "--demangle", "--just-symbols", which, *objects).splitlines())


def offences(objects):
    imported = symbols(objects, "--undefined-only") - symbols(objects, "--defined-only")
    found = {name for name in imported if not any(rule.fullmatch(name) for rule in ALLOWED_IMPORTS)}
    return found | set(
        FORBIDDEN_INSTRUCTION.findall(output_of("objdump", "-d", "--no-show-raw-insn", *objects))
    )


def test_the_trusted_code_includes_only_itself_openssl_and_pure_parts_of_the_standard_library():
    strays = [
        (str(path.relative_to(ROOT)), header)
        for path in SOURCES
        for header in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.M)
        if not ALLOWED_INCLUDE.fullmatch(header)
    ]
    assert SOURCES
    assert strays == []


def test_the_trusted_objects_import_nothing_beyond_the_allow_list():
    build = find_program("stampede-replica").parents[1]
    libraries = list((build / "enclave").rglob("*.a"))
    members = {name for library in libraries for name in output_of("ar", "t", library).split()}
    units = [unit.read_text() for unit in build.glob("units/*.cc") if f"{unit.name}.o" in members]
    for path in (path for path in SOURCES if path.suffix == ".cc"):
        assert f"{path.name}.o" in members or f'"{path.relative_to(ROOT)}"' in "".join(units)
    assert offences(libraries) == set()


def test_the_check_catches_a_clock_a_thread_and_a_raw_system_call(tmp_path):
    source = tmp_path / "escape.c"
    source.write_text(
        "long time(long*); int pthread_create(void);\n"
        'long escape(void) { __asm__("syscall"); return time(0) + pthread_create(); }\n'
    )
    compiler = shutil.which("clang-19") or "cc"
    output_of(compiler, "-w", "-c", source, "-o", tmp_path / "escape.o")
    assert offences([tmp_path / "escape.o"]) == {"time", "pthread_create", "syscall"}
