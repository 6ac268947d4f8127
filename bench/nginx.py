"""nginx, as the fixed-answer upstream and as the floor that a proxy can reach."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from . import chat
from .client import Connection, Endpoint
from .process import command, is_readable, require, scratch, server

# Without a master, the one process is the one worker, and it never tries to change user.
CONFIG = """
daemon off;
master_process off;
user root root;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    client_max_body_size 2m;
    client_body_buffer_size 2m;
    keepalive_requests 1000000000;
    keepalive_timeout 1h;
    {outside}
    server {{
        listen 127.0.0.1:{port};
        {inside}
    }}
}}
"""


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _nginx(name: str, path: str, inside: str, outside: str = "") -> Iterator[Endpoint]:
    with scratch() as home:
        port, config = _free_port(), home / "nginx.conf"
        config.write_text(CONFIG.format(port=port, inside=inside, outside=outside))
        arguments = ["nginx", "-e", "stderr", "-p", str(home), "-c", str(config)]
        # It writes its pid once it listens.
        with server(name, arguments, home, (home / "nginx.pid").exists) as pid:
            yield Endpoint(name, f"http://127.0.0.1:{port}{path}", pid)


@contextmanager
def upstream() -> Iterator[Endpoint]:
    # A bare `return` answers before the body has arrived. `mirror` makes nginx read all of it;
    # then `empty_gif` refuses the POST, which leads to the answer without touching the disk.
    locations = f"""
        location / {{ mirror /nothing; empty_gif; error_page 405 = @answer; }}
        location = /nothing {{ internal; return 204; }}
        location @answer {{ default_type application/json; return 200 '{chat.answer().decode()}'; }}
    """
    with _nginx("direct", "/v1", locations) as endpoint:
        with closing(Connection(endpoint)) as connection:
            message = endpoint.message(50_000)
            connection.send(message[:-1])
            early = is_readable(connection.socket.fileno(), 0.1)
            require(not early, "the upstream answers before it has read the whole request")
            connection.send(message[-1:])
            connection.read_text()
        yield endpoint


@contextmanager
def proxy(to: Endpoint, buffering: bool = True) -> Iterator[Endpoint]:
    url = urlsplit(to.base_url)
    pool = (
        f"upstream model {{ server {url.netloc}; keepalive 128; keepalive_requests 1000000000; }}"
    )
    location = f"""
        location / {{
            proxy_pass http://model;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_buffering {"on" if buffering else "off"};
        }}
    """
    with _nginx("nginx", url.path, location, pool) as endpoint:
        yield endpoint


def version() -> str:
    return command(["sh", "-c", "nginx -v 2>&1"]).output.split("/")[-1].strip()
