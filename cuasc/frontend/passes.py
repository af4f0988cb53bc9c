"""Runs clang over a source file for the device or for the host: preprocess, rewrite, compile to LLVM IR."""

from __future__ import annotations

import os
from pathlib import Path

from cuasc.diagnostics import CompileError, SourceFile
from cuasc.frontend import token_rules
from cuasc.frontend.clang_errors import cube_accesses, explain
from cuasc.frontend.rewrite import rewrite
from cuasc.frontend.sources import Source
from cuasc.frontend.tokens import TokenStream
from cuasc.frontend.toolchain import Toolchain, zig_directory
from cuasc.options import BuildOptions
from cuasc.resources import INCLUDE_DIR

_RAW_IR = (
    *("-S", "-emit-llvm", "-fPIC", "-fdebug-compilation-dir=.", "-Xclang", "-disable-llvm-passes"),
    *("-Xclang", "-mno-constructor-aliases", "-include", str(INCLUDE_DIR / "cuasc" / "qualifiers.h")),
)
_DEVICE = (
    *("-O1", "-g", "-fstandalone-debug", "-fignore-exceptions", "-Xclang", "-disable-lifetime-markers"),
    "-Werror=array-bounds",  # SROA would silently erase a store past the end of a local array
)
_HOST = ("-O2", "-gline-tables-only", "-gdwarf-4")
_PLAIN = (
    *("-c", "-fPIC", "-fdebug-compilation-dir=.", "-gline-tables-only", "-gdwarf-4"),
    # Such files are written for g++, which lets these pass.
    *("-fno-strict-return", "-Wno-c++11-narrowing", "-Wno-reserved-user-defined-literal", "-Wno-register"),
)
_SYSTEM_FOLDERS = ("/usr/include", "/usr/lib", "/usr/local/include")


def device_ir(toolchain: Toolchain, source: Source, options: BuildOptions) -> str:
    arch = options.chip.arch
    return _compile(toolchain, source, options, (f"-D__NPU_ARCH__={arch}", f"-D__CCE_AICORE__={arch // 10}"), _DEVICE)


def host_ir(toolchain: Toolchain, source: Source, options: BuildOptions) -> str:
    return _compile(toolchain, source, options, (), _HOST)


def plain_object(toolchain: Toolchain, source: Source, options: BuildOptions) -> bytes:
    """A file of ordinary C++, which has nothing of Ascend C built in."""
    stream = TokenStream(_preprocess(toolchain, source, options, ()), source)
    done = toolchain.clang([*_PLAIN, "-x", "c++"], stream.render())
    if done.returncode:
        raise explain(done.stderr, source.files.get)
    return done.stdout


def _compile(
    toolchain: Toolchain, source: Source, options: BuildOptions, macros: tuple[str, ...], flags: tuple[str, ...]
) -> str:
    stream = TokenStream(_preprocess(toolchain, source, options, (*macros, "-include", "cuasc/prelude.h")), source)
    breaches = token_rules.breaches(stream, options.enable_simt)
    rewrite(stream, options.chip.arch)
    done = toolchain.clang([*_RAW_IR, *flags, "-x", "c++"], stream.render())
    if done.returncode:
        raise explain(done.stderr, source.files.get)
    if breaches := breaches + cube_accesses(done.stderr, source.files.get):
        raise CompileError(*sorted(breaches, key=lambda breach: breach.location.line if breach.location else 0))
    return done.stdout.decode("latin-1")


def _preprocess(toolchain: Toolchain, source: Source, options: BuildOptions, macros: tuple[str, ...]) -> bytes:
    arguments = ["-E", *macros, f"-DCUASC_ARCH={options.chip.arch}", *(f"-D{define}" for define in options.defines)]
    arguments += ["-DCUASC_PURE_SIMT"] * options.enable_simt
    for folder in options.include_dirs:
        arguments += ["-I", str(folder.absolute()), f"-fmacro-prefix-map={folder.absolute()}/="]
    arguments += ["-isystem", str(INCLUDE_DIR), "-x", "c++"]
    name = "".join(f"\\{byte:03o}" if byte < 32 or byte in b'"\\' else chr(byte) for byte in os.fsencode(source.name))
    start = f'#line 1 "<preamble>"\n{options.preamble}\n'.encode() if options.preamble else b""
    text = start + f'#line 1 "{name}"\n'.encode("latin-1") + source.content.removeprefix(b"\xef\xbb\xbf")
    done = toolchain.clang(arguments, text, cwd=source.roots[0])

    def find_file(spelled: str) -> SourceFile | None:
        system = (INCLUDE_DIR, zig_directory(), *_SYSTEM_FOLDERS)
        if spelled.startswith("<") or any(Path(spelled).is_relative_to(folder) for folder in system):
            return None
        return source.files[source.alias_for(spelled)]

    if done.returncode:
        raise explain(done.stderr, find_file)
    return done.stdout
