use std::str::FromStr;

use serde::Serialize;
use url::Url;

#[derive(Clone, Copy)]
pub(crate) struct Color([u8; 3]);

impl FromStr for Color {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.strip_prefix('#').unwrap_or(text);
        let long: String = if digits.len() == 3 {
            digits.chars().flat_map(|digit| [digit; 2]).collect()
        } else {
            digits.into()
        };
        let mut channels = [0; 3];
        hex::decode_to_slice(long, &mut channels)
            .map_err(|_| "must be a colour such as #2454d6")?;
        Ok(Self(channels))
    }
}

impl Color {
    /// Whether black has the better contrast on it, by WCAG's relative luminance.
    fn is_light(self) -> bool {
        let [red, green, blue] = self.0.map(|channel| (f64::from(channel) / 255.0).powf(2.2));
        0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18
    }
}

/// What every template is given.
#[derive(Clone, Serialize)]
pub(crate) struct Brand {
    pub product: String,
    logo_url: Option<String>,
    color: String,
    text_on_color: &'static str,
}

impl Brand {
    pub fn new(product: String, logo: Option<Url>, color: Option<Color>) -> Self {
        let color = color.unwrap_or(Color([0x24, 0x54, 0xd6]));
        let text_on_color = if color.is_light() { "#000000" } else { "#ffffff" };
        Self {
            product,
            logo_url: logo.map(String::from),
            color: format!("#{}", hex::encode(color.0)),
            text_on_color,
        }
    }
}
