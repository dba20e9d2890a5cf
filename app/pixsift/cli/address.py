"""Where the server listens, and how its user gets there: by browser, or through SSH."""

import errno
import getpass
import html
import ipaddress
import os
import socket
import sys
import threading
import webbrowser
from pathlib import Path

from pixsift.errors import UnavailableError
from pixsift.settings import Settings

PORT_FILE = "port"


def listen(host: str, port: int | None, default_port: int) -> socket.socket:
    """A port that was asked for is never swapped for another."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = (host, default_port if port is None else port)
        listener = socket.create_server(address, family=family)
    except (OSError, OverflowError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return listen(host, 0, default_port)
        raise UnavailableError(
            f"Cannot listen on {host}: {error}. Choose another --host or --port."
        ) from None
    # Connections inherit this. Without it, each small answer waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def note_port(listener: socket.socket, home: Path) -> None:
    """For the links of `pixsift user`, whose secrets must not go to another server's port."""
    (home / PORT_FILE).write_text(str(listener.getsockname()[1]))


def last_port(home: Path, default_port: int) -> int:
    try:
        return int((home / PORT_FILE).read_text())
    except (OSError, ValueError):
        return default_port


def host_names(host: str, listener: socket.socket) -> frozenset[str]:
    """The names by which other machines reach the server. A loopback one has none."""
    if _address(listener).is_loopback:
        return frozenset()
    return frozenset(name.lower() for name in (host, socket.gethostname(), socket.getfqdn()))


def announce(listener: socket.socket, page: str, settings: Settings, open_browser: bool) -> None:
    address, port = _address(listener), listener.getsockname()[1]
    host = f"[{address}]" if address.version == 6 else str(address)
    direct = f"http://{socket.gethostname() if address.is_unspecified else host}:{port}"
    link = (settings.public_url or direct) + page
    print(f"pixsift is running. Keep this link to yourself, as it signs you in:\n\n    {link}\n")
    if _has_display():
        if open_browser:
            _open(link, settings.home)
    elif address.is_loopback and not settings.public_url:
        print("From another machine, first run this there:\n")
        print(f"    ssh -N -L {port}:{host}:{port} {getpass.getuser()}@{socket.gethostname()}\n")
    print("Press Ctrl+C to stop.", flush=True)


def _address(listener: socket.socket) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    return ipaddress.ip_address(listener.getsockname()[0])


def _has_display() -> bool:
    if "SSH_CONNECTION" in os.environ:
        return False
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _open(link: str, home: Path) -> None:
    """Through a private file, because any user can read a browser's command line."""
    page = home / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">')
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
