//! Finding a stored brand, nearly always without asking the database.

use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::brands::is_name;
use tokio::time::timeout;

use super::recent::Recent;
use crate::mail::templates::{Templates, Theme};
use crate::settings::BrandSettings;
use crate::store::brands::{self, BrandKey, StoredBrand};
use crate::store::db::{Db, DbError};

/// A page must show its button whatever the database does.
const PAGES_WAIT_FOR: Duration = Duration::from_secs(1);

/// `None` stands for a host that no brand has.
type Known = Recent<BrandKey, Option<Arc<Theme>>>;

pub(crate) struct BrandCache {
    source: Arc<Source>,
    for_callers: Known,
    /// Apart, so that what strangers make up holds up no request and no email.
    for_pages: Known,
}

struct Source {
    db: Db,
    settings: Arc<BrandSettings>,
    templates: Arc<Templates>,
}

impl BrandCache {
    pub fn new(db: Db, settings: Arc<BrandSettings>, templates: Arc<Templates>) -> Self {
        let source = Arc::new(Source { db, settings, templates });
        Self { source, for_callers: Recent::new(), for_pages: Recent::new() }
    }

    pub fn forget(&self, name: &str) {
        for known in [&self.for_callers, &self.for_pages] {
            known.forget(|_, theme| theme.as_ref().is_none_or(|it| it.brand.name() == Some(name)));
        }
    }

    async fn find(&self, known: &Known, key: BrandKey) -> Result<Option<Arc<Theme>>, DbError> {
        if matches!(&key, BrandKey::Name(name) if !is_name(name)) {
            return Ok(None);
        }
        let source = Arc::clone(&self.source);
        let read = move |keys: Vec<BrandKey>| {
            let source = Arc::clone(&source);
            async move {
                let found = keys.iter().zip(brands::find(&source.db, &keys).await?);
                let answers = found.map(|(key, stored)| match stored {
                    Some(stored) => Some((Some(source.theme_of(&stored)), None)),
                    // Behind some proxies, every page is asked for at a host that no brand has.
                    None => matches!(key, BrandKey::Host(_)).then_some((None, None)),
                });
                Ok(answers.collect())
            }
        };
        Ok(known.get(key, read).await?.flatten())
    }

    pub async fn named(&self, name: &str) -> Result<Option<Arc<Theme>>, DbError> {
        self.find(&self.for_callers, BrandKey::Name(name.into())).await
    }

    pub async fn for_a_page(&self, key: BrandKey) -> Option<Arc<Theme>> {
        match timeout(PAGES_WAIT_FOR, self.find(&self.for_pages, key.clone())).await {
            Ok(Ok(found)) => found,
            _ => self.for_pages.last_seen(&key).flatten(),
        }
    }
}

impl Source {
    fn theme_of(&self, StoredBrand { name, values, .. }: &StoredBrand) -> Arc<Theme> {
        let (mut brand, faults) = self.settings.stored(name, values);
        for fault in faults {
            tracing::warn!(
                brand = name,
                key = fault.field,
                cause = fault.cause,
                "a value is passed over"
            );
        }
        self.templates.theme_for(brand.clone()).unwrap_or_else(|cause| {
            tracing::warn!(brand = name, key = "languages", cause, "a value is passed over");
            brand.languages.clone_from(&self.settings.default_brand().languages);
            self.templates.theme_for(brand).expect("the default brand has these languages")
        })
    }
}
