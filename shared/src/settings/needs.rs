//! The settings that have no default. A process asks for those of its own jobs only, and a pair of
//! needs is a need too.

use counterfoil_rules::keys::KeyRing;
use lettre::message::Mailbox;
use secrecy::SecretString;

use super::DatabaseSettings;
use super::Settings;
use crate::mail::email::Origin;

pub trait Needs: Sized {
    fn names() -> Vec<&'static str>;

    /// `None` if one of `names` is not set.
    fn pick(settings: &Settings) -> Option<Self>;
}

impl<A: Needs, B: Needs> Needs for (A, B) {
    fn names() -> Vec<&'static str> {
        [A::names(), B::names()].concat()
    }

    fn pick(settings: &Settings) -> Option<Self> {
        A::pick(settings).zip(B::pick(settings))
    }
}

macro_rules! needs {
    ($($part:ty: [$($name:literal),*] |$settings:pat_param| $pick:expr;)+) => {$(
        impl Needs for $part {
            fn names() -> Vec<&'static str> {
                vec![$($name),*]
            }

            fn pick($settings: &Settings) -> Option<Self> {
                $pick
            }
        }
    )+};
}

/// What an `App` is made of.
pub struct Core {
    pub database: DatabaseSettings,
    pub(crate) keys: KeyRing,
}

/// For whatever shows a page or writes an email.
pub struct ProductName;

/// For the routes that take a key.
pub struct ApiKeys;

pub struct MailFrom(pub Mailbox);

pub struct PublicUrl(pub String);

pub struct QueueUrl(pub String);

pub struct FeedbackTopic(pub String);

/// For a command that calls a running service.
pub struct ApiClient {
    pub url: String,
    pub key: SecretString,
}

needs! {
    (): [] |_| Some(());
    DatabaseSettings: ["DATABASE_URL"] |it| it.database.clone();
    Core: ["DATABASE_URL", "TOKEN_KEYS"] |it| {
        Some(Self { database: it.database.clone()?, keys: it.access.token_keys.clone()? })
    };
    ProductName: ["PRODUCT_NAME"] |_| Some(Self);
    ApiKeys: ["API_KEYS"] |_| Some(Self);
    MailFrom: ["MAIL_FROM"] |it| it.brand.default_brand().mail_from.clone().map(Self);
    Origin: ["MAIL_FROM", "PRODUCT_NAME", "PUBLIC_URL"] |it| {
        Some(Self { from: MailFrom::pick(it)?.0, public_url: PublicUrl::pick(it)?.0 })
    };
    PublicUrl: ["PUBLIC_URL"] |it| it.brand.default_brand().public_url.clone().map(Self);
    QueueUrl: ["QUEUE_URL"] |it| it.process.queue_url.clone().map(Self);
    FeedbackTopic: ["FEEDBACK_TOPIC_ARN"] |it| it.feedback.topic_arn.clone().map(Self);
    ApiClient: ["PUBLIC_URL", "API_KEY"] |it| {
        Some(Self { url: PublicUrl::pick(it)?.0, key: it.access.api_key.clone()? })
    };
}
