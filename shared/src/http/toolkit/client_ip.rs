//! Whose request it is, for `IP_LIMIT`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::request::Parts;

use super::Problem;

/// Who opened the connection, according to the socket or to API Gateway.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// Each trusted proxy appends the address that it saw, so the client is `hops` from the end.
/// Whatever stands before that was written by the client. With no number, the proxies are
/// those that have a private address.
pub(super) fn of(request: &Parts, hops: Option<usize>) -> IpAddr {
    let peer =
        request.extensions.get().map_or(Ipv4Addr::UNSPECIFIED.into(), |Peer(address)| *address);
    let headers = request.headers.get_all("x-forwarded-for").iter();
    let entries = headers.flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let mut nearest_first = entries.rev().map(|entry| parse(str::from_utf8(entry).ok()?));
    if let Some(hops) = hops {
        return hops.checked_sub(1).and_then(|skipped| nearest_first.nth(skipped)?).unwrap_or(peer);
    }
    // An entry that is no address ends the walk, since nothing says that a proxy wrote the next.
    let mut client = peer;
    while is_private(client)
        && let Some(Some(earlier)) = nearest_first.next()
    {
        client = earlier;
    }
    client
}

/// Whether no connection from the internet can come from it.
fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            // The range of carrier-grade NAT, which Kubernetes and Tailscale use too.
            let is_shared = matches!(v4.octets(), [100, 64..=127, ..]);
            v4.is_loopback() || v4.is_private() || v4.is_link_local() || is_shared
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local(),
    }
}

/// Proxies and frameworks write an address bare or in brackets, with or without a port or a zone.
fn parse(text: &str) -> Option<IpAddr> {
    let text = text.trim();
    let without_zone = |host: &str| host.split('%').next()?.parse().ok().map(IpAddr::V6);
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, "")) => without_zone(host),
        Some((host, port)) => port.strip_prefix(':')?.parse::<u16>().ok().and(without_zone(host)),
        None => (text.parse().ok())
            .or_else(|| text.parse().ok().map(|socket: SocketAddr| socket.ip()))
            .or_else(|| without_zone(text)),
    }
}

/// The `client_ip` that an application passed on, if it did.
pub(crate) fn end_user(client_ip: Option<String>) -> Result<Option<IpAddr>, Problem> {
    let invalid = || Problem::invalid("client_ip", "must be an IPv4 or IPv6 address");
    client_ip.map(|text| parse(&text).ok_or_else(invalid)).transpose()
}

#[cfg(test)]
mod tests {
    use std::net::Ipv6Addr;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn without_a_number_only_private_addresses_are_taken_for_proxies() {
        let client = |peer: &str, headers: &[&str]| {
            let request = axum::http::Request::builder().extension(Peer(peer.parse().unwrap()));
            let request =
                headers.iter().fold(request, |it, list| it.header("x-forwarded-for", *list));
            of(&request.body(()).unwrap().into_parts().0, None).to_string()
        };
        let private = "127.0.0.1 10.0.0.1 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 \
            100.127.0.1 ::1 fd00::1 fe80::1 ::ffff:10.0.0.1";
        for proxy in private.split(' ') {
            assert_eq!(client(proxy, &["198.51.100.9, 192.0.2.1", proxy]), "192.0.2.1", "{proxy}");
            assert_eq!(client(proxy, &[]), proxy);
        }
        for public in "172.32.0.1 100.63.0.1 100.128.0.1 2001:db8::1 ::ffff:192.0.2.7".split(' ') {
            assert_eq!(client(public, &["192.0.2.1"]), public);
            assert_eq!(client("10.0.0.1", &["192.0.2.1", public]), public);
        }
        for (list, expected) in [
            ("nonsense, 192.0.2.1:4711, [fd00::1]", "192.0.2.1"),
            ("192.0.2.1, unknown, 10.0.0.2", "10.0.0.2"),
            ("192.0.2.1, unknown", "10.0.0.1"),
            ("", "10.0.0.1"),
            ("192.168.0.7, 10.0.0.2", "192.168.0.7"),
        ] {
            assert_eq!(client("10.0.0.1", &[list]), expected, "{list}");
        }
    }

    #[test]
    fn what_is_not_one_address_is_refused() {
        for text in ["", "unknown", "[::1", "[::1]80", "[::1]:x", "192.0.2.1:", "::1, ::2"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_spelling_is_the_same_address(v4: Ipv4Addr, v6: Ipv6Addr, port: u16) {
            for text in [format!(" {v4} "), format!("{v4}:{port}")] {
                prop_assert_eq!(parse(&text), Some(v4.into()));
            }
            for host in [v6.to_string(), format!("{v6}%eth0")] {
                for text in [format!("[{host}]"), format!("[{host}]:{port}"), host] {
                    prop_assert_eq!(parse(&text), Some(v6.into()));
                }
            }
        }
    }
}
