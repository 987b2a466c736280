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
