//! How emails and pages look, and whose they are.

use std::path::PathBuf;
use std::time::Duration;

use counterfoil_rules::redirects::AllowedRedirects;
use url::Url;

use super::declarations::Declarations;
use super::reader::Reader;
use super::{Settings, values};
use crate::mail::templates::{Brand, Color, language_tag};

const LONGEST_FOOTER: usize = 1000;

pub(super) type Setter = fn(&mut Brand, &str) -> Result<(), String>;

/// What a brand can set. In capitals, each key is the setting of the default brand.
pub(super) const KEYS: [(&str, Setter); 10] = [
    ("product_name", |brand, text| set(&mut brand.product_name, values::line(text))),
    ("mail_from", |brand, text| set(&mut brand.mail_from, values::sender(text))),
    ("public_url", |brand, text| set(&mut brand.public_url, values::base_url(text))),
    ("reply_to", |brand, text| optional(&mut brand.reply_to, text, values::sender)),
    ("app_url", |brand, text| optional(&mut brand.app_url, text, values::web_url)),
    ("support_url", |brand, text| optional(&mut brand.support_url, text, support_url)),
    ("footer", |brand, text| optional(&mut brand.footer, text, footer)),
    ("logo_url", |brand, text| optional(&mut brand.logo_url, text, values::web_url)),
    ("dark_logo_url", |brand, text| optional(&mut brand.dark_logo_url, text, values::web_url)),
    ("brand_color", |brand, text| optional(&mut brand.color, text, str::parse::<Color>)),
];

/// `SEND_BUDGET` is the whole installation's, so the default brand has none of its own.
pub(super) const BUDGET_KEY: (&str, Setter) =
    ("send_budget", |brand, text| values::limit(text).map(|limit| brand.rules.send_budget = limit));

/// These take a list, and are called for each of its entries.
pub(super) const LIST_KEYS: [(&str, Setter); 2] = [
    ("allowed_redirects", |brand, text| {
        AllowedRedirects::entry(text).map(|entry| brand.rules.redirects.0.push(entry))
    }),
    ("languages", |brand, text| language(text).map(|tag| brand.languages.push(tag))),
];

pub(crate) struct BrandSettings {
    /// The default one first, and then the declared ones.
    pub all: Vec<Brand>,
    /// Of the declared ones.
    pub names: Vec<String>,
    pub templates_dir: Option<PathBuf>,
    /// The default one, as far as others inherit from it.
    pub(super) inheritable: Brand,
}

impl BrandSettings {
    pub fn default_brand(&self) -> &Brand {
        &self.all[0]
    }
}

pub(super) fn read(
    reader: &mut Reader,
    declared: &mut Declarations,
    redirects: &AllowedRedirects,
) -> BrandSettings {
    let templates_dir = reader.get("TEMPLATES_DIR", values::folder);
    *declared = Declarations::read(templates_dir.as_deref());
    let languages = reader.list("LANGUAGES", language).unwrap_or_default();
    let mut default = Brand { languages, ..Brand::default() };
    default.rules.redirects = redirects.clone();
    for (key, set) in KEYS {
        reader.get(&key.to_ascii_uppercase(), |text| set(&mut default, text));
    }
    // The one application would be the wrong one for other brands, so they do not inherit it.
    let app_url = default.app_url.clone().or_else(|| only_site(redirects));
    let mut all = vec![Brand { app_url, ..default.clone() }];
    for table in &mut declared.brands {
        let mut brand = default.inherited(&table.name, |key| table.has(key));
        for (key, set) in KEYS.into_iter().chain([BUDGET_KEY]) {
            table.get(key, |text| set(&mut brand, text));
        }
        for (key, add) in LIST_KEYS {
            table.each(key, |text| add(&mut brand, text));
        }
        all.push(brand);
    }
    let names = all.iter().filter_map(|brand| brand.rules.name.clone()).collect();
    BrandSettings { all, names, templates_dir, inheritable: default }
}

fn language(text: &str) -> Result<String, String> {
    language_tag(text).ok_or_else(|| "must be a language tag such as pt-BR".into())
}

/// Where the application must be, if every web address that is allowed is on one site.
fn only_site(AllowedRedirects(entries): &AllowedRedirects) -> Option<String> {
    let mut sites = entries.iter().map(Url::origin).filter(url::Origin::is_tuple);
    let first = sites.next().filter(|site| !site.ascii_serialization().contains('*'))?;
    sites.all(|site| site == first).then(|| format!("{}/", first.ascii_serialization()))
}

impl Settings {
    /// For previews, which say how long a code lasts.
    pub fn code_ttl(&self) -> Duration {
        self.policy.code_ttl
    }
}

fn set<T>(field: &mut Option<T>, value: Result<impl Into<T>, String>) -> Result<(), String> {
    value.map(|value| *field = Some(value.into()))
}

/// An empty value means none, so that a brand can decline what it would inherit.
fn optional<T, V: Into<T>>(
    field: &mut Option<T>,
    text: &str,
    parse: fn(&str) -> Result<V, String>,
) -> Result<(), String> {
    *field = None;
    if text.is_empty() { Ok(()) } else { set(field, parse(text)) }
}

fn support_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| match url.scheme() {
        "mailto" => url.path().contains('@'),
        scheme => scheme == "https",
    });
    url.ok_or_else(|| "must be an https:// URL, or mailto: and an address".into())
}

fn footer(text: &str) -> Result<String, String> {
    let footer = text.trim().replace("\r\n", "\n");
    let is_plain = !footer.contains(|character: char| character.is_control() && character != '\n');
    if is_plain && footer.chars().count() <= LONGEST_FOOTER {
        Ok(footer)
    } else {
        Err("must be plain text of at most 1,000 characters".into())
    }
}
