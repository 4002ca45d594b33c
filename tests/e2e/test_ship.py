import json
import os
import random
import re
import socket
import struct
import time

import pyarrow
import pytest
from ship_fleet import COLUMNS, DAY, Fleet, csv_rows, end, feed

from harness import BIN, CHECKOUT, run, table_xml, wait_until


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_two_servers_end_with_every_row_once_through_cuts_stalls_and_kills(fleet, seed):
    dice = random.Random(seed)
    servers = [fleet.server(name).up() for name in "ab"]
    toml = 'delete_after = "0s"\n' + "".join(
        server.toml(f'timeout = "1s"\ncompression = {level}')
        for level, server in enumerate(servers)
    )
    hosts = {f"feed-{n}": fleet.host(f"host-{n}") for n in range(3)}
    producers = {source: host.producer(source) for source, host in hosts.items()}
    shippers = {source: host.ship(toml) for source, host in hosts.items()}
    counts = dict.fromkeys(hosts, 0)

    def produce_until(condition):
        def step():
            for source, producer in producers.items():
                first, counts[source] = counts[source], counts[source] + dice.randint(1, 400)
                feed(producer, csv_rows(first, counts[source]))
            return condition()

        wait_until(step)

    events = ["cut", "stall", "kill shipper", "kill server", "restart producer"] * 6
    dice.shuffle(events)
    for event in events:
        source, server = dice.choice(list(hosts)), dice.choice(servers)
        passed = server.proxy.bytes_passed + dice.randint(1, 5000)
        produce_until(lambda proxy=server.proxy, passed=passed: proxy.bytes_passed > passed)
        if event == "kill shipper":
            shippers[source].kill()
            shippers[source] = hosts[source].ship(toml)
        elif event == "kill server":
            server.down()
            produce_until(lambda: True)
            server.up()
        elif event == "restart producer":
            end(producers[source])
            producers[source] = hosts[source].producer(source)
        else:
            towards_server = dice.random() < 0.7
            server.proxy.plan(
                event, dice.randint(0, 4000 if towards_server else 60), towards_server
            )
            produce_until(server.proxy.has_struck)

    for producer in producers.values():
        end(producer)
    for server in servers:
        server.expect(counts)
        server.run("status")
    for host in hosts.values():
        wait_until(lambda host=host: len(host.log_files()) == 1, "all but the last log to go")


def test_a_server_that_is_down_holds_up_neither_the_other_nor_its_own_return(fleet):
    near, far = fleet.server("a").up(), fleet.server("b").up()
    far.down()
    host = fleet.host()
    host.add("feed", 0, 100)
    host.add("feed", 100, 300)
    shipper = host.ship('delete_after = "0s"\n' + near.toml() + far.toml())
    near.expect({"feed": 300})
    host.wait_for_metric("lag_bytes", near, 0)
    assert (host.metric("connected", far), host.metric("lag_logs", far)) == (0, 2)
    assert host.metric("lag_bytes", far) > 3000
    assert host.metric("lag_seconds", far) > 0
    assert len(host.log_files()) == 2

    far.up()
    far.expect({"feed": 300})
    shipper.wait_for_output("deleted")
    assert [path.suffix for path in host.log_files()] == [".000002"]
    host.add("feed", 300, 310)
    far.expect({"feed": 310})
    shipper.stop()


def test_a_dry_run_ships_and_deletes_nothing(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 10)
    host.add("feed", 10, 20)
    host.ship('delete_after = "0s"\n' + server.toml(), "--dry-run").wait_for_output("would delete")
    server.expect({"feed": 20})
    assert len(host.log_files()) == 2


