"""Taking a port, or saying in one line why not."""

import socket

from channels_core.errors import ConfigError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise ConfigError(f"Can't listen on {host}:{port}: {reason}. Try another --port.") from None
