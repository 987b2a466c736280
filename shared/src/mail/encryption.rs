//! The content of a finished email as it is stored: a salt, the ciphertext and its tag.

use counterfoil_rules::content::{Content, Packed};
use counterfoil_rules::keys::Key;
use openssl::symm::{Cipher, decrypt_aead, encrypt_aead};

const SALT_BYTES: usize = 32;
const TAG_BYTES: usize = 16;
/// Each salt makes a key for one text.
const NONCE: Option<&[u8]> = Some(&[0; 12]);

pub(crate) fn encrypt(key: &Key, content: &Packed) -> Vec<u8> {
    let (salt, mut tag) = (rand::random::<[u8; SALT_BYTES]>(), [0; TAG_BYTES]);
    let (key, plain) = (key.hash("content key", &salt), content.json.as_bytes());
    let encrypted = encrypt_aead(Cipher::aes_256_gcm(), &key.0, NONCE, &[], plain, &mut tag);
    [&salt[..], &encrypted.expect("the key and the nonce have the right lengths"), &tag].concat()
}

pub(crate) fn decrypt(key: &Key, stored: &[u8]) -> Option<Content> {
    let (salt, rest) = stored.split_first_chunk::<SALT_BYTES>()?;
    let (encrypted, tag) = rest.split_last_chunk::<TAG_BYTES>()?;
    let key = key.hash("content key", salt);
    let plain = decrypt_aead(Cipher::aes_256_gcm(), &key.0, NONCE, &[], encrypted, tag).ok()?;
    serde_json::from_slice(&plain).ok()
}
