//! libpq's TLS options. tokio-postgres knows neither the verifying modes nor the files, so those
//! are taken out of the URL and given to the connector.

use counterfoil_rules::named_enum;
use native_tls::{Certificate, Identity, TlsConnector};
use openssl::pkey::PKey;
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::config::SslMode as Negotiation;

use super::tls::LazyTls;

const RDS_ROOTS: &str = include_str!("rds-roots.pem");

named_enum! {
    enum SslMode {
        Disable = "disable",
        Allow = "allow",
        Prefer = "prefer",
        Require = "require",
        VerifyCa = "verify-ca",
        VerifyFull = "verify-full",
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Security {
    mode: Option<SslMode>,
    root_file: Option<String>,
    certificate_file: Option<String>,
    key_file: Option<String>,
    key_password: SecretString,
}

impl Security {
    /// Returns whether the option is one of these.
    pub fn take_option(&mut self, name: &str, value: &str) -> Result<bool, String> {
        let file = || Some(value.to_owned()).filter(|file| !file.is_empty());
        match (name, value) {
            // node-postgres's name for what `require` means to libpq.
            ("sslmode", "no-verify") => self.mode = Some(SslMode::Require),
            ("sslmode", _) => {
                self.mode = Some(value.parse().map_err(|cause| format!("sslmode {cause}"))?)
            }
            // libpq takes this from JDBC's URLs.
            ("ssl", "true") => self.mode = self.mode.or(Some(SslMode::Require)),
            ("sslrootcert", _) => self.root_file = file(),
            ("sslcert", _) => self.certificate_file = file(),
            ("sslkey", _) => self.key_file = file(),
            ("sslpassword", _) => self.key_password = value.into(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Applies what the options imply for each other.
    pub fn settled(mut self) -> Result<Self, String> {
        self.mode = match (self.mode, self.root_file.as_deref()) {
            (None | Some(SslMode::VerifyFull), Some("system")) => Some(SslMode::VerifyFull),
            (Some(_), Some("system")) => {
                return Err("sslrootcert=system needs sslmode=verify-full".into());
            }
            (Some(SslMode::Require), Some(_)) => Some(SslMode::VerifyCa),
            (mode, _) => mode,
        };
        if self.certificate_file.is_some() != self.key_file.is_some() {
            return Err(
                "needs sslcert and sslkey together; the server's authority goes in sslrootcert"
                    .into(),
            );
        }
        Ok(self)
    }

    fn mode(&self) -> SslMode {
        self.mode.unwrap_or(SslMode::Prefer)
    }

    pub fn verifies_by_the_systems_roots(&self) -> bool {
        self.mode() >= SslMode::VerifyCa
            && self.root_file.as_deref().is_none_or(|it| it == "system")
    }

    pub fn negotiation(&self) -> Negotiation {
        match self.mode() {
            SslMode::Disable => Negotiation::Disable,
            SslMode::Allow | SslMode::Prefer => Negotiation::Prefer,
            _ => Negotiation::Require,
        }
    }

    pub fn connector(&self, host: &str) -> Result<LazyTls, String> {
        let mut builder = TlsConnector::builder();
        builder.danger_accept_invalid_certs(self.mode() < SslMode::VerifyCa);
        builder.danger_accept_invalid_hostnames(self.mode() < SslMode::VerifyFull);
        if let Some(pem) = self.trusted_roots(host)? {
            let roots = Certificate::stack_from_pem(&pem).ok().filter(|roots| !roots.is_empty());
            builder.disable_built_in_roots(true);
            for root in roots.ok_or("sslrootcert holds no PEM certificate")? {
                builder.add_root_certificate(root);
            }
        }
        if let Some(identity) = self.identity()? {
            builder.identity(identity);
        }
        let tls = LazyTls::new(builder);
        // Certain to be needed, so it is not left to the first request.
        if self.mode() >= SslMode::Require {
            tls.connector()?;
        }
        Ok(tls)
    }

    /// `None` stands for the system's roots.
    fn trusted_roots(&self, host: &str) -> Result<Option<Vec<u8>>, String> {
        match self.root_file.as_deref() {
            _ if self.mode() < SslMode::VerifyCa => Ok(None),
            Some("system") => Ok(None),
            Some(file) => read("sslrootcert", file).map(Some),
            None if host.ends_with(".rds.amazonaws.com") => match rds_roots(host) {
                roots if roots.is_empty() => {
                    Err("is in a region whose RDS roots are not built in; give sslrootcert".into())
                }
                roots => Ok(Some(roots.into_bytes())),
            },
            None => Ok(None),
        }
    }

    fn identity(&self) -> Result<Option<Identity>, String> {
        let (Some(certificate), Some(key)) = (&self.certificate_file, &self.key_file) else {
            return Ok(None);
        };
        // native-tls reads only PKCS #8, and Cloud SQL, among others, hands out PKCS #1.
        let password = self.key_password.expose_secret().as_bytes();
        let give_password = |buffer: &mut [u8]| {
            let length = password.len().min(buffer.len());
            buffer[..length].copy_from_slice(&password[..length]);
            Ok(length)
        };
        let key = PKey::private_key_from_pem_callback(&read("sslkey", key)?, give_password)
            .and_then(|key| key.private_key_to_pem_pkcs8())
            .map_err(|_| "sslkey holds no PEM private key, or sslpassword does not open it")?;
        let identity = Identity::from_pkcs8(&read("sslcert", certificate)?, &key);
        identity.map(Some).map_err(|_| "sslcert holds no PEM certificate".into())
    }
}

fn read(option: &str, file: &str) -> Result<Vec<u8>, String> {
    std::fs::read(file).map_err(|error| format!("{option} cannot be read: {error}"))
}

/// Only the roots that can have signed for `host`: parsing all of them would slow a cold start.
fn rds_roots(host: &str) -> String {
    let wanted = if host.contains(".proxy-") { Some("proxy") } else { host.rsplit('.').nth(3) };
    let labelled = RDS_ROOTS.split("# ").filter_map(|entry| entry.split_once('\n'));
    labelled.filter(|(label, _)| Some(*label) == wanted).map(|(_, pem)| pem).collect()
}

#[cfg(test)]
mod tests {
    use openssl::x509::X509;

    use super::*;

    fn security(options: &[(&str, &str)]) -> Result<Security, String> {
        let mut security = Security::default();
        for (name, value) in options {
            assert!(security.take_option(name, value)?);
        }
        security.settled()
    }

    #[test]
    fn an_rds_host_trusts_the_roots_of_its_region_or_of_the_proxy() {
        let count = |host| Certificate::stack_from_pem(rds_roots(host).as_bytes()).unwrap().len();
        assert_eq!(count("db.c1a2b3.eu-west-1.rds.amazonaws.com"), 3);
        assert_eq!(count("db.proxy-c1a2b3.eu-west-1.rds.amazonaws.com"), 5);
        let verifying = security(&[("sslmode", "verify-full")]).unwrap();
        let elsewhere = verifying.trusted_roots("db.c1.xx-none-1.rds.amazonaws.com");
        assert!(elsewhere.unwrap_err().contains("sslrootcert"));
    }

    #[test]
    fn the_newer_regions_have_their_own_self_signed_roots() {
        for region in ["ca-west-1", "il-central-1", "mx-central-1", "ap-east-2", "ap-southeast-7"] {
            let pem = rds_roots(&format!("db.c1a2b3.{region}.rds.amazonaws.com"));
            let roots = X509::stack_from_pem(pem.as_bytes()).unwrap();
            assert_eq!(roots.len(), 3, "{region}");
            for root in roots {
                assert!(format!("{:?}", root.subject_name()).contains(region));
                assert!(root.verify(&root.public_key().unwrap()).unwrap());
            }
        }
    }

    #[test]
    fn modes_follow_libpq() {
        let mode = |options: &[_]| security(options).map(|security| security.mode());
        assert_eq!(mode(&[]), Ok(SslMode::Prefer));
        assert_eq!(
            mode(&[("sslmode", "require"), ("sslrootcert", "/ca.pem")]),
            Ok(SslMode::VerifyCa)
        );
        assert_eq!(mode(&[("sslrootcert", "system")]), Ok(SslMode::VerifyFull));
        assert_eq!(mode(&[("ssl", "true")]), Ok(SslMode::Require));
        assert!(mode(&[("sslmode", "strict")]).is_err());
    }
}
