"""The deciding functions alone: no test here makes a connection or looks a name up."""

import pytest

from harness.formats.urls import named_in, normal, origin_of
from harness.policy.sites import Openable, permitted, reading_fault

DOCS = origin_of("https://docs.example.com")
NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.5 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.9 169.254.169.254 172.16.0.1 172.31.255.255
    192.0.0.8 192.0.0.192 192.88.99.1 192.168.1.1 198.18.0.1 168.63.129.16 224.0.0.1 239.255.255.250 240.0.0.1
    255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.5 ::ffff:0:10.0.0.5 64:ff9b::7f00:1
    64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2002:a00:5::1 2001::1 2001:db8::1 fc00::1 fd00:ec2::254 fe80::1
    fe80::1%eth0 fec0::1 ff02::1 ff0e::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_a_name_is_refused_a_private_address(address):
    assert permitted(DOCS, [address], [DOCS]) == []


def test_only_the_public_addresses_of_a_named_origin_are_left():
    public = ["93.184.215.14", "172.32.0.1", "2606:2800:21f:cb07::1", "64:ff9b::5db8:d70e"]
    assert permitted(DOCS, ["10.0.0.5", *public], [DOCS]) == public
    assert permitted(DOCS._replace(port=8443), public, [DOCS]) == []
    assert permitted(DOCS._replace(scheme="http"), public, [DOCS]) == []


def test_a_private_address_counts_only_as_the_person_wrote_it():
    written = origin_of("https://10.0.0.5")
    assert permitted(written, ["10.0.0.5"], [written]) == ["10.0.0.5"]
    assert permitted(DOCS, ["10.0.0.6", "10.0.0.5", "::ffff:10.0.0.5"], [DOCS, written]) == ["10.0.0.5"]
    assert permitted(DOCS, ["10.0.0.5"], [DOCS, written._replace(port=8443)]) == []


@pytest.mark.parametrize(
    "url",
    [
        *(
            "file:///etc/passwd",
            "javascript:1",
            "ftp://a.example",
            "//a.example",
            "a.example",
            "http://",
            "http://a..b",
        ),
        *("http://a.example@b.example", "http://a.example\\@b.example", "http://a.example\n", "http://*.example"),
        *("http://2130706433", "http://0x7f.1", "http://127.1", "http://010.0.0.1", "http://[1.2.3.4]", "http://[:]"),
        *("http://a.example:0", "http://a.example:65536", "http://a.example:8o", "http://bücher.example"),
    ],
)
def test_what_could_be_read_in_two_ways_has_no_origin(url):
    assert origin_of(url) is None and normal(url) is None


def test_an_address_has_one_spelling():
    assert normal("HTTPS://Docs.Example.com:443?q=a b#é") == "https://docs.example.com/?q=a%20b#%C3%A9"
    assert normal("http://[0:0::1]:8080/a%20b#") == "http://[::1]:8080/a%20b"


@pytest.mark.parametrize(
    ("method", "header"),
    [
        *((method, ("Accept", "*/*")) for method in ("POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "get")),
        *(
            ("GET", one)
            for one in [("Upgrade", "websocket"), ("Content-Length", "1"), ("transfer-encoding", "chunked")]
        ),
        *(("GET", (name, "DELETE")) for name in ("X-HTTP-Method-Override", "x_http_method", "X-Method-Override")),
    ],
)
def test_only_a_plain_read_passes(method, header):
    assert reading_fault(method, [header])
    assert not reading_fault("GET", [("Accept", "*/*")]) and not reading_fault("HEAD", [("Content-Length", "0")])


def test_a_model_only_chooses_among_known_addresses():
    openable = Openable([DOCS])
    openable.add(named_in(f"Read {DOCS}/a?v=1, [this]({DOCS}/b_(c)) and {DOCS}/#/app. Not https://other.example/."))
    for known in ("/", "/a?v=1", "/b_(c)", "/#/app"):
        assert openable.find(f"{DOCS}{known}") == f"{DOCS}{known}"
    assert openable.find(f"{DOCS}/a?v=1#secret") == f"{DOCS}/a?v=1"
    for composed in ("/a", "/a?v=1&secret", "/A?v=1", "/secret/../a?v=1", "/%61?v=1", ".other.example/"):
        assert openable.find(f"{DOCS}{composed}") is None
    assert openable.find("https://other.example/") is None
