//! What the operator has chosen, as far as the rules need it.

use std::time::Duration;

use crate::addresses::DomainPolicy;
use crate::content::Recognition;
use crate::flows::Flows;
use crate::limits::{Limit, Quota};

#[derive(Clone)]
pub struct Policy {
    pub flows: Flows,
    pub recognitions: Vec<Recognition>,
    pub code_ttl: Duration,
    /// Wrong codes for one user and flow.
    pub code_limit: Option<Limit>,
    pub domains: DomainPolicy,
    /// Emails to addresses that nobody has verified, across the installation.
    pub send_budget: Option<Limit>,
}

impl Policy {
    pub fn budget(&self) -> Option<Quota> {
        self.send_budget.map(|limit| Quota::named("send budget", limit))
    }

    /// All that an email to an unverified address counts against.
    pub fn budgets(&self, of_the_brand: Option<Quota>) -> Vec<Quota> {
        self.budget().into_iter().chain(of_the_brand).collect()
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            flows: Flows::built_in(),
            recognitions: Vec::new(),
            code_ttl: Duration::from_mins(15),
            code_limit: Some(Limit { count: 20, window: Duration::from_hours(24) }),
            domains: DomainPolicy::default(),
            send_budget: None,
        }
    }
}
