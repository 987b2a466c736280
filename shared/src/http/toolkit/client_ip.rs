//! Whose request it is, for `IP_LIMIT`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::request::Parts;

use super::Problem;

/// Who opened the connection, according to the socket or to API Gateway.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// Each trusted proxy appends the address that it saw, so the client is `hops` from the end.
/// Whatever stands before that was written by the client.
pub(super) fn of(request: &Parts, hops: usize) -> IpAddr {
    let peer =
        request.extensions.get().map_or(Ipv4Addr::UNSPECIFIED.into(), |Peer(address)| *address);
    let headers = request.headers.get_all("x-forwarded-for").iter();
    let mut entries = headers.flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let entry = hops.checked_sub(1).and_then(|skipped| entries.nth_back(skipped));
    entry.and_then(|entry| parse(str::from_utf8(entry).ok()?)).unwrap_or(peer)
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
