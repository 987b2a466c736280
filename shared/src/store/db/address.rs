//! `DATABASE_URL` as libpq reads it. tokio-postgres knows neither the verifying modes nor
//! `sslrootcert`, so those are taken out and given to the TLS connector.

use std::str::FromStr;
use std::time::Duration;

use counterfoil_rules::named_enum;
use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Config, Host, SslMode as Negotiation};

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

#[derive(Clone, Debug)]
pub struct DatabaseAddress {
    pub(in crate::store) config: Config,
    mode: SslMode,
    root_file: Option<String>,
}

impl FromStr for DatabaseAddress {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err("must start with postgres:// or postgresql://".into());
        }
        let (base, query) =
            url.rsplit_once('?').filter(|(_, query)| query.contains('=')).unwrap_or((url, ""));
        let (mut mode, mut root_file, mut kept) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => {
                    mode = Some(value.parse().map_err(|cause| format!("sslmode {cause}"))?)
                }
                Some(("sslrootcert", value)) => {
                    root_file = Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
                }
                _ => kept.push(pair),
            }
        }
        let mode = match (mode, root_file.as_deref()) {
            (None | Some(SslMode::VerifyFull), Some("system")) => SslMode::VerifyFull,
            (Some(_), Some("system")) => {
                return Err("sslrootcert=system needs sslmode=verify-full".into());
            }
            (Some(SslMode::Require), Some(_)) => SslMode::VerifyCa,
            (mode, _) => mode.unwrap_or(SslMode::Prefer),
        };

        let mut config: Config = format!("{base}?{}", kept.join("&")).parse().map_err(|error| {
            let cause =
                std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
            format!("is not a PostgreSQL URL: {cause}")
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("names no host".into());
        }
        config.ssl_mode(match mode {
            SslMode::Disable => Negotiation::Disable,
            SslMode::Allow | SslMode::Prefer => Negotiation::Prefer,
            _ => Negotiation::Require,
        });
        if config.get_application_name().is_none() {
            config.application_name("counterfoil");
        }
        config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_mins(1)));
        Ok(Self { config, mode, root_file })
    }
}

impl DatabaseAddress {
    /// The same server and TLS rules, as another user.
    pub fn as_user(&self, user: &str, password: &str) -> Self {
        let mut address = self.clone();
        address.config.user(user).password(password);
        address
    }

    /// The same TLS rules and database, at another endpoint.
    pub fn at(&self, host: &str, port: Option<u16>) -> Self {
        let mut config = Config::new();
        config.host(host).port(port.or(self.config.get_ports().first().copied()).unwrap_or(5432));
        config.ssl_mode(self.config.get_ssl_mode());
        if let Some(database) = self.config.get_dbname() {
            config.dbname(database);
        }
        Self { config, ..self.clone() }
    }

    pub(in crate::store) fn tls(&self) -> Result<LazyTls, String> {
        let mut builder = TlsConnector::builder();
        builder.danger_accept_invalid_certs(self.mode < SslMode::VerifyCa);
        builder.danger_accept_invalid_hostnames(self.mode < SslMode::VerifyFull);
        if let Some(pem) = self.trusted_roots()? {
            let roots = Certificate::stack_from_pem(&pem).ok().filter(|roots| !roots.is_empty());
            builder.disable_built_in_roots(true);
            for root in roots.ok_or("sslrootcert holds no PEM certificate")? {
                builder.add_root_certificate(root);
            }
        }
        let tls = LazyTls::new(builder);
        // Certain to be needed, so it is not left to the first request.
        if self.mode >= SslMode::Require {
            tls.connector()?;
        }
        Ok(tls)
    }

    /// `None` stands for the system's roots.
    fn trusted_roots(&self) -> Result<Option<Vec<u8>>, String> {
        match (self.root_file.as_deref(), self.config.get_hosts().first()) {
            _ if self.mode < SslMode::VerifyCa => Ok(None),
            (Some("system"), _) => Ok(None),
            (Some(file), _) => std::fs::read(file)
                .map(Some)
                .map_err(|error| format!("sslrootcert cannot be read: {error}")),
            (None, Some(Host::Tcp(host))) if host.ends_with(".rds.amazonaws.com") => {
                match rds_roots(host) {
                    roots if roots.is_empty() => {
                        Err("is in a region whose RDS roots are not built in; give sslrootcert"
                            .into())
                    }
                    roots => Ok(Some(roots.into_bytes())),
                }
            }
            (None, _) => Ok(None),
        }
    }
}

/// Only the roots that can have signed for `host`: parsing all of them would slow a cold start.
fn rds_roots(host: &str) -> String {
    let wanted = if host.contains(".proxy-") { Some("proxy") } else { host.rsplit('.').nth(3) };
    let labelled = RDS_ROOTS.split("# ").filter_map(|entry| entry.split_once('\n'));
    labelled.filter(|(label, _)| Some(*label) == wanted).map(|(_, pem)| pem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_rds_host_trusts_the_roots_of_its_region_or_of_the_proxy() {
        let count = |host| Certificate::stack_from_pem(rds_roots(host).as_bytes()).unwrap().len();
        assert_eq!(count("db.c1a2b3.eu-west-1.rds.amazonaws.com"), 3);
        assert_eq!(count("db.proxy-c1a2b3.eu-west-1.rds.amazonaws.com"), 5);
        let elsewhere: DatabaseAddress =
            "postgres://u@db.c1.xx-none-1.rds.amazonaws.com/d?sslmode=verify-full".parse().unwrap();
        assert!(elsewhere.trusted_roots().unwrap_err().contains("sslrootcert"));
    }

    #[test]
    fn modes_follow_libpq() {
        let mode = |query| {
            format!("postgres://u:p@h/d{query}")
                .parse::<DatabaseAddress>()
                .map(|address| address.mode)
        };
        assert_eq!(mode(""), Ok(SslMode::Prefer));
        assert_eq!(mode("?sslmode=require&sslrootcert=%2Fca.pem"), Ok(SslMode::VerifyCa));
        assert_eq!(mode("?connect_timeout=3&sslrootcert=system"), Ok(SslMode::VerifyFull));
        assert!(mode("?sslmode=strict").is_err());
    }
}
