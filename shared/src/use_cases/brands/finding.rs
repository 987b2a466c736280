//! Which brand a request or a page means.

use std::sync::Arc;

use counterfoil_rules::receipts::DEFAULT_BRAND;

use crate::mail::templates::Theme;
use crate::store::brands::BrandKey;
use crate::store::db::DbError;
use crate::use_cases::app::App;

const LONGEST_HOST: usize = 260;

/// The stored brand that a page is shown in.
#[derive(Clone)]
pub(crate) struct PageBrand {
    pub theme: Arc<Theme>,
    /// Whether the link is of another brand than the one whose host it was opened at.
    pub is_astray: bool,
}

impl App {
    /// With no name, the default one. A declared brand comes before a stored one of its name.
    pub(crate) async fn brand(&self, name: Option<&str>) -> Result<Option<Arc<Theme>>, DbError> {
        match (self.templates.theme(name), name) {
            (None, Some(DEFAULT_BRAND)) => Ok(self.templates.theme(None)),
            (None, Some(name)) => self.brand_cache.named(name).await,
            (declared, _) => Ok(declared),
        }
    }

    /// The first declared brand, the default among them, whose links lead to this host.
    pub(crate) fn declared_at(&self, host: &str) -> Option<Arc<Theme>> {
        let mut declared = self.templates.brands().iter();
        self.templates.theme(declared.find(|brand| brand.host() == Some(host))?.name())
    }

    /// For a page at `host`, which `claimed` says is a stored brand's. The host's owner has the last word.
    pub(crate) async fn brand_of_page(
        &self,
        claimed: Option<BrandKey>,
        host: &str,
    ) -> Option<PageBrand> {
        let claimed = match claimed {
            Some(key) => self.brand_cache.for_a_page(key).await,
            None => None,
        };
        let is_at_home = claimed.as_ref().is_some_and(|it| it.brand.host() == Some(host));
        let owner = match self.declared_at(host) {
            Some(declared) => declared.brand.name().is_some().then_some(declared),
            None if is_at_home || host.len() > LONGEST_HOST => None,
            None => self.brand_cache.for_a_page(BrandKey::Host(host.into())).await,
        };
        let is_astray = owner
            .as_ref()
            .zip(claimed.as_ref())
            .is_some_and(|(owner, claimed)| owner.brand.name() != claimed.brand.name());
        owner.or(claimed).map(|theme| PageBrand { theme, is_astray })
    }
}
