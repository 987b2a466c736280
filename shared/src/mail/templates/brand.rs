//! Whose an email or a page is, and how it looks.

use counterfoil_rules::brands::BrandRules;
use lettre::message::Mailbox;
use minijinja::{Value, context};

use super::color::Color;

/// The settings make the default brand, and any other starts from what it [inherits](Self::inherited).
#[derive(Clone, Default)]
pub(crate) struct Brand {
    pub rules: BrandRules,
    pub product_name: Option<String>,
    pub mail_from: Option<Mailbox>,
    pub reply_to: Option<Mailbox>,
    pub public_url: Option<String>,
    pub app_url: Option<String>,
    pub support_url: Option<String>,
    pub footer: Option<String>,
    /// The declaration gives `footer`, if only as empty, so no shared phrase replaces it.
    pub has_own_footer: bool,
    pub logo_url: Option<String>,
    pub dark_logo_url: Option<String>,
    pub color: Option<Color>,
    /// Those on offer, the default first. Empty for all that are known.
    pub languages: Vec<String>,
}

impl Brand {
    /// What a brand takes from this one, given which keys it `declares`. It takes nothing that would
    /// show another product.
    pub fn inherited(&self, name: &str, declares: impl Fn(&str) -> bool) -> Self {
        let mut brand = Self { has_own_footer: declares("footer"), ..self.clone() };
        brand.rules.name = Some(name.into());
        if declares("languages") {
            brand.languages.clear();
        }
        if declares("product_name") {
            (brand.logo_url, brand.app_url) = (None, None);
        }
        if declares("product_name") || declares("logo_url") {
            brand.dark_logo_url = None;
        }
        brand
    }

    pub fn name(&self) -> Option<&str> {
        self.rules.name.as_deref()
    }

    /// That of its `public_url`, with any port, as a `Host` header has it.
    pub fn host(&self) -> Option<&str> {
        self.public_url.as_ref()?.split('/').nth(2)
    }

    pub fn product(&self) -> &str {
        self.product_name.as_deref().unwrap_or_default()
    }

    /// The blanks that any phrase may have.
    pub(super) fn blanks(&self) -> [(&'static str, &str); 2] {
        [("product", self.product()), ("footer", self.footer.as_deref().unwrap_or_default())]
    }

    /// What every template is given.
    pub(super) fn context(&self) -> Value {
        let color = self.color.unwrap_or_default();
        let dark_color = color.visible_in_dark_mode();
        context! {
            brand => self.name(),
            product => self.product(),
            app_url => self.app_url.as_deref(),
            support_url => self.support_url.as_deref(),
            footer => self.footer.as_deref(),
            logo_url => self.logo_url.as_deref(),
            dark_logo_url => self.dark_logo_url.as_deref(),
            color => color.to_string(),
            text_on_color => color.text_on_it().to_string(),
            border_color => color.visible_in_light_mode().to_string(),
            dark_color => dark_color.to_string(),
            text_on_dark_color => dark_color.text_on_it().to_string(),
        }
    }
}
