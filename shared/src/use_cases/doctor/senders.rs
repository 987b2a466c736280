//! The distinct addresses that mail comes from.

use std::collections::HashSet;
use std::time::Duration;

use lettre::Address;
use tokio::time::timeout;

use crate::store::brands;
use crate::use_cases::app::App;

pub(super) const PATIENCE: Duration = Duration::from_secs(1);
const MOST_STORED: i64 = 1000;

/// Each comes with what to call it.
pub(super) struct Senders {
    pub declared: Vec<(String, Address)>,
    /// Those of the stored brands that were changed last.
    pub stored: Vec<(String, Address)>,
    pub stored_in_all: usize,
}

impl Senders {
    /// One sender for each domain. The installation's own comes first.
    pub fn by_domain(&self) -> Vec<&Address> {
        let (all, mut seen) = (self.declared.iter().chain(&self.stored), HashSet::new());
        all.map(|(_, from)| from)
            .filter(|from| seen.insert(from.domain().to_ascii_lowercase()))
            .collect()
    }

    pub fn domains(&self) -> Vec<String> {
        self.by_domain().iter().map(|from| from.domain().to_ascii_lowercase()).collect()
    }

    /// A database that does not answer is another check's to report.
    pub async fn of(app: &App) -> Self {
        let whose = |brand: Option<&str>| match brand {
            Some(name) => format!("The sender of the brand {name}"),
            None => "The sender".into(),
        };
        let mut declared: Vec<(String, Address)> = Vec::new();
        for brand in &app.settings.brand.all {
            let from = brand.mail_from.as_ref().map(|from| from.email.clone());
            let from = from.filter(|from| declared.iter().all(|(_, earlier)| earlier != from));
            declared.extend(from.map(|from| (whose(brand.name()), from)));
        }
        let own = timeout(PATIENCE, brands::senders(&app.db, MOST_STORED)).await;
        let own = own.ok().and_then(Result::ok).unwrap_or_default();
        let stored: Vec<_> = (own.iter())
            .filter_map(|it| Some((whose(Some(&it.brand)), it.address.parse().ok()?)))
            .filter(|(_, from)| declared.iter().all(|(_, earlier)| earlier != from))
            .collect();
        let stored_in_all = own.first().map_or(0, |it| it.total - (own.len() - stored.len()));
        Self { declared, stored, stored_in_all }
    }
}
