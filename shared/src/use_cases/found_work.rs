use std::time::Duration;

/// What one look for background work turned up.
pub(crate) struct FoundWork<Job> {
    pub jobs: Vec<Job>,
    /// Whether looking again at once could find more.
    pub more: bool,
    /// How long looking again would be of no use.
    pub pause: Duration,
}
