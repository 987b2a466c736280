//! The randomness that the rules are given.

use counterfoil_rules::context::Entropy;
use counterfoil_rules::keys::Digest;
use uuid::Uuid;

pub(crate) const ENTROPY: Entropy = Entropy { id: Uuid::now_v7, nonce: || Digest(rand::random()) };

/// 256 random bits, in a form that needs no quoting in a shell, a URL or a list.
pub fn generate_secret() -> String {
    hex::encode((ENTROPY.nonce)().0)
}
