//! The relay's certificate.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use openssl::pkey::PKey;
use openssl::x509::X509;
use tokio_native_tls::TlsAcceptor;
use tokio_native_tls::native_tls::{self, Identity, Protocol};

pub struct Certified {
    files: (PathBuf, PathBuf),
    at_start: TlsAcceptor,
}

impl Certified {
    pub fn read(files: (PathBuf, PathBuf)) -> Result<Self> {
        Ok(Self { at_start: acceptor(&files)?, files })
    }

    /// The files are read again, so that a renewal needs no restart.
    pub fn current(&self) -> TlsAcceptor {
        acceptor(&self.files).unwrap_or_else(|error| {
            tracing::warn!(cause = %error, "using the certificate from the start");
            self.at_start.clone()
        })
    }
}

fn acceptor((certificate, key): &(PathBuf, PathBuf)) -> Result<TlsAcceptor> {
    let chain =
        std::fs::read(certificate).context("COUNTERFOIL_RELAY_CERTIFICATE cannot be read")?;
    let key = std::fs::read(key).context("COUNTERFOIL_RELAY_PRIVATE_KEY cannot be read")?;
    let leaf = X509::from_pem(&chain).ok();
    let leaf = leaf.context("COUNTERFOIL_RELAY_CERTIFICATE must be a file of PEM certificates")?;
    let key = PKey::private_key_from_pem_passphrase(&key, b"").ok();
    let key =
        key.context("COUNTERFOIL_RELAY_PRIVATE_KEY must be a PEM key without a passphrase")?;
    ensure!(
        leaf.public_key()?.public_eq(&key),
        "COUNTERFOIL_RELAY_PRIVATE_KEY is not the key of the first certificate in COUNTERFOIL_RELAY_CERTIFICATE"
    );
    let identity = Identity::from_pkcs8(&chain, &key.private_key_to_pem_pkcs8()?)?;
    let mut builder = native_tls::TlsAcceptor::builder(identity);
    Ok(builder.min_protocol_version(Some(Protocol::Tlsv12)).build()?.into())
}