def test_routes_go_by_table_and_by_hash_of_source(fleet):
    fleet.schemas += [table_xml(name, COLUMNS) for name in ("Audit.Rows", "Local.Rows")]
    a, b, host = fleet.server("a").up(), fleet.server("b").up(), fleet.host()
    sources = [f"feed-{n}" for n in range(6)]
    for source in sources:
        host.add(source, 0, 10)
    host.add("clerk", 0, 5, "Audit.Rows")
    host.add("clerk", 0, 5, "Local.Rows")
    toml = a.toml() + b.toml()
    toml += '[[route]]\ntables = "audit.*"\nto = ["a", "b"]\n'
    toml += '[[route]]\ntables = ["Test.Rows"]\nshard = [{to = "a"}, {to = "b"}]\n'
    assert "no route matches Local.Rows" in host.ship_once(toml).stderr

    plan = host.ship_once(toml, "--check").stdout
    shards = {s: [name for name in sources if f"{name}: {s.name}\n" in plan] for s in (a, b)}
    # A change of the hash would send a source's kept logs to a second shard.
    assert shards[a] == ["feed-0", "feed-2", "feed-3", "feed-4"]
    assert sorted(shards[a] + shards[b]) == sources
    for server, names in shards.items():
        server.expect(dict.fromkeys(names, 10))
        server.expect({"clerk": 5}, "Audit.Rows")
        assert len(server.mirrors()) == len(names) + 1


def test_a_log_is_known_by_its_id_whatever_became_of_its_files(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 5000)
    first = host.log_files()[0]
    host.ship_once(server.toml("compression = 3"))
    assert 0 < host.metric("wire_bytes_total", server) < host.metric("sent_bytes_total", server) / 2
    assert [path.read_bytes() for path in server.mirrors()] == [first.read_bytes()]
    server.run("ingest")
    server.mirrors()[0].unlink()

    host.add("feed", 5000, 5010)
    first.rename(host.logs / "renamed")
    second = host.log_files()[0]
    packed = pyarrow.compress(second.read_bytes(), "zstd", asbytes=True)
    host.file("root/logs/old/packed", packed)
    second.unlink()
    host.ship_once(server.toml())
    server.expect({"feed": 5010})
    assert len(server.mirrors()) == 1


def test_a_mirror_is_compressed_and_deleted_like_any_log_and_never_sent_again(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 1000)
    host.ship_once(server.toml())
    server.run("merge", "Test.Rows", DAY)
    for flags, suffixes in [([], [".zst"]), (["--log-retention", "0s"], [])]:
        server.run("purge", "Test.Rows", DAY, *flags)
        assert [path.suffix for path in server.mirrors()] == suffixes
        host.ship_once(server.toml())
        assert host.metric("sent_bytes_total", server) == 0
    server.expect({"feed": 1000})


def test_a_crashed_producers_torn_tail_is_left_behind(fleet):
    server, host = fleet.server().up(), fleet.host()
    producer = host.producer("feed")
    feed(producer, csv_rows(0, 100))
    host.ship('delete_after = "0s"\n' + server.toml())
    server.expect({"feed": 100})
    producer.kill()
    [log] = host.log_files()
    whole = log.read_bytes()
    with log.open("ab") as file:
        file.write(b"half of a frame's header")
    host.add("feed", 100, 150)
    server.expect({"feed": 150})
    wait_until(lambda: not log.exists(), "the crashed log's deletion")
    assert whole in [path.read_bytes() for path in server.mirrors()]


def test_a_mirror_that_a_power_loss_tore_heals_when_its_sender_returns(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 10)
    host.ship_once(server.toml())
    server.expect({"feed": 10})
    server.down()
    host.add("feed", 10, 5000)
    whole = host.log_files()[1].read_bytes()
    name = f"{server.mirrors()[0].stem}.{int.from_bytes(whole[24:32], 'little'):06}"
    torn = server.file(f"root/logs/shipped/{name}", whole[:8192] + bytes(4096) + whole[12288:-40])
    server.up()
    wait_until(lambda: server.run("status", status=None).returncode == 1, "the damage to show")

    host.ship_once(server.toml())
    assert torn.read_bytes() == whole
    server.expect({"feed": 5000})
    wait_until(lambda: server.run("status", status=None).returncode == 0, "a healthy status")


