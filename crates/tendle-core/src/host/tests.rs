use proptest::prelude::*;

use super::*;

fn reach(patterns: &str, target: &str) -> Option<Reach> {
    let allowed: Vec<_> = patterns.split(' ').map(|pattern| pattern.parse().unwrap()).collect();
    Target::parse(target, 443).unwrap().reach(&allowed)
}

#[test]
fn a_pattern_has_one_spelling() {
    for (typed, shown) in [
        (" Example.org. ", "example.org"),
        ("example.org/", "example.org"),
        ("https://example.org/", "example.org"),
        ("HTTP://localhost:8080/simple?page=a:b", "localhost:8080"),
        ("*.Example.com.:443", "*.example.com:443"),
        ("*", "*"),
        ("*:443", "*:443"),
        ("my_db:5432", "my_db:5432"),
        ("[0:0::1]", "[::1]"),
        ("[::ffff:10.0.0.5]:80", "10.0.0.5:80"),
    ] {
        let pattern: HostPattern = typed.parse().unwrap();
        assert_eq!(pattern.to_string(), shown);
        assert_eq!(shown.parse(), Ok(pattern));
    }
}

#[test]
fn what_could_be_misread_is_neither_a_pattern_nor_a_target() {
    let odd = ". a..b a.b.. -f a;b $(a) a'b é.com a\x1b[2J a,b me@a.com a.com/path 10.0.0.0/8 \
               a: a:0 a:+1 a:65536 a:1:2 ::1 [::1 [a] [fe80::1%1] *a.com a.*.com *. *.*.com \
               *.0.0.1 127.1 0177.0.0.1 0x7f.0.0.1 0X7F000001 2130706433 127.0.0.1. 0";
    let (long_label, long_name) = ("a".repeat(64), "a.".repeat(128));
    for text in odd.split(' ').chain(["", "a b", &long_label, &long_name]) {
        assert!(text.parse::<HostPattern>().is_err(), "{text:?}");
        assert_eq!(Target::parse(text, 80), None, "{text:?}");
    }
    assert_eq!(Target::parse("*", 80), None);
}

#[test]
fn a_pattern_covers_every_port_unless_it_names_one() {
    assert_eq!(reach("a.com", "A.com.:22"), Some(Reach::Anywhere));
    assert_eq!(reach("a.com:443", "a.com"), Some(Reach::Anywhere));
    assert_eq!(reach("a.com:443 *:443", "a.com:22"), None);
}

#[test]
fn a_wildcard_covers_only_the_names_under_its_domain() {
    assert_eq!(reach("*.a.com", "b.a.com"), Some(Reach::Public));
    assert_eq!(reach("*.a.com", "c.b.a.com"), Some(Reach::Public));
    for other in ["a.com", "ba.com", "b.a.com.org", "10.0.0.5"] {
        assert_eq!(reach("*.a.com", other), None, "{other}");
    }
    assert_eq!(reach("a.com", "b.a.com"), None);
}

#[test]
fn only_naming_a_host_leads_beyond_the_public_internet() {
    assert_eq!(reach("*", "10.0.0.5"), Some(Reach::Public));
    assert_eq!(reach("* db:5432", "db:22"), Some(Reach::Public));
    assert_eq!(reach("* db:5432 *", "db:5432"), Some(Reach::Anywhere));
}

#[test]
fn special_addresses_are_not_public() {
    let special = "0.0.0.0 0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 \
                   168.63.129.16 169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 \
                   192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 \
                   ::ffff:0:127.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 3fff::1 fc00::1 \
                   fd12::1 fe80::1 fec0::1 ff02::1";
    for address in special.split(' ') {
        assert!(!is_public(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn the_neighbours_of_special_ranges_are_public() {
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 \
                  168.63.129.17 172.15.255.255 172.32.0.0 223.255.255.255 2001:200::1 2a00::1";
    for address in public.split(' ') {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}

proptest! {
    #[test]
    fn an_ipv4_address_is_judged_alike_in_every_wrapping(bits: u32) {
        let expected = is_public(IpAddr::V4(bits.into()));
        let bits = u128::from(bits);
        for wrapped in [0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80] {
            prop_assert_eq!(is_public(IpAddr::V6(wrapped.into())), expected);
        }
    }
}

#[test]
fn only_this_machines_names_are_loopback() {
    for host in ["localhost", "LocalHost", "127.0.0.2", "::1", "[::1]"] {
        assert!(super::is_loopback(host), "{host}");
    }
    for host in ["", "localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", "[::]"] {
        assert!(!super::is_loopback(host), "{host}");
    }
}
