"""Settings of the web console."""

from typing import Annotated

from msgspec import Meta, Struct


class WebSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The console in the browser. It listens on 127.0.0.1 only."""

    port: Annotated[int, Meta(ge=0, le=65535, description="The TCP port; 0 takes any that is free.")] = 8642
    token_file: Annotated[str, Meta(description="Holds the secret token; web.token in the state folder if empty.")] = ""
    proxy_hosts: Annotated[
        tuple[str, ...], Meta(description="Host names under which a reverse proxy on this machine serves the console.")
    ] = ()