def test_a_damaged_log_stops_only_its_own_source_and_goes_on_once_restored(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("bad", 0, 1000)
    host.add("good", 0, 10)
    log = host.log_files()[0]
    whole = log.read_bytes()
    log.write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    assert f"{log} at offset" in host.ship_once(server.toml(), status=1).stderr
    assert host.metric("stuck_logs", server) == 1
    server.expect({"good": 10})

    host.ship(server.toml()).wait_for_output("checksum")
    log.write_bytes(whole)
    server.expect({"bad": 1000, "good": 10})
    host.wait_for_metric("stuck_logs", server, 0)


def test_damage_is_given_up_on_the_server_and_the_log_is_kept(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 1000)
    host.add("feed", 1000, 1010)
    log = host.log_files()[0]
    whole = log.read_bytes()
    log.write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    host.ship_once(server.toml(), status=1)
    copy = server.file(f"root/logs/{log.name}", log.read_bytes())
    server.run("log", "skip", copy)
    server.wait_for_rows("Test.Rows", 10)
    message = host.ship_once('delete_after = "0s"\n' + server.toml(), status=1).stderr
    assert "the server gave up some of this log" in message
    assert log.exists()


def test_two_hosts_with_one_source_name_show_in_status_and_lose_nothing(fleet):
    server = fleet.server().up()
    for name in ("east", "west"):
        assert "shipped by" not in server.run("status").stdout
        host = fleet.host(name)
        host.add("feed", 0, 10)
        host.ship_once(f'host = "{name}"\n' + server.toml())
    server.wait_for_rows("Test.Rows", 20)
    server.down()
    [warning] = json.loads(server.run("status", "--json").stdout)["warnings"]
    assert "Test.Rows source feed was shipped by 2 hosts" in warning
    assert "east:" in warning
    assert "west:" in warning


def test_only_a_read_write_token_ships_and_no_token_is_logged(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 10)
    server.file("root/tokens/wrong", "not-this-servers-token\n")
    output = ""
    for token, cause in [("wrong", "not one of this server's"), ("read-only", "is read-only")]:
        message = host.ship_once(server.toml(token=token), status=1).stderr
        assert cause in message
        output += message
    assert not server.mirrors()

    shipper = host.ship(server.toml())
    server.expect({"feed": 10})
    tokens = [path.read_text().strip() for path in (server.root / "tokens").iterdir()]
    # The open connection ends with its token, and the next reads the new one from the same file.
    (server.root / "tokens" / "read-write").unlink()
    server.daemon.reload()
    wait_until((server.root / "tokens" / "read-write").exists, "a new token")
    host.add("feed", 10, 20)
    shipper.wait_for_output("not one of this server's")
    server.expect({"feed": 20})
    output += shipper.output() + server.daemon.output()
    assert not [token for token in tokens if token in output]


def test_a_malformed_message_ends_its_connection_with_the_cause_and_harms_nothing(fleet):
    server, host = fleet.server().up(), fleet.host()
    preamble = b"\x89TRSHP\r\n" + struct.pack("<I", 1)

    def text(value):
        return struct.pack("<I", len(value)) + value

    def message(kind, body=b""):
        return struct.pack("<IB", len(body), kind) + body

    hello = message(1, text(server.token("read-write").encode()) + text(b"a\nhost"))
    for messages, cause in [
        (message(6), b"did not begin with its token"),
        (struct.pack("<IB", 10_000, 1), b"past the limit of 8192"),
        (hello + struct.pack("<IB", 2**31, 4), b"past the limit"),
        (hello + message(2, struct.pack("<I", 2**31)), b"too many logs"),
        (hello + message(3, text(b"a header")), b"a field needs"),
        (hello + message(4, b"frames"), b"frames of no log"),
        (hello + message(5, b"not zstd"), b"compressed frames are damaged"),
        (hello + message(99), b"wrong kind"),
    ]:
        with socket.create_connection(server.proxy.address.split(":")) as connection:
            connection.sendall(preamble + messages)
            assert cause in connection.makefile("rb").read()
    assert "a?host connected" in server.daemon.output()
    host.add("feed", 0, 10)
    host.ship_once(server.toml())
    server.expect({"feed": 10})


def test_tls_ships_only_to_the_server_that_the_certificate_names(fleet):
    server, host = fleet.server(), fleet.host()
    certificates = {}
    for name, subject in [("right", "IP:127.0.0.1"), ("other", "DNS:other.invalid")]:
        certificates[name] = server.certificate(name, subject)
    host.add("feed", 0, 50_000)

    def serve(name):
        server.up('[tls]\ncertificate = "{}"\nkey = "{}"\n'.format(*certificates[name]))

    def ship(name, **options):
        return host.ship_once(server.toml(f'ca_file = "{certificates[name][0]}"'), **options)

    serve("other")
    assert "mismatch" in ship("other", status=1).stderr
    server.down()
    serve("right")
    assert "not trusted" in ship("other", status=1).stderr
    assert "not trusted" in host.ship_once(server.toml("tls = true"), status=1).stderr
    assert "TLS" in host.ship_once(server.toml(), status=1).stderr
    assert not server.mirrors()
    ship("right")
    server.expect({"feed": 50_000})


def test_sighup_takes_a_new_server_and_keeps_the_old_settings_over_a_mistake(fleet):
    a, b, host = fleet.server("a").up(), fleet.server("b").up(), fleet.host()
    host.add("feed", 0, 10)
    shipper = host.ship(a.toml())
    a.expect({"feed": 10})
    configuration = host.folder / "ship.toml"
    before = configuration.read_text()
    configuration.write_text(before + "adress = 1\n")
    shipper.reload()
    shipper.wait_for_output("the old configuration stays")
    host.add("feed", 10, 20)
    a.expect({"feed": 20})
    configuration.write_text(before + b.toml())
    shipper.reload()
    b.expect({"feed": 20})


def test_the_last_log_goes_after_a_week_and_a_later_producer_still_follows_on(fleet):
    server, host = fleet.server().up(), fleet.host()
    host.add("feed", 0, 10)
    os.utime(host.log_files()[0], (0, time.time() - 8 * 86400))
    host.ship('delete_after = "1h"\n' + server.toml()).wait_for_output("deleted")
    host.add("feed", 10, 20)
    server.expect({"feed": 20})


SERVER = '[[server]]\nname = "a"\naddress = "db.invalid:7462"\n'


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (SERVER + "tls = false", "ship.toml:5: .*only a loopback address"),
        (SERVER + 'token_file = "none"', "ship.toml:5: .*cannot read the token"),
        (SERVER + 'ca_file = "none"', "ship.toml:5: .*cannot load the TLS authorities"),
        (SERVER + SERVER, "another server has this address"),
        (SERVER + '[[route]]\nto = ["b"]', "no .*server.* is named 'b'"),
        (SERVER + "[[route]]\nto = []", "must name one or more"),
        ('[[server]]\naddress = "db.invalid"', "is not an address"),
        ('delete_after = "1h"\n' + SERVER, "takes these logs in itself"),
        ("", "at least one"),
    ],
)
def test_a_mistake_in_the_configuration_is_named_before_any_connection(tailrace, toml, message):
    for folder in ("logs", "intraday"):
        (tailrace.root / folder).mkdir(parents=True)
    path = tailrace.file("ship.toml", f'logs = "root/logs"\n{toml}\n')
    env = {"TAILRACE_TOKEN": "a-token-for-this-test"}
    assert re.search(
        message, tailrace.fails("--config", path, "--check", program="tailrace-ship", env=env)
    )


def test_the_sample_configuration_is_sound_and_uses_tls(tailrace):
    (tailrace.folder / "logs").mkdir()
    tailrace.file("db1.token", "a-token-for-this-test")
    sample = (CHECKOUT / "config" / "ship.toml").read_text().replace("/var/log/tailrace", "logs")
    path = tailrace.file("ship.toml", sample)
    assert ":7462, TLS" in tailrace.run("--config", path, "--check", program="tailrace-ship").stdout


def test_the_program_links_none_of_the_servers_large_libraries():
    libraries = run("ldd", BIN / "tailrace-ship").stdout
    assert "libzstd" in libraries
    assert not re.search("libarrow|libparquet|libgrpc|libduckdb", libraries)
