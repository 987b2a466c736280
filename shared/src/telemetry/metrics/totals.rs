//! The counters without labels, which CloudWatch and Prometheus both get.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use counterfoil_rules::events::EventType;
use counterfoil_rules::named_enum;
use counterfoil_rules::receipts::Decision;

named_enum! {
    pub enum Counter {
        Requests = "requests",
        ServerErrors = "server_errors",
        RateLimited = "rate_limited",
        Conflicts = "conflicts",
        Consumed = "consumed",
        Replayed = "replayed",
        Rejected = "rejected",
        Expired = "expired",
        WebhookDelivered = "webhook_delivered",
        WebhookDeferred = "webhook_deferred",
        WebhookAbandoned = "webhook_abandoned",
        PollerRuns = "poller_runs",
        TransportPauses = "transport_pauses",
        SweepFailures = "sweep_failures",
        ArchiveFailures = "archive_failures",
        LogLinesDropped = "log_lines_dropped",
    }
}

impl Counter {
    fn help(self) -> &'static str {
        match self {
            Self::Requests => "HTTP requests answered",
            Self::ServerErrors => "Answers with a 5xx status",
            Self::RateLimited => "Answers with status 429",
            Self::Conflicts => "Answers with status 409, and transactions that had to start again",
            Self::Consumed => "Links and codes used",
            Self::Replayed => "Links and codes presented again after their use",
            Self::Rejected => "Links and codes refused",
            Self::Expired => "Links and codes refused because they had expired",
            Self::WebhookDelivered => "Webhooks that the receiver accepted",
            Self::WebhookDeferred => "Webhook tries that failed and will be repeated",
            Self::WebhookAbandoned => "Webhooks given up on",
            Self::PollerRuns => "Times that a worker showed that it watches the outbox",
            Self::TransportPauses => "Times that a transport was paused, or failed its probe",
            Self::SweepFailures => "Retention sweeps that failed",
            Self::ArchiveFailures => "Retention sweeps that could not write to the archive",
            Self::LogLinesDropped => "Log lines lost because standard output did not take them",
        }
    }
}

/// Each decision and each type of event has a counter, without being listed here.
#[derive(Clone, Copy)]
pub(super) enum Total {
    Fixed(Counter),
    Decision(Decision),
    Event(EventType),
}

static FIXED: [AtomicU64; Counter::ALL.len()] = [const { AtomicU64::new(0) }; _];
static DECISIONS: [AtomicU64; Decision::ALL.len()] = [const { AtomicU64::new(0) }; _];
static EVENTS: [AtomicU64; EventType::ALL.len()] = [const { AtomicU64::new(0) }; _];

impl Total {
    pub fn all() -> impl Iterator<Item = Self> {
        // A revocation is filed as a receipt, but answers no request.
        let decisions = Decision::ALL.iter().filter(|&&it| it != Decision::Invalidated);
        // The others have a name above, or are about a user. CloudWatch bills for each name.
        let events = EventType::ALL.iter().filter(|kind| {
            !["verification_", "user_", "email_change"].iter().any(|it| kind.name().starts_with(it))
        });
        (Counter::ALL.iter().copied().map(Self::Fixed))
            .chain(decisions.copied().map(Self::Decision))
            .chain(events.copied().map(Self::Event))
    }

    pub fn name(self) -> String {
        match self {
            Self::Fixed(counter) => counter.to_string(),
            Self::Decision(decision) => format!("decision_{decision}"),
            Self::Event(kind) => kind.to_string(),
        }
    }

    pub fn help(self) -> String {
        match self {
            Self::Fixed(counter) => counter.help().to_owned(),
            Self::Decision(decision) => format!("Requests for an email decided as {decision}"),
            Self::Event(kind) => format!("Events of the type {kind}"),
        }
    }

    pub fn increment(self) {
        self.cell().fetch_add(1, Relaxed);
    }

    pub fn get(self) -> u64 {
        self.cell().load(Relaxed)
    }

    /// Gives the count, and starts it again from zero.
    pub fn take(self) -> u64 {
        self.cell().swap(0, Relaxed)
    }

    fn cell(self) -> &'static AtomicU64 {
        match self {
            Self::Fixed(counter) => &FIXED[counter as usize],
            Self::Decision(decision) => &DECISIONS[decision as usize],
            Self::Event(kind) => &EVENTS[kind as usize],
        }
    }
}
