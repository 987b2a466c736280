//! The brand's colour, and the shades of it that stay visible in light and dark mode.

use std::fmt;
use std::str::FromStr;

/// What WCAG asks between a control and its surroundings.
const VISIBLE_CONTRAST: f64 = 3.0;
const BLACK: Color = Color([0; 3]);
const WHITE: Color = Color([255; 3]);
/// The card that a button stands on in dark mode, as the layouts have it.
const DARK_CARD: Color = Color([0x1c, 0x1f, 0x26]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Color([u8; 3]);

impl Default for Color {
    fn default() -> Self {
        Self([0x24, 0x54, 0xd6])
    }
}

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

impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "#{}", hex::encode(self.0))
    }
}

impl Color {
    /// Black or white, whichever reads better on it.
    pub(super) fn text_on_it(self) -> Self {
        if self.contrast(BLACK) > self.contrast(WHITE) { BLACK } else { WHITE }
    }

    pub(super) fn visible_in_light_mode(self) -> Self {
        self.visible_on(WHITE)
    }

    pub(super) fn visible_in_dark_mode(self) -> Self {
        self.visible_on(DARK_CARD)
    }

    /// Mixed with as little black or white as it takes.
    fn visible_on(self, background: Self) -> Self {
        let opposite = background.text_on_it();
        let mut shades = (0..50).map(|step| self.mixed(opposite, f64::from(step) / 50.0));
        shades.find(|shade| shade.contrast(background) >= VISIBLE_CONTRAST).unwrap_or(opposite)
    }

    fn mixed(self, other: Self, share: f64) -> Self {
        Self(std::array::from_fn(|index| {
            let (own, other) = (f64::from(self.0[index]), f64::from(other.0[index]));
            (own + (other - own) * share).round() as u8
        }))
    }

    /// WCAG's contrast ratio, from 1 to 21.
    fn contrast(self, other: Self) -> f64 {
        let ratio = (self.luminance() + 0.05) / (other.luminance() + 0.05);
        ratio.max(ratio.recip())
    }

    fn luminance(self) -> f64 {
        let [red, green, blue] = self.0.map(|channel| match f64::from(channel) / 255.0 {
            dim @ ..=0.04045 => dim / 12.92,
            level => ((level + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contrast_agrees_with_the_known_limit_for_grey_on_white() {
        let on_white = |grey| Color([grey; 3]).contrast(WHITE);
        assert!(on_white(0x76) >= 4.5 && on_white(0x77) < 4.5);
    }

    #[test]
    fn every_colour_gives_a_visible_button_with_readable_text() {
        let levels = || (0..=255).step_by(17);
        let pairs = || levels().flat_map(move |green| levels().map(move |blue| (green, blue)));
        for color in levels().flat_map(|red| pairs().map(move |(g, b)| Color([red, g, b]))) {
            let dark = color.visible_in_dark_mode();
            assert!(dark.contrast(DARK_CARD) >= 3.0, "{color}");
            assert!(color.visible_in_light_mode().contrast(WHITE) >= 3.0, "{color}");
            for fill in [color, dark] {
                assert!(fill.contrast(fill.text_on_it()) >= 4.5, "{fill}");
            }
            assert_eq!(color.to_string().parse(), Ok(color));
        }
    }

    #[test]
    fn a_colour_that_is_visible_stays_as_it_is() {
        let green: Color = "#0a7d55".parse().unwrap();
        assert_eq!((green.visible_in_light_mode(), green.visible_in_dark_mode()), (green, green));
    }
}
