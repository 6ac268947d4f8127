"""`tendle serve`: its setting, TLS, restarts, and the limits on connections."""

import os
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from harness.certificates import certify
from harness.team import Team
from harness.tendle import ORDINARY_USER, Tendle
from harness.waiting import PATIENCE_SECONDS, wait_until


def dial(listen: str, source: str = "127.0.0.1") -> socket.socket:
    port = int(listen.rpartition(":")[2])
    return socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS, (source, 0))


def answers(team: Team) -> bool:
    with suppress(OSError):
        return team.admin.api("GET", "/v1/whoami")[0] == 200
    return False


def test_a_machine_that_never_serves_has_no_accounts(keyless: Tendle) -> None:
    keyless.do("serve", "--off")
    for verb in (["audit"], ["token", "list"], ["account", "invite", "ada"]):
        refusal = keyless.attempt(*verb)
        assert (refusal.returncode, "`tendle serve`" in refusal.stderr) == (4, True)
    assert not (keyless.scratch / "state/accounts.db").exists()
    assert keyless.report("serve")["url"] == "http://127.0.0.1:7435"


def test_a_killed_or_restarted_daemon_listens_again_with_the_same_tokens(team: Team) -> None:
    # No session runs and no command is typed, so only the spawner can bring it back.
    team.server.kill_daemon()
    wait_until(lambda: answers(team), "the daemon is revived")
    team.server.do("daemon", "restart")
    assert answers(team)
    team.server.do("daemon", "stop")
    assert not answers(team)
    team.server.do("daemon", "start")
    assert answers(team)
    assert team.sign_in("admin", team.admin.password) != team.admin.token


def test_a_new_daemon_waits_for_a_port_that_is_taken(team: Team) -> None:
    team.server.do("daemon", "stop")
    with socket.create_server(("127.0.0.1", int(team.listen.rpartition(":")[2]))):
        assert team.server.report("list")["instances"] == []
        assert "cannot listen on" in team.server.attempt("serve").stderr
    wait_until(lambda: answers(team), "the daemon has the port")


def test_off_ends_connections_and_lasts_until_serve_repeats_the_setting(team: Team) -> None:
    with closing(team.connect()) as connection:
        connection.request(
            "GET", "/v1/whoami", None, {"Authorization": f"Bearer {team.admin.token}"}
        )
        connection.getresponse().read()
        team.server.do("serve", "--off")
        assert connection.sock.recv(1) == b""
    team.server.do("daemon", "restart")
    assert not answers(team)
    serving = team.server.report("serve")
    assert (serving["url"], serving["setup_link"], answers(team)) == (team.url, None, True)


def test_only_the_socket_can_change_what_is_served(team: Team) -> None:
    for method in ("POST", "DELETE"):
        assert team.admin.api(method, "/v1/serve")[0] == 403
    assert answers(team)


def test_a_setting_that_is_refused_leaves_the_last_at_work(team: Team, tmp_path: Path) -> None:
    (tmp_path / "other").mkdir()
    _, ours = certify(tmp_path)
    _, foreign = certify(tmp_path / "other", "DNS:elsewhere.test")
    os.mkfifo(tmp_path / "pipe")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, cause in (
            (["--listen", "0.0.0.0:0"], "unencrypted"),
            (["--listen", "7435"], "not an address"),
            (["--listen", f"127.0.0.1:{taken.getsockname()[1]}"], "cannot listen"),
            (["--url", "http://tendle.test"], "unencrypted"),
            (["--url", "https://tendle.test/path"], "a host and a port"),
            (["--url", "tendle.test"], "https://"),
            (ours[:2], "--tls-key"),
            ([*ours[:3], foreign[3]], "not the certificate's key"),
            ([*ours[:3], ours[1]], "no private key"),
            (["--tls-cert", ours[3], *ours[2:]], "no certificate"),
            ([*ours[:3], str(tmp_path / "pipe")], "regular file"),
            ([*ours[:3], "missing.pem"], "cannot read"),
            (foreign, "--url"),
        ):
            refusal = team.server.attempt("serve", *options)
            assert refusal.returncode != 0 and cause in refusal.stderr, options
    assert answers(team)
    assert team.server.report("serve")["url"] == team.url


@pytest.fixture
def on_low_port(sandbox: Tendle) -> Iterator[Team]:
    """A higher one may be held on another address by an earlier test's client."""
    with closing(Team(sandbox, port=7436)) as team:
        yield team


def test_the_same_port_can_be_opened_to_a_proxy(on_low_port: Team) -> None:
    team, everywhere = on_low_port, "0.0.0.0:7436"
    team.server.do("serve", "--listen", everywhere, "--behind-proxy", "--url", "https://t.test/")
    assert answers(team)
    assert team.begin()["verification_uri"] == "https://t.test/device"
    assert team.fetch("GET", "/device", None, {"Host": "t.test"}).status == 200
    assert team.admin.tendle.do("account", "invite", "ada").startswith("https://t.test/invitation/")


