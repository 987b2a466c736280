//! Hashes, and the rotating keys for those that must not be guessable.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;

/// 32 bytes that compare in constant time, and travel in JSON as PostgreSQL writes a `bytea`.
#[derive(Clone, Copy)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self(Sha256::digest(text).into())
    }

    /// Eight digits, to stand for a name where the name would be too long.
    pub fn abbreviated(&self) -> String {
        hex::encode(&self.0[..4])
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Digest(..)")
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("\\x{}", hex::encode(self.0)))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim_start_matches("\\x"), &mut bytes)
            .map_err(de::Error::custom)?;
        Ok(Self(bytes))
    }
}

pub fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> Digest {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    Digest(mac.finalize().into_bytes().into())
}

#[derive(Clone, Debug)]
pub struct Key {
    /// Stored beside what the key made, so that it is found again after a rotation.
    pub id: String,
    secret: SecretString,
}

impl Key {
    fn new(secret: SecretString) -> Self {
        let mut key = Self { id: String::new(), secret };
        key.id = hex::encode(&key.hash("key id", b"").0[..8]);
        key
    }

    /// `purpose` keeps a hash made for one use from standing in for another.
    pub fn hash(&self, purpose: &str, message: &[u8]) -> Digest {
        hmac_sha256(self.secret.expose_secret().as_bytes(), &[purpose.as_bytes(), b"\0", message])
    }
}

/// `TOKEN_KEYS`: the first does new work, and the others only recognise old work.
#[derive(Clone, Debug)]
pub struct KeyRing(Vec<Key>);

impl KeyRing {
    /// `None` if there is no secret.
    pub fn new(secrets: Vec<SecretString>) -> Option<Self> {
        (!secrets.is_empty()).then(|| Self(secrets.into_iter().map(Key::new).collect()))
    }

    pub fn current(&self) -> &Key {
        &self.0[0]
    }

    pub fn find(&self, id: &str) -> Option<&Key> {
        self.0.iter().find(|key| key.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Key> {
        self.0.iter()
    }
}

#[cfg(test)]
impl KeyRing {
    pub fn of(secrets: &[&str]) -> Self {
        Self::new(secrets.iter().map(|&secret| secret.into()).collect()).unwrap()
    }
}
