ALTER TYPE counterfoil.event_type ADD VALUE IF NOT EXISTS 'request_refused';

-- What is left of a request that got no receipt. Its address and external id are keyed hashes.
CREATE TABLE IF NOT EXISTS counterfoil.refusals (
    correlation_id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL,
    -- Null if the request named no flow that exists.
    flow text,
    code text NOT NULL,
    detail text NOT NULL,
    -- No foreign key: the request may have been refused because there is no such user.
    user_id text COLLATE "C",
    address_hash bytea,
    external_user_hash bytea,
    brand text
);
CREATE INDEX IF NOT EXISTS refusals_by_user ON counterfoil.refusals (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS refusals_by_address ON counterfoil.refusals (address_hash);
CREATE INDEX IF NOT EXISTS refusals_by_external_user ON counterfoil.refusals (external_user_hash)
    WHERE external_user_hash IS NOT NULL;
CREATE INDEX IF NOT EXISTS refusals_by_age ON counterfoil.refusals (created_at);

-- As rate_counters, but logged, so that a crash does not refill a budget.
CREATE TABLE IF NOT EXISTS counterfoil.budgets (
    bucket bytea PRIMARY KEY,
    hits bigint NOT NULL,
    resets_at timestamptz NOT NULL
) WITH (fillfactor = 70);
INSERT INTO counterfoil.budgets
SELECT bucket, hits, resets_at FROM counterfoil.rate_counters WHERE bucket = sha256('send budget')
ON CONFLICT DO NOTHING;

ALTER TABLE counterfoil.auth_email_attempts ADD COLUMN IF NOT EXISTS external_user_id text COLLATE "C";

-- A keyed hash of another system's link, which tells a reminder from a replacement.
ALTER TABLE counterfoil.email_verification_tokens ADD COLUMN IF NOT EXISTS external_link_hash bytea;

-- The brands that were complained about. Null holds for every brand.
ALTER TABLE counterfoil.suppressions ADD COLUMN IF NOT EXISTS brands text[];

CREATE INDEX CONCURRENTLY IF NOT EXISTS receipts_by_external_user
    ON counterfoil.auth_email_attempts (external_user_id, created_at) WHERE external_user_id IS NOT NULL;
-- What counts towards a limit. An email that took the place of an unsent one adds nothing to the
-- mailbox, so a flood of those is not in here. `decision <= 'queued'` means queued. Spelt so, it
-- keeps the planner from using receipts_by_mailbox, which would read through the flood.
CREATE INDEX CONCURRENTLY IF NOT EXISTS receipts_counted
    ON counterfoil.auth_email_attempts (mailbox, flow, created_at)
    WHERE decision <= 'queued' AND NOT options ? 'took_a_place';
