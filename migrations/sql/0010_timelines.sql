-- What the overview reads for each flow and brand. `brand` is empty for an email without one, and
-- `reason` is kept only for requests, where it is the decision.
CREATE TABLE IF NOT EXISTS counterfoil.hourly_flow_counts (
    hour timestamptz NOT NULL,
    flow counterfoil.flow NOT NULL,
    brand text NOT NULL,
    type counterfoil.event_type NOT NULL,
    reason text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, flow, brand, type, reason)
);

-- A receipt's subject is its user, or else its address. A user id has no @, so the two cannot clash.
-- With the decision in the key, a flood of refused requests does not hide the emails that went.
CREATE INDEX CONCURRENTLY IF NOT EXISTS receipts_by_subject ON counterfoil.auth_email_attempts
    (coalesce(user_id, normalized_email), flow, decision, created_at);
