//! PostgreSQL's `bytea` as it appears in JSON, which depends on the server's `bytea_output`.

/// Reads both the `hex` and the `escape` format. The second doubles a backslash, so it never
/// begins as the first does.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    if let Some(digits) = text.strip_prefix("\\x") {
        return hex::decode(digits).ok();
    }
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, after) = match *rest {
            [] => return Some(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
            }
            [b'\\', ..] => return None,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[after..];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_backslash_and_an_x_are_not_taken_for_the_hex_format() {
        assert_eq!(decode(r"\\x41\000\377").unwrap(), b"\\x41\0\xff");
        assert_eq!(decode(r"\400"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_formats_give_the_bytes_back(bytes: Vec<u8>) {
            let escape = |&byte: &u8| match byte {
                b'\\' => r"\\".to_owned(),
                32..=126 => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            let escaped: String = bytes.iter().map(escape).collect();
            prop_assert_eq!(decode(&escaped), Some(bytes.clone()));
            prop_assert_eq!(decode(&format!("\\x{}", hex::encode(&bytes))), Some(bytes));
        }
    }
}
