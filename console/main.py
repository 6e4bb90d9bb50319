"""The `weir` command. Only the module of the chosen command is imported, so none pays for another's libraries."""

import gc
import logging
import os
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from config.errors import WeirError
from config.places import SERVICE_CONFIG, SERVICE_PLACES, service_is_here
from config.settings import STATE_FILES, Settings, load_settings
from console.progress import erase_progress
from console.terminal import discard_output, printable


class Command(NamedTuple):
    help: str
    service: bool = False
    """On a host with the service, it works with the service's configuration, database and sockets."""


COMMANDS = {
    "demo": Command("replay the bundled capture"),
    "replay": Command("find the attacks in captures"),
    "flows": Command("print the connections in captures, with their features"),
    "alerts": Command("list, show and judge stored alerts", service=True),
    "web": Command("serve the console for the browser", service=True),
    "suppress": Command("list, add and remove rules that silence harmless traffic", service=True),
    "site": Command("retrain with your marks, learn a baseline for anomalies, or roll back", service=True),
    "subscribe": Command("print alerts as they are published", service=True),
    "blocks": Command("list blocks, and add or remove one by hand", service=True),
    "status": Command("say how the sensors and storage are doing", service=True),
    "check": Command("check the settings, and whether the span port looks right", service=True),
    "run": Command("watch an interface, with every stage in this process"),
    "sensor": Command("run the sensor alone, as its unit does", service=True),
    "detector": Command("run the detector alone, as its unit does", service=True),
    "storage": Command("run storage alone, as its unit does", service=True),
    "responder": Command("run the responder alone, as its unit does", service=True),
    "train": Command("train a model on labelled data"),
    "evaluate": Command("measure a model on labelled data"),
    "compare": Command("train and measure a grid of methods"),
    "rules": Command("print a model's tree or rules"),
    "download": Command("fetch NSL-KDD and KDD'99, and check their hashes"),
    "install": Command("install the systemd units and a commented configuration"),
    "keys": Command("make this host's keys, for links between hosts", service=True),
    "config": Command("print a commented configuration with every default", service=True),
}


class Parser(ArgumentParser):
    """Takes --config at every level, and fails in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_abbrev": False, **options})
        self.add_argument("--config", type=Path, metavar="FILE", default=SUPPRESS, help="a TOML file of settings")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}; see `{self.prog} --help`\n")


def _version() -> str:
    from importlib.metadata import version  # slow to import

    return f"weir {version('weir-nids')}"


def build_parser(words: list[str]) -> Parser:
    """A parser that lists every command, and knows the options of those among the words."""
    parser = Parser(
        prog="weir",
        description="A network intrusion sensor that decides by least expected cost.",
        epilog="Start with `weir demo`. `weir COMMAND --help` gives a command's options.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    chosen = next((word for word in words if word in COMMANDS), None)
    for name, command in COMMANDS.items():
        subparser = choices.add_parser(name, help=command.help, description=command.help)
        if name == chosen:
            import_module(f"console.commands.{name}").add_arguments(subparser)
    return parser


def read_settings(arguments: Namespace) -> Settings:
    """The settings for a command line. A stage calls it again to reload."""
    path = getattr(arguments, "config", None)
    overrides = {name: value for name, value in vars(arguments).items() if "." in name and value is not None}
    if COMMANDS[arguments.command].service and (path == SERVICE_CONFIG or (path is None and service_is_here())):
        return load_settings(SERVICE_CONFIG, overrides, SERVICE_PLACES)
    if path is None and service_is_here():  # a replay on this host should judge as its service does
        overrides["detector.site"] = str(SERVICE_PLACES.state / STATE_FILES["detector.site"])
    return load_settings(path, overrides)


class _LogFormat(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        erase_progress()
        prefix = "" if record.levelno < logging.WARNING else f"weir: {record.levelname.lower()}: "
        return prefix + printable(record.message)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_LogFormat())
    log = logging.getLogger("weir")
    log.handlers = [handler]
    log.setLevel(logging.INFO)
    log.propagate = False


def run(words: list[str]) -> int:
    """Carry out a command line, and return its exit status."""
    parser = build_parser(words)
    arguments = parser.parse_args(words)
    if arguments.command is None:
        print(_version() if arguments.version else parser.format_help().rstrip())
        return 0
    try:
        status = import_module(f"console.commands.{arguments.command}").run(arguments, read_settings(arguments))
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # as under `| head`
        discard_output()
        return 128 + signal.SIGPIPE
    except (WeirError, OSError) as error:
        print(f"weir: error: {printable(str(error))}", file=sys.stderr)
        return 1
    except UnicodeEncodeError as error:  # Python keeps such bytes of a command line, but no library takes them
        print(f"weir: error: {printable(error.object[:60])} is not UTF-8 text; type it again", file=sys.stderr)
        return 1
    except MemoryError:
        print("weir: error: out of memory; use less input at once, or lower the max_ settings", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def main() -> NoReturn:
    start_logging()
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(50_000)  # at the default of 700, collecting takes a tenth of the time that imports do
    words = sys.argv[1:]
    if {"demo", "replay", "flows", "run", "sensor", "detector"} & set(words[:1]):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and slow the start
    status = run(words)
    gc.freeze()  # spares the interpreter a long last collection of all that Numba has made
    sys.exit(status)
