"""The tarball and the .deb, and the ways in which a host links what they hold."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from torch.utils.cpp_extension import library_paths

from bench.libraries import Library, find_libtorch
from hosts import (
    BUILD,
    C_EXAMPLE,
    DEMO_MODEL,
    ROOT,
    assert_prints_first_outputs,
    build_project,
    output_of,
    require,
)
from tools.generator.exports import OURS, symbols_of

HERE = Path(__file__).parent
STRICT_C = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")


def pkg_config(prefix, *options):
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    return shlex.split(output_of("pkg-config", *options, "rushlight", **search))


def libraries_of(program):
    return dict(re.findall(r"(\S+) => (.*) \(0x", output_of("ldd", program)))


def versions_in(library):
    """Of each symbol that it defines."""
    lines = output_of("nm", "--dynamic", "--defined-only", library).splitlines()
    return dict(line.split()[-1].split("@@") for line in lines if "@@" in line)


def test_the_tarball_brings_its_libraries_along(tarball):
    assert "float32" in output_of(tarball / "bin/rushlight", "run", DEMO_MODEL)
    from_system = re.compile(r"lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so")
    for name, path in libraries_of(tarball / "bin/rushlight").items():
        assert from_system.match(name) or path.startswith(str(tarball)), path
    for binary in [tarball / "bin/rushlight", *tarball.glob("lib/*.so")]:
        assert str(ROOT) not in output_of("readelf", "--dynamic", binary)


def test_plain_c_builds_with_pkg_config(tarball, tmp_path):
    flags = [*pkg_config(tarball, "--cflags", "--libs"), f"-Wl,-rpath,{tarball}/lib"]
    output_of("cc", *STRICT_C, C_EXAMPLE, *flags, "-o", tmp_path / "host")
    assert_prints_first_outputs(output_of(tmp_path / "host", DEMO_MODEL))


def test_a_cmake_project_in_c_alone_finds_the_package(tarball, tmp_path):
    build_project(C_EXAMPLE.parent, tmp_path, f"-DCMAKE_PREFIX_PATH={tarball}")
    assert_prints_first_outputs(output_of(tmp_path / "run_model", DEMO_MODEL))


def test_a_host_may_have_another_compiler_and_standard_library(tarball, tmp_path):
    require("clang++-19", "packages")
    flags = [*pkg_config(tarball, "--cflags", "--libs"), f"-Wl,-rpath,{tarball}/lib"]
    host = tmp_path / "host"
    output_of(
        "clang++-19", "-stdlib=libc++", "-std=c++11", HERE / "c_api_host.cpp", *flags, "-o", host
    )
    assert "libc++.so.1" in libraries_of(host)
    assert_prints_first_outputs(output_of(host, DEMO_MODEL))


def test_the_static_library_keeps_its_operators(tarball, tmp_path):
    options = f"-DCMAKE_PREFIX_PATH={tarball}", "-DLIBRARY=rushlight::static"
    build_project(HERE / "host", tmp_path, *options)
    assert not [name for name in libraries_of(tmp_path / "host") if "rushlight" in name]
    assert_prints_first_outputs(output_of(tmp_path / "host", DEMO_MODEL))

    flags = pkg_config(tarball, "--static", "--cflags", "--libs")
    flags[flags.index("-lrushlight")] = "-l:librushlight.a"
    output_of("cc", C_EXAMPLE, *flags, "-o", tmp_path / "c_host")
    bundled = {"LD_LIBRARY_PATH": tarball / "lib/rushlight.libs"}
    assert_prints_first_outputs(output_of(tmp_path / "c_host", DEMO_MODEL, **bundled))

    # A plug-in would register its operators with the shared library.
    plugin = BUILD / "lib/libexample_plugin.so"
    refusal = subprocess.run(
        [tmp_path / "host", DEMO_MODEL, plugin], capture_output=True, text=True
    )
    assert "not the static one" in refusal.stderr


def test_the_shared_library_exports_nothing_of_its_dependencies_or_kernels(tarball):
    versions = versions_in(tarball / "lib/librushlight.so")
    assert "librushlight.so.0" in output_of("readelf", "--dynamic", tarball / "lib/librushlight.so")
    for symbol in symbols_of(tarball / "lib/librushlight.so"):
        if symbol.name in versions:
            assert OURS.match(symbol.name) or symbol.name.startswith("rush_"), symbol.readable
            assert "rush::cpu::" not in symbol.readable
            is_internal = re.match(r"rush::(io|os|kernels|Executable)::", symbol.readable)
            assert not (is_internal and versions[symbol.name] == "RUSHLIGHT_0"), symbol.readable


def test_programs_written_against_the_headers_need_only_the_public_symbols(tarball):
    everything = {
        each.name for each in symbols_of(BUILD / "lib/librushlight.so") if each.is_defined
    }
    versions = versions_in(tarball / "lib/librushlight.so")
    examples = [BUILD / "bin" / folder.name for folder in (ROOT / "examples").iterdir()]
    programs = [*filter(Path.exists, examples), *BUILD.glob("bin/program_*")]
    assert len(programs) > 20
    for program in [*programs, BUILD / "bin/write_traces", BUILD / "lib/libexample_plugin.so"]:
        for symbol in symbols_of(program):
            if not symbol.is_defined and symbol.name in everything and "rush" in symbol.name:
                assert versions.get(symbol.name) == "RUSHLIGHT_0", (program.name, symbol.readable)


def test_no_symbol_is_also_libtorchs(tarball):
    ours = set(versions_in(tarball / "lib/librushlight.so"))
    for name in "libtorch_cpu.so", "libc10.so":
        library = Path(library_paths()[0], name)
        assert not ours & {symbol.name for symbol in symbols_of(library)}


@pytest.mark.full
def test_it_lives_in_one_program_with_libtorch(tarball, tmp_path):
    libtorch = find_libtorch()
    flags = [*libtorch.flags, f"-I{tarball}/include", f"-Wl,-rpath,{tarball}/lib"]
    both = Library("both", flags, [*libtorch.files, tarball / "lib/librushlight.so"])
    program = both.build(HERE / "beside_libtorch.cpp", tmp_path)
    assert output_of(program).strip() == "the products agree"


@pytest.mark.full
def test_the_deb_names_its_dependencies_and_runs(tmp_path):
    require("dpkg-deb", "packages")
    output_of("cpack", "-G", "DEB", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libc6", "libstdc++6", "libfmt", "simdjson", "zlib"))
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    assert not list(prefix.rglob("rushlight.libs"))
    assert "float32" in output_of(prefix / "bin/rushlight", "run", DEMO_MODEL)
    build_project(HERE / "host", tmp_path / "host", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_prints_first_outputs(output_of(tmp_path / "host/host", DEMO_MODEL))
