//! How emails and pages look, and whose they are.

use std::path::PathBuf;

use lettre::message::Mailbox;

use super::declarations::Declarations;
use super::reader::Reader;
use super::values;
use crate::mail::templates::Brand;

pub(crate) struct BrandSettings {
    pub brand: Brand,
    names: Vec<String>,
    pub templates_dir: Option<PathBuf>,
    pub mail_from: Option<Mailbox>,
    pub public_url: Option<String>,
}

impl BrandSettings {
    /// Of the declared brands.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

pub(super) fn read(reader: &mut Reader, declared: &mut Declarations) -> BrandSettings {
    let templates_dir = reader.get("TEMPLATES_DIR", values::folder);
    *declared = Declarations::read(templates_dir.as_deref());
    BrandSettings {
        names: declared.brands.iter().map(|table| table.name.clone()).collect(),
        brand: Brand::new(
            reader.get("PRODUCT_NAME", values::line).unwrap_or_default(),
            reader.get("LOGO_URL", values::web_url),
            reader.get("BRAND_COLOR", str::parse),
        ),
        templates_dir,
        mail_from: reader.get("MAIL_FROM", values::sender),
        public_url: reader.get("PUBLIC_URL", values::base_url),
    }
}
