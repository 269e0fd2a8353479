"""The entry point: arguments in, exit status out."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from sumlab.base.errors import UserError
from sumlab.base.version import VERSION
from sumlab.cli import commands
from sumlab.runtime import process


def main(argv: Sequence[str] | None = None) -> int:
    parser = _build_parser()
    parsed, unparsed = parser.parse_known_args(argv)
    arguments = vars(parsed)
    if unparsed and ("overrides" not in arguments or any(word.startswith("-") for word in unparsed)):
        parser.error(f"unrecognized arguments: {' '.join(unparsed)}")
    if unparsed:  # argparse does not consume the overrides that follow an option
        arguments["overrides"] += unparsed
    process.configure_process()
    try:
        arguments.pop("command")(**arguments)
    except KeyboardInterrupt:
        print("sumlab: stopped; the same command resumes", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 141
    except (UserError, OSError) as error:
        print(f"sumlab: {error}", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        if not process.is_out_of_memory(error):
            raise
        print(f"sumlab: {process.MEMORY_ADVICE}", file=sys.stderr)
        return 1
    return 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sumlab", description="Train, run and score GECSum and SentMask summarizers.")
    parser.add_argument("--version", action="version", version=f"sumlab {VERSION}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name).add_commands(subparsers)
    return parser
