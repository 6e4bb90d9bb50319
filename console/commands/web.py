"""`weir web`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from config.settings import Settings
from console import options
from console.web.token import read_token, sign_in_link


def add_arguments(parser: ArgumentParser) -> None:
    options.add_database(parser)
    parser.add_argument("--port", dest="web.port", type=options.whole_number, metavar="N", help="the port to listen on")
    parser.add_argument("--link", action="store_true", help="only print the link that signs in to a running console")


def run(arguments: Namespace, settings: Settings) -> None:
    token = read_token(Path(settings.web.token_file))
    if arguments.link:
        print(sign_in_link(settings.web.port, token))
    else:
        from console.web.server import serve  # slow to import

        serve(settings, token)
