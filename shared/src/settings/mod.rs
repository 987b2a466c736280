//! Every setting, checked once at start and kept in small typed parts. A process loads them together
//! with its [`needs`]: the parts that have no default, and that it cannot do without.

mod access;
mod brand;
mod database;
mod declarations;
mod feedback;
pub mod needs;
mod policy;
mod process;
mod reader;
mod recognition;
mod relay;
mod retention;
mod stored_brand;
pub(crate) mod transports;
mod values;
pub(crate) mod webhook;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use brand::BrandSettings;
pub use database::DatabaseSettings;
use declarations::Declarations;
use needs::Needs;
pub use process::ProcessSettings;
use reader::Reader;

use counterfoil_rules::policy::Policy;

use crate::mail::templates::Templates;
use webhook::Webhook;

pub use reader::{PREFIX, SettingsError, read_list_file};
pub use relay::RelaySettings;
pub use retention::RetentionSettings;

pub struct Settings {
    pub process: ProcessSettings,
    pub relay: RelaySettings,
    pub retention: RetentionSettings,
    pub webhook: Option<Arc<Webhook>>,
    pub(crate) access: access::AccessSettings,
    pub(crate) policy: Policy,
    pub(crate) brand: Arc<BrandSettings>,
    pub(crate) transports: transports::TransportSettings,
    pub(crate) feedback: feedback::FeedbackSettings,
    database: Option<DatabaseSettings>,
}

/// The process's variables. One that is not Unicode is kept, so that it can be complained about.
pub fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    })
}

/// Every setting's name, without the prefix.
pub fn names() -> BTreeSet<String> {
    let mut reader = Reader::new([]);
    Settings::read(&mut reader);
    reader.known
}

impl Settings {
    /// Names every setting that is wrong or unknown, needed or not, and every needed one that is missing.
    pub fn load<N: Needs>(
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(Self, N), SettingsError> {
        let mut reader = Reader::new(variables);
        let settings = Self::read(&mut reader);
        for name in N::names().into_iter().collect::<BTreeSet<_>>() {
            reader.require(name);
        }
        reader.finish()?;
        let needed =
            N::pick(&settings).ok_or_else(|| SettingsError::missing(&N::names().join(", ")))?;
        Ok((settings, needed))
    }

    /// Reads and checks the files of `TEMPLATES_DIR`.
    pub fn templates(&self) -> Result<Templates, SettingsError> {
        Templates::load(&self.brand.all, self.brand.templates_dir.as_deref(), &self.policy.flows)
            .map_err(|cause| SettingsError::invalid("TEMPLATES_DIR", cause))
    }

    fn read(reader: &mut Reader) -> Self {
        let mut declared = Declarations::default();
        let (database, process) = (database::read(reader), process::read(reader));
        let access = access::read(reader);
        let settings = Self {
            database,
            process,
            relay: relay::read(reader),
            brand: Arc::new(brand::read(reader, &mut declared, &access.allowed_redirects)),
            access,
            transports: transports::read(reader),
            feedback: feedback::read(reader),
            webhook: webhook::read(reader).map(Arc::new),
            retention: retention::read(reader),
            policy: policy::read(reader, &mut declared),
        };
        declared.finish().into_iter().for_each(|fault| reader.complain("TEMPLATES_DIR", fault));
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fault_is_named_and_no_value_is_quoted() {
        let given = [
            ("IP_LIMT", "5/1m"),
            ("CODE_TTL", "soon"),
            ("TOKEN_KEYS", "hunter2"),
            ("MAIL_FROM", " "),
        ];
        let variables = given.map(|(name, value)| (format!("{PREFIX}{name}"), value.to_owned()));
        let error = Settings::load::<needs::MailFrom>(variables).err().unwrap();
        assert_eq!(
            error.0,
            [
                "COUNTERFOIL_TOKEN_KEYS entry 1 must have at least 32 characters; `counterfoil keygen` makes one",
                "COUNTERFOIL_CODE_TTL must be a duration such as 250ms, 15m or 90d",
                "COUNTERFOIL_MAIL_FROM is not set",
                "COUNTERFOIL_IP_LIMT is not a setting; did you mean COUNTERFOIL_IP_LIMIT?",
            ]
        );
    }

    #[test]
    fn the_settings_page_lists_exactly_the_real_settings() {
        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md"))
                .unwrap();
        let first_cells =
            page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
        let flows = counterfoil_rules::flows::Flows::built_in();
        let documented: BTreeSet<String> = first_cells
            .flat_map(|(names, _)| names.split("`, `"))
            .flat_map(|name| {
                flows
                    .iter()
                    .map(|flow| name.replace("<FLOW>", &flow.name.as_str().to_ascii_uppercase()))
            })
            .collect();
        assert_eq!(documented, names());
    }
}
