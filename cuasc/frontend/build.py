"""Builds modules and programs through the cache. A warm build imports and starts no compiler."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cuasc.cache import Cache, digest
from cuasc.diagnostics import SourceFile
from cuasc.frontend.sources import FileName, Source
from cuasc.ir.nodes import Module
from cuasc.options import BuildOptions

if TYPE_CHECKING:
    from cuasc.frontend.toolchain import Toolchain


@dataclass
class Program:
    executable: bytes
    modules: dict[str, Module]  # by the name under which the executable launches their kernels

    @property
    def files(self) -> dict[str, SourceFile]:
        return {alias: file for module in self.modules.values() for alias, file in module.files.items()}


@dataclass
class _Unit:
    name: str
    module: Module
    host_object: bytes | None


def build_module(source: Source, options: BuildOptions, cache: Cache) -> Module:
    return _unit(source, options, cache, position=None).module


def build_program(sources: Sequence[Source], options: BuildOptions, cache: Cache) -> Program:
    units = [_unit(source, options, cache, position) for position, source in enumerate(sources)]
    objects = [unit.host_object or b"" for unit in units]

    def link() -> bytes:
        from cuasc.frontend import host_side

        toolchain = _toolchain()
        return host_side.link(
            toolchain, [*objects, cache.get_or_build("client", lambda: host_side.client_object(toolchain))]
        )

    return Program(cache.get_or_build(digest("program", *objects), link), {unit.name: unit.module for unit in units})


def build_plain_object(source: Source, options: BuildOptions, cache: Cache) -> bytes:
    """Compile ordinary C++. Afterwards `source.files` has the files that the object's line table names."""

    def build() -> _Unit:
        from cuasc.frontend.passes import plain_object

        return _Unit("", Module({}, b"", source.files), plain_object(_toolchain(), source, options))

    return _cached(source, options, cache, "plain", build).host_object or b""


def _unit(source: Source, options: BuildOptions, cache: Cache, position: int | None) -> _Unit:
    return _cached(source, options, cache, position, lambda: _compile(source, options, position))


def _cached(source: Source, options: BuildOptions, cache: Cache, role: object, build: Callable[[], _Unit]) -> _Unit:
    """Which headers a file includes is known only once it has been compiled, so that list is cached as well."""
    settings = (options.chip.arch, options.defines, len(options.include_dirs), options.enable_simt, options.preamble)
    key = digest("unit", source.name, source.number, source.content, settings, role)
    if listing := cache.get(key):
        names: list[FileName] = pickle.loads(listing)
        if stored := cache.get(digest(key, names, *source.dependencies(names))):
            unit: _Unit = pickle.loads(stored)
            for name in names:
                alias = source.register(name)
                vars(unit.module.files[alias]).update(vars(source.files[alias]))
            return unit
    started = time.time()
    unit = build()
    names = sorted(source.names.values())
    dependencies = source.dependencies(names)
    if not source.has_changed_since(started):  # or else the compiler may have read another text
        cache.put(digest(key, names, *dependencies), _without_paths(unit))
        cache.put(key, pickle.dumps(names))
    return unit


def _without_paths(unit: _Unit) -> bytes:
    files = list(unit.module.files.values())
    saved = [dict(vars(file)) for file in files]
    try:
        for file in files:
            file.path, file.content = "", None
        return pickle.dumps(unit)
    finally:
        for file, fields in zip(files, saved, strict=True):
            vars(file).update(fields)


def _toolchain() -> Toolchain:
    from cuasc.frontend.toolchain import Toolchain

    return Toolchain()


def _compile(source: Source, options: BuildOptions, position: int | None) -> _Unit:
    """`position` is the file's place among a program's files, or None when only the kernels are wanted."""
    from cuasc.frontend import host_side, passes
    from cuasc.frontend.device import DeviceBuild
    from cuasc.frontend.toolchain import find_linker

    toolchain = _toolchain()

    def device() -> DeviceBuild:
        return DeviceBuild(passes.device_ir(toolchain, source, options), source.files, options)

    if position is None:
        return _Unit("", device().module(), None)
    find_linker()
    name = f"unit{position}"
    build, host_ir = toolchain.together(device, lambda: passes.host_ir(toolchain, source, options))
    module, host_object = toolchain.together(
        build.module, lambda: host_side.host_object(toolchain, host_ir, source.files, build.signatures, name)
    )
    return _Unit(name, module, host_object)
