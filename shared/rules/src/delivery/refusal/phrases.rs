//! The wordings of each kind of reply, in lower case.

use super::Step;

pub const TOO_MANY_CONNECTIONS: &[&str] = &[
    "too many connections",
    "too many concurrent",
    "too many simultaneous",
    "too many sessions",
    "concurrent connections",
    "connection limit",
    "connections limit",
    "maximum connections",
    "maximum number of connections",
];

/// Microsoft 365 reports the sender's own full mailbox as a fault of `storedrv.submission`.
pub const SENDING_QUOTA: &[&str] = &[
    "submissionquota",
    "storedrv.submission",
    "sending limit",
    "sending quota",
    "send quota",
    "relay limit",
    "relay quota",
    "sender quota",
    "hourly ",
    "per hour",
    "daily",
    "24 hours quota",
    "24-hour quota",
    "quota for today",
    "quota for the day",
    "per day",
    "message quota",
    "monthly ",
    "credits exceeded",
];

pub const MAILBOX_BUSY: &[&str] = &[
    "greylist",
    "graylist",
    "grey-list",
    "gray-list",
    "grey list",
    "is receiving",
    "receives mail",
    "receives too",
    "receiving mail",
    "receiving too",
    "received too",
    "mailbox busy",
    "mailbox is busy",
];

pub const MAILBOX_FULL: &[&str] = &[
    "mailbox full",
    "mailbox is full",
    "mailboxfull",
    "inbox is full",
    "folder is full",
    "over quota",
    "overquota",
    "quota exceeded",
    "exceeded quota",
    "quotaexceeded",
    "out of storage",
    "storage allocation",
    "mailbox size",
];

/// Not a bare "relay": Postfix finds a user unknown "in relay recipient table".
pub const SENDER_SETUP: &[&str] = &[
    "sender",
    "from address",
    "mail from",
    "return path",
    "return-path",
    "relaying",
    "relay access",
    "relay not",
    "relay denied",
    "to relay",
    "not relay",
    "n't relay",
    "no relay",
    "rcpthosts",
    "authenticat",
    "not authorized",
    "not authorised",
    "unauthorized",
    "not verified",
    "unverified",
    "starttls",
    "client host",
    "helo",
    "ehlo",
    "fully qualified",
    "fully-qualified",
    "sending paused",
    "sending suspended",
    "configuration set",
    "sandbox",
    "your account",
];

/// Without one of these, a quota or an account that a security status mentions is the sender's.
pub const MAILBOX: &[&str] = &["mailbox", "inbox", "folder", "storage"];

pub const SERVER_FAULT: &[&str] =
    &["local problem", "local error", "configuration problem", "server busy"];

pub const RATE: &[&str] = &[
    "rate limit",
    "ratelimit",
    "rate-limit",
    "rate exceeded",
    "sending rate",
    "throttl",
    "frequency",
    "too fast",
    "too quickly",
    "too many recipients",
    "too many requests",
    "too many messages",
    "too many emails",
    "too many mails",
    "too many invalid",
    "too many errors",
    "too much mail",
];

/// Not a bare "try again", which also follows advice to check the spelling.
pub const TRY_LATER: &[&str] = &[
    "again later",
    "try later",
    "retry later",
    "temporar",
    "currently unavailable",
    "at this time",
];

pub const POLICY: &[&str] = &[
    "spam",
    "junk",
    "block",
    "blacklist",
    "black list",
    "denylist",
    "dnsbl",
    "rbl",
    " listed",
    "banned",
    "reputation",
    "abuse",
    "unsolicited",
    "policy",
    "policies",
    "filter",
    "content",
    "virus",
    "malware",
    "phish",
    "dmarc",
    "dkim",
    "spf",
    "ptr ",
    "reverse dns",
    "reverse lookup",
    "reverse hostname",
    "rdns",
    "your ip",
    "client ip",
    "sending ip",
    "ip address",
    "ip name",
    "your host",
    "your domain",
    "too large",
    "too big",
    "message size",
    "header",
];

/// Such a mailbox may be back tomorrow.
pub const MAILBOX_CLOSED: &[&str] = &[
    "disabled",
    "suspended",
    "deactivated",
    "frozen",
    "locked",
    "couldn't create",
    "cannot create",
    "can't create",
    "permission denied",
];

/// Yahoo accepts every recipient, and says this after the message.
pub const NO_ACCOUNT: &[&str] = &["user doesn't have a", "user does not have a"];

pub const NO_MAILBOX: &[&str] = &[
    "user unknown",
    "unknown user",
    "unknown recipient",
    "recipient unknown",
    "unknown mailbox",
    "mailbox unknown",
    "unknown address",
    "address unknown",
    "unknown local",
    "unknown or illegal alias",
    "account unknown",
    "no such user",
    "no such recipient",
    "no such mailbox",
    "no such address",
    "no such account",
    "no such person",
    "no such local",
    "no mailbox",
    "user not found",
    "recipient not found",
    "recipientnotfound",
    "mailbox not found",
    "address not found",
    "account not found",
    "invalid recipient",
    "invalid mailbox",
    "invalid user",
    "not a valid mailbox",
    "not a valid user",
    "not a known user",
    "user does not exist",
    "user doesn't exist",
    "user not exist",
    "mailbox does not exist",
    "mailbox doesn't exist",
    "recipient does not exist",
    "address does not exist",
    "account does not exist",
    "tried to reach does not exist",
];

pub const NOT_OURS: &[&str] =
    &["not our customer", "not our user", "not one of our", "not my user", "not a user of"];

/// With 551 only. With 550 it is how a closed relay answers.
pub const NOT_LOCAL: &[&str] = &["not local", "not a local", "not our", "not a user", "not here"];

pub const TAKES_NO_MAIL: &[&str] = &[
    "accepts no mail",
    "accepts no email",
    "accept no mail",
    "takes no mail",
    "no mail accepted",
    "not accept mail",
    "not accept email",
    "not accept e-mail",
    "not accept any mail",
    "not accept any email",
    "n't accept mail",
    "n't accept email",
    "not accepting mail",
    "not receive mail",
];

/// With one of these, the host takes no mail of some kind only, or none for now.
pub const ONLY_SOME: &[&str] = &[
    " from",
    " with",
    "mail that",
    "mail sent",
    "mail for",
    " over ",
    " larger",
    "user",
    "mailbox",
    "account",
    " now",
    "current",
    "moment",
];

pub const NO_DOMAIN: &[&str] = &[
    "host unknown",
    "unknown host",
    "host not found",
    "domain not found",
    "domain name not found",
    "no such domain",
    "unknown domain",
    "invalid domain",
    "domain does not exist",
    "dns domain",
    "nxdomain",
    "null mx",
    "nullmx",
    "unrouteable",
    "unroutable",
];

/// Too vague to believe beside a status code that names another subject.
pub const UNAVAILABLE: &[&str] =
    &["mailbox unavailable", "not exist", "doesn't exist", "invalid address"];

/// As in "mailbox unavailable or not local", which is also how a closed relay answers.
pub const OR_FORBIDDEN: &[&str] = &["denied", "not local"];

pub const STEPS: &[(&[&str], Step)] = &[
    (&["in reply to end of data", "after end of data"], Step::Message),
    (&["in reply to data"], Step::Data),
    (&["in reply to mail from", "after mail from"], Step::Mail),
    (&["refused to talk to me", "after initial connection"], Step::Greeting),
];