def test_a_key_that_sandboxes_could_read_is_refused(sandbox: Tendle, tmp_path: Path) -> None:
    # Its place is judged before it is read, so any public file of the system stands for a key.
    (tmp_path / "key.pem").symlink_to("/usr/bin/env")
    files = ("--tls-cert", str(tmp_path / "chain.pem"), "--tls-key", str(tmp_path / "key.pem"))
    refusal = sandbox.attempt("serve", "--listen", "127.0.0.1:0", *files)
    assert (refusal.returncode, "every sandbox could read" in refusal.stderr) == (1, True)


def test_uploads_and_exec_work_over_tls(sandbox: Tendle, tmp_path: Path) -> None:
    authority, options = certify(tmp_path)
    with closing(Team(sandbox, *options, authority=authority)) as team:
        laptop = team.member("ada").tendle
        laptop.prepare("head -c 3000000 /dev/urandom > data")
        laptop.run("--detach", "--", "sleep", "600")
        assert laptop.inside("cksum data") == laptop.prepare("cksum data")


def test_serve_takes_up_a_renewed_certificate_and_keeps_connections(
    keyless: Tendle, tmp_path: Path
) -> None:
    authority, options = certify(tmp_path)
    with closing(Team(keyless, *options, authority=authority)) as team:
        with closing(team.connect()) as old:
            old.request("GET", "/v1/whoami", None, {"Authorization": f"Bearer {team.admin.token}"})
            old.getresponse().read()
            certify(tmp_path)
            with pytest.raises(ssl.SSLCertVerificationError):
                team.fetch("GET", "/health")
            assert keyless.report("serve")["url"] == team.url
            assert answers(team)
            old.request("GET", "/health")
            assert old.getresponse().status == 200
        keyless.do("daemon", "restart")
        assert answers(team)


def test_a_stranger_who_stalls_is_cut_off_and_a_member_who_idles_is_not(
    keyless: Tendle, tmp_path: Path
) -> None:
    authority, options = certify(tmp_path)
    trust = ssl.create_default_context(cafile=authority)
    with closing(Team(keyless, *options, authority=authority)) as team, ExitStack() as opened:
        member = opened.enter_context(closing(team.connect()))
        member.request("GET", "/v1/whoami", None, {"Authorization": f"Bearer {team.admin.token}"})
        member.getresponse().read()
        silent, in_head, in_body = (dial(team.listen) for _ in range(3))
        in_head = trust.wrap_socket(in_head, server_hostname="localhost")
        in_head.sendall(b"GET /device HTTP/1.1\r\nHost: loc")
        in_body = trust.wrap_socket(in_body, server_hostname="localhost")
        in_body.sendall(b"POST /device HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        for each in (silent, in_head, in_body):
            opened.enter_context(each)

        assert (silent.recv(1), in_head.recv(1)) == (b"", b"")
        assert in_body.recv(12) == b"HTTP/1.1 408"
        member.request("GET", "/health")
        assert member.getresponse().status == 200


def test_one_address_has_only_so_many_connections(team: Team) -> None:
    def is_served(connection: socket.socket) -> bool:
        with suppress(ConnectionError):
            connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return connection.recv(4096).startswith(b"HTTP/1.1 200")
        return False

    def has_room() -> bool:
        with dial(team.listen, "127.0.0.2") as connection:
            return is_served(connection)

    with ExitStack() as opened:
        held = [opened.enter_context(dial(team.listen, "127.0.0.2")) for _ in range(256)]
        assert (is_served(held[-1]), has_room(), answers(team)) == (True, False, True)
    wait_until(has_room, "closed connections count no more")


def test_a_long_head_is_refused(team: Team) -> None:
    assert team.fetch("GET", "/health", None, {"X-Padding": "x" * 30_000}).status == 200
    with dial(team.listen) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Padding: ".ljust(32 << 10, b"x"))
        assert connection.recv(12) == b"HTTP/1.1 431"


def test_an_ordinary_user_is_told_of_low_ports_and_of_limits_that_cannot_be_set(
    sandbox: Tendle,
) -> None:
    if os.geteuid() != 0:
        pytest.skip("NOT CHECKED: a user without control groups; run the tests as root to check it")
    sandbox.hand_to(ORDINARY_USER)
    assert "needs root" in sandbox.attempt("serve", "--listen", "127.0.0.1:443").stderr
    said = sandbox.attempt("serve", "--listen", "127.0.0.1:0").stderr
    [command] = re.findall(r"no member's session can start.*`tendle (account limits .*)`", said)
    sandbox.do("account", "invite", "ada")
    assert command in sandbox.attempt("doctor").stdout
    sandbox.do(*command.split())
    assert "no member's session" not in sandbox.attempt("serve").stderr
    assert "their limits can be set" in sandbox.attempt("doctor").stdout
