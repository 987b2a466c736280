use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::flows::Flows;
use counterfoil_rules::keys::KeyRing;
use counterfoil_rules::requests::Allowed;
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use super::brand_cache::BrandCache;
use super::key_cache::KeyCache;
use super::rate_limits::RateLimiter;
use crate::mail::templates::{Templates, Theme};
use crate::queue::Waker;
use crate::settings::{Settings, SettingsError, needs};
use crate::store::accounts::plain_emails::{Offer, Offered};
use crate::store::accounts::plain_links::{PlainLink, Tried};
use crate::store::accounts::{Batches, OVERLAP};
use crate::store::db::{Batcher, Db, Submitted};

const WAKING_PATIENCE: Duration = Duration::from_secs(1);
/// Leaves time to build the response before the floor ends.
const MARGIN: Duration = Duration::from_millis(10);

/// What the routes and the sender of one process share.
pub struct App {
    pub settings: Settings,
    pub db: Db,
    pub templates: Arc<Templates>,
    pub(crate) keys: KeyRing,
    pub(crate) key_cache: KeyCache,
    pub(super) brand_cache: BrandCache,
    pub(super) batches: Batches,
    pub(super) plain_emails: Batcher<Submitted<Offer, Offered>>,
    pub(super) plain_links: Batcher<Submitted<PlainLink, Tried>>,
    pub(super) limiter: RateLimiter,
    waker: Option<Arc<dyn Waker>>,
}

impl App {
    pub fn new(settings: Settings, core: needs::Core) -> Result<Self, SettingsError> {
        let (db, templates) = (core.database.pool()?, Arc::new(settings.templates()?));
        Ok(Self {
            brand_cache: BrandCache::new(
                db.clone(),
                Arc::clone(&settings.brand),
                Arc::clone(&templates),
            ),
            db,
            templates,
            settings,
            keys: core.keys,
            key_cache: KeyCache::new(),
            batches: Batches::default(),
            plain_emails: Batcher::new(Some(OVERLAP)),
            plain_links: Batcher::new(None),
            limiter: RateLimiter::default(),
            waker: None,
        })
    }

    /// Has requests announce the emails that they queue, instead of leaving them to be found.
    pub fn with_waker(mut self, waker: Arc<dyn Waker>) -> Self {
        self.waker = Some(waker);
        self
    }

    pub fn flows(&self) -> &Flows {
        &self.settings.policy.flows
    }

    pub(crate) fn allowed<'a>(&'a self, theme: Option<&'a Theme>) -> Allowed<'a, 'a> {
        Allowed {
            flows: self.flows(),
            brand: theme.map(|theme| &theme.brand.rules),
            recognitions: &self.settings.policy.recognitions,
        }
    }

    /// Before the response floor begins, and whoever the request is about. Connecting can take
    /// longer than the floor, and the email would then wait for the poller.
    pub(crate) async fn prepare_to_wake(&self) {
        if let Some(waker) = &self.waker {
            timeout_at(Instant::now() + WAKING_PATIENCE, waker.prepare()).await.ok();
        }
    }

    /// Never outlasts `floor`, or a slow queue would show which addresses have an account.
    pub(super) async fn wake_sender(&self, receipt_id: Uuid, floor: Option<Instant>) {
        let Some(waker) = &self.waker else { return };
        let latest = Instant::now() + WAKING_PATIENCE;
        let deadline = floor.map_or(latest, |floor| latest.min(floor - MARGIN));
        if timeout_at(deadline, waker.wake(receipt_id)).await != Ok(true) {
            tracing::warn!(%receipt_id, "the push to the queue failed; the poller will find the email");
        }
    }
}
