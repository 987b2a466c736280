//! How emails and pages look, and whose they are.

use std::path::PathBuf;
use std::time::Duration;

use counterfoil_rules::redirects::AllowedRedirects;
use url::Url;

use super::declarations::Declarations;
use super::reader::Reader;
use super::{Settings, values};
use crate::mail::templates::{Brand, Color};

const LONGEST_FOOTER: usize = 1000;

type Setter = fn(&mut Brand, &str) -> Result<(), String>;

/// What a brand can set. In capitals, each key is the setting of the default brand.
const KEYS: [(&str, Setter); 10] = [
    ("product_name", |brand, text| set(&mut brand.product_name, values::line(text))),
    ("mail_from", |brand, text| set(&mut brand.mail_from, values::sender(text))),
    ("reply_to", |brand, text| set(&mut brand.reply_to, values::sender(text))),
    ("public_url", |brand, text| set(&mut brand.public_url, values::base_url(text))),
    ("app_url", |brand, text| set(&mut brand.app_url, values::web_url(text))),
    ("support_url", |brand, text| set(&mut brand.support_url, support_url(text))),
    ("footer", |brand, text| set(&mut brand.footer, footer(text))),
    ("logo_url", |brand, text| set(&mut brand.logo_url, values::web_url(text))),
    ("dark_logo_url", |brand, text| set(&mut brand.dark_logo_url, values::web_url(text))),
    ("brand_color", |brand, text| set(&mut brand.color, text.parse::<Color>())),
];

pub(crate) struct BrandSettings {
    /// The default one first, and then the declared ones.
    pub all: Vec<Brand>,
    pub templates_dir: Option<PathBuf>,
}

impl BrandSettings {
    pub fn default_brand(&self) -> &Brand {
        &self.all[0]
    }

    /// Of the declared brands.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().filter_map(|brand| brand.name.as_deref())
    }
}

pub(super) fn read(
    reader: &mut Reader,
    declared: &mut Declarations,
    redirects: &AllowedRedirects,
) -> BrandSettings {
    let templates_dir = reader.get("TEMPLATES_DIR", values::folder);
    *declared = Declarations::read(templates_dir.as_deref());
    let mut default = Brand::default();
    for (key, set) in KEYS {
        reader.get(&key.to_ascii_uppercase(), |text| set(&mut default, text));
    }
    let mut all = vec![default];
    for table in &mut declared.brands {
        let mut brand = Brand { name: Some(table.name.clone()), ..Brand::default() };
        for (key, set) in KEYS {
            table.get(key, |text| set(&mut brand, text));
        }
        all.push(brand.over(&all[0]));
    }
    // After the others have been made, since the one application would be the wrong one for them.
    all[0].app_url = all[0].app_url.take().or_else(|| only_site(redirects));
    BrandSettings { all, templates_dir }
}

/// Where the application must be, if every web address that is allowed is on one site.
fn only_site(AllowedRedirects(entries): &AllowedRedirects) -> Option<String> {
    let mut sites = entries.iter().map(Url::origin).filter(url::Origin::is_tuple);
    let first = sites.next()?;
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
