//! Whose an email or a page is, and how it looks.

use lettre::message::Mailbox;
use minijinja::{Value, context};

use super::color::Color;

/// The settings make the default brand, and a declared one is laid [`over`](Self::over) it.
#[derive(Clone, Default)]
pub(crate) struct Brand {
    /// The default brand has none.
    pub name: Option<String>,
    pub product_name: Option<String>,
    pub mail_from: Option<Mailbox>,
    pub reply_to: Option<Mailbox>,
    pub public_url: Option<String>,
    pub app_url: Option<String>,
    pub support_url: Option<String>,
    pub footer: Option<String>,
    pub logo_url: Option<String>,
    pub dark_logo_url: Option<String>,
    pub color: Option<Color>,
}

impl Brand {
    /// Takes what it leaves out from `default`.
    pub fn over(self, default: &Self) -> Self {
        let default = default.clone();
        // With a logo of its own, the default's dark one would show another brand at night.
        let dark_logo_url = default.dark_logo_url.filter(|_| self.logo_url.is_none());
        Self {
            name: self.name,
            product_name: self.product_name.or(default.product_name),
            mail_from: self.mail_from.or(default.mail_from),
            reply_to: self.reply_to.or(default.reply_to),
            public_url: self.public_url.or(default.public_url),
            app_url: self.app_url.or(default.app_url),
            support_url: self.support_url.or(default.support_url),
            footer: self.footer.or(default.footer),
            logo_url: self.logo_url.or(default.logo_url),
            dark_logo_url: self.dark_logo_url.or(dark_logo_url),
            color: self.color.or(default.color),
        }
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
            brand => self.name.as_deref(),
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
