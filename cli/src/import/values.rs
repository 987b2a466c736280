//! Values as databases and spreadsheets write them.

/// With what Excel writes in German, French, Spanish and Portuguese.
pub fn switch(text: &str) -> Result<bool, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "1" | "1.0" | "wahr" | "vrai" | "verdadero" | "verdadeiro" => {
            Ok(true)
        }
        "f" | "false" | "n" | "no" | "0" | "0.0" | "falsch" | "faux" | "falso" => Ok(false),
        _ => Err("must be true or false, t or f, yes or no, or 1 or 0"),
    }
}

/// A spreadsheet saves a long number as `1.23457E+15`, and pandas a whole one as `101.0`.
pub fn id(text: &str) -> Result<&str, &'static str> {
    let number = text.replace(',', ".").to_ascii_lowercase();
    let is_scientific = number.contains('e') && number.contains(['.', '+']);
    if number.parse::<f64>().is_ok() && (is_scientific || number.ends_with(".0")) {
        return Err("has been rewritten as a number; format the column as text and export again");
    }
    Ok(text)
}

/// An object or a list, as JSON, Python or JavaScript prints one. A GUID in braces is neither.
pub fn is_structured(text: &str) -> bool {
    matches!(text.as_bytes(), [b'{', .., b'}'] | [b'[', .., b']'])
        && (text.contains(['"', '\'', ',', ':', ' '])
            || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok())
}

/// The text inside what keeps a spreadsheet from reading it as a number or a formula.
pub fn unguarded(text: &str) -> &str {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    between("=\"", '"')
        .or_else(|| between("'", '\''))
        .or_else(|| text.strip_prefix('\''))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rewritten_number_is_refused_as_an_id() {
        for number in ["1.23457E+15", "1,23457E+15", "1e+15", "1.23457E15", "101.0"] {
            assert!(id(number).is_err(), "{number}");
        }
        assert_eq!((id("1E5"), id("E+1")), (Ok("1E5"), Ok("E+1")));
    }
}
