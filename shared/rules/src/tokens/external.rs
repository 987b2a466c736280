//! Another system's link and code, which are carried and never checked.

use chacha20poly1305::aead::Aead;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit, Nonce};
use serde::{Deserialize, Serialize};

use super::LinkToken;
use crate::flows::Method;
use crate::keys::{Digest, Key, KeyRing, hmac_sha256};
use crate::receipts::Sealed;

#[derive(Clone, Serialize, Deserialize)]
pub struct External {
    pub link: Option<String>,
    pub code: Option<String>,
}

impl External {
    pub fn method(&self) -> Method {
        match (&self.link, &self.code) {
            (Some(_), Some(_)) => Method::Both,
            (Some(_), None) => Method::Link,
            (None, _) => Method::Code,
        }
    }

    pub fn seal(&self, token: &LinkToken) -> Sealed {
        let sealed = cipher(token).encrypt(&Nonce::default(), self.bytes().as_slice());
        Sealed(hex::encode(sealed.expect("the text is far below the cipher's limit")))
    }

    pub fn open(sealed: &Sealed, token: &LinkToken) -> Option<Self> {
        let bytes = cipher(token)
            .decrypt(&Nonce::default(), hex::decode(&sealed.0).ok()?.as_slice())
            .ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    pub fn fingerprint(&self, keys: &KeyRing) -> Digest {
        keys.current().hash("external", &self.bytes())
    }

    pub fn link_hash(&self, key: &Key) -> Option<Digest> {
        Some(key.hash("external link", self.link.as_ref()?.as_bytes()))
    }

    fn bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it holds only strings")
    }
}

/// Each key seals one text, so the nonce can be fixed.
fn cipher(token: &LinkToken) -> ChaCha20Poly1305 {
    ChaCha20Poly1305::new(&hmac_sha256(token.reveal().as_bytes(), &[b"external"]).0.into())
}
