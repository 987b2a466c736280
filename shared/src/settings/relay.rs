//! Where the relay listens, and how logins to it are kept secret.

use std::net::SocketAddr;
use std::path::PathBuf;

use super::reader::Reader;
use super::values;

pub struct RelaySettings {
    /// `None` leaves it to the command.
    pub listen: Option<SocketAddr>,
    /// The PEM files of the certificate and of its private key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

pub(super) fn read(reader: &mut Reader) -> RelaySettings {
    let listen = reader.get("RELAY_LISTEN", values::socket);
    let [certificate, key] = ["RELAY_CERTIFICATE", "RELAY_PRIVATE_KEY"]
        .map(|name| reader.get(name, |path| Ok(PathBuf::from(path))));
    let off = |text: &str| (text == "off").then_some(()).ok_or("can only be off".into());
    let is_off = reader.get("RELAY_TLS", off).is_some();
    match (&certificate, &key) {
        (Some(_), None) => reader.require("RELAY_PRIVATE_KEY"),
        (None, Some(_)) => reader.require("RELAY_CERTIFICATE"),
        (Some(_), Some(_)) if is_off => reader.complain("RELAY_TLS", "cannot be off with a certificate"),
        (None, None) if !is_off && listen.is_some_and(|it| !it.ip().is_loopback()) => reader.complain(
            "RELAY_LISTEN",
            "is not on loopback, so API keys would cross the network unencrypted; set \
             COUNTERFOIL_RELAY_CERTIFICATE and COUNTERFOIL_RELAY_PRIVATE_KEY, or COUNTERFOIL_RELAY_TLS=off",
        ),
        _ => {}
    }
    RelaySettings { listen, identity: certificate.zip(key) }
}
