//! Kubernetes tells each pod about every Service near it, in variables named after the Service. For
//! one called `counterfoil` or `counterfoil-db` they look like misspelt settings.

/// `name` is without the prefix. `PORT=8080` is somebody's guess at a setting, and does not match.
pub(super) fn is_service_link(name: &str, value: &str) -> bool {
    let is_port = |text: &str| text.parse::<u16>().is_ok();
    let words: Vec<&str> = name.split('_').collect();
    (0..words.len()).any(|start| match words[start..] {
        ["SERVICE", "HOST"] => true,
        ["SERVICE", "PORT", ..] => is_port(value),
        ["PORT"] => ["tcp://", "udp://", "sctp://"].iter().any(|it| value.starts_with(it)),
        ["PORT", port, "TCP" | "UDP" | "SCTP"]
        | ["PORT", port, "TCP" | "UDP" | "SCTP", "PROTO" | "PORT" | "ADDR"] => is_port(port),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_port_is_a_link_only_in_the_form_that_kubernetes_writes(
            service in "([A-Z]{1,5}_){0,2}",
            port: u16,
        ) {
            let (name, url) = (format!("{service}PORT"), format!("tcp://10.0.0.1:{port}"));
            let (of_one_port, bare) = (format!("{name}_{port}_TCP_ADDR"), port.to_string());
            prop_assert!(is_service_link(&name, &url) && is_service_link(&of_one_port, "10.0.0.1"));
            prop_assert!(!is_service_link(&name, &bare));
        }
    }
}
