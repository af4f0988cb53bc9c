"""`cuasc run`."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path

import click

from cuasc.chips import ARCHITECTURES, DEFAULT_ARCH, find_chip
from cuasc.diagnostics import Reporter, notify
from cuasc.options import ALLOWABLE_CODES, BACKENDS, BuildOptions, RunOptions

_STANDARD_OUTPUT = 1
_PROGRAM_ARGUMENTS = "cuasc.program_arguments"

backend_option = click.option(
    "--backend", type=click.Choice(BACKENDS), help="Where kernels run.  [default: $CUASC_BACKEND, or auto]"
)


class ProgramCommand(click.Command):
    """What follows `--` goes to the user's program."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_PROGRAM_ARGUMENTS] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PROGRAM ARGUMENTS]"]


def _write(text: bytes) -> None:
    """What a kernel prints fares as the host program's own output does."""
    try:
        while text:
            text = text[os.write(_STANDARD_OUTPUT, text) :]
    except BrokenPipeError:
        raise click.exceptions.Exit(128 + signal.SIGPIPE) from None
    except OSError:
        pass


@click.command(cls=ProgramCommand)
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(readable=False, path_type=Path))
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro.")
@click.option(
    "-I", "include_dirs", multiple=True, metavar="DIR", type=click.Path(path_type=Path), help="Look for headers there."
)
@click.option(
    "--npu-arch", type=click.Choice(list(ARCHITECTURES)), help=f"The architecture.  [default: {DEFAULT_ARCH}]"
)
@click.option("--npu-soc", metavar="NAME", help="A chip, such as Ascend910B1, for its number of cores.")
@click.option("--enable-simt", is_flag=True, help="The kernels are pure SIMT.")
@backend_option
@click.option("--timeout", type=float, metavar="SECONDS", help="Stop the program after this long.")
@click.option(
    "--allow", multiple=True, metavar="CODE", help=f"Only warn of this fault: {' or '.join(ALLOWABLE_CODES)}."
)
@click.pass_context
def run(
    ctx: click.Context,
    files: tuple[Path, ...],
    defines: tuple[str, ...],
    include_dirs: tuple[Path, ...],
    npu_arch: str | None,
    npu_soc: str | None,
    enable_simt: bool,
    backend: str | None,
    timeout: float | None,
    allow: tuple[str, ...],
) -> int:
    """Compile and run a program that has a host main().

    The exit status is the program's own, or 2 for bad usage, 3 for a compile error and 4 for a fault.
    """
    from cuasc.backend import select_backend
    from cuasc.cache import Cache
    from cuasc.frontend.build import build_program
    from cuasc.frontend.sources import Source
    from cuasc.host.process import run_program
    from cuasc.machine.launch import Environment
    from cuasc.machine.watchdog import Deadline

    build = BuildOptions(find_chip(npu_arch, npu_soc), defines, include_dirs, enable_simt)
    options = RunOptions(backend, allow, timeout)
    sources = [Source.read(file, include_dirs, number) for number, file in enumerate(files)]
    cache = Cache(notify)
    chosen = select_backend(options.backend, cache, notify)
    program = build_program(sources, build, cache)
    reporter = Reporter(lambda warning: print(warning, file=sys.stderr), options.allow)
    environment = Environment(build.chip, reporter, _write, notify)
    argv = [files[0].stem, *ctx.meta[_PROGRAM_ARGUMENTS]]
    return run_program(program, argv, chosen, environment, Deadline(options.timeout))
