"""Settings of storage."""

from typing import Annotated

from msgspec import Meta, Struct


class StorageSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Where alerts are kept, and for how long."""

    database: Annotated[str, Meta(description="The SQLite file; alerts.db in the state folder if empty.")] = ""
    max_days: Annotated[float, Meta(gt=0, le=36500, description="Days that the service keeps an alert.")] = 90
    max_megabytes: Annotated[
        float, Meta(ge=1, le=1e7, description="The size past which the service drops its oldest alerts.")
    ] = 2048
    eve_log: Annotated[str, Meta(description="A file that also gets every alert, one EVE event a line.")] = ""
    eve_log_megabytes: Annotated[
        float, Meta(ge=0, le=1e7, description="The size at which that file becomes FILE.1; 0 leaves it to logrotate.")
    ] = 256
    metrics: Annotated[
        str,
        Meta(pattern=r"^(.+:\d{1,5})?$", description="Where to serve Prometheus metrics, such as 127.0.0.1:9641."),
    ] = ""
