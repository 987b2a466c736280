ALTER TYPE counterfoil.decision ADD VALUE IF NOT EXISTS 'suppressed_budget';
ALTER TYPE counterfoil.event_type ADD VALUE IF NOT EXISTS 'link_opened';

-- A sign-up link from before this moment counts as revoked.
ALTER TABLE counterfoil.users ADD COLUMN IF NOT EXISTS links_valid_from timestamptz;

-- Emails to the address that had no user are the user's up to this moment, since they had proved it.
ALTER TABLE counterfoil.former_addresses ADD COLUMN IF NOT EXISTS verified_until timestamptz;

-- A receipt without a user is about its address.
ALTER TABLE counterfoil.auth_email_attempts
    ALTER COLUMN user_id DROP NOT NULL,
    ADD COLUMN IF NOT EXISTS scope text,
    ADD COLUMN IF NOT EXISTS brand text,
    ADD COLUMN IF NOT EXISTS language text;

ALTER TABLE counterfoil.email_verification_tokens
    ALTER COLUMN user_id DROP NOT NULL,
    -- The normalized address, in place of the user.
    ADD COLUMN IF NOT EXISTS address text COLLATE "C",
    ADD COLUMN IF NOT EXISTS scope text,
    -- For a used token without a user: whom the grant named, so that a repeat can say the same.
    ADD COLUMN IF NOT EXISTS granted_to text,
    -- The first press of the button that leads to another system's link.
    ADD COLUMN IF NOT EXISTS opened_at timestamptz;

-- What `users` counts, for an address whose receipts have no user. The mailbox's lock guards a row,
-- and it goes with the last of those receipts.
CREATE TABLE IF NOT EXISTS counterfoil.addressees (
    normalized_email text COLLATE "C" PRIMARY KEY,
    attempts jsonb NOT NULL,
    wrong_codes jsonb NOT NULL
) WITH (fillfactor = 85);

-- A keyed hash of another system's link and code, kept only while the cooldown has to tell a repeat.
CREATE TABLE IF NOT EXISTS counterfoil.external_fingerprints (
    receipt_id uuid PRIMARY KEY REFERENCES counterfoil.auth_email_attempts ON DELETE CASCADE,
    fingerprint bytea NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS fingerprints_by_expiry ON counterfoil.external_fingerprints (expires_at);

-- A view's columns are fixed when it is made, so this adds the new ones.
CREATE OR REPLACE VIEW counterfoil.finished_receipts AS
SELECT r.* FROM counterfoil.auth_email_attempts r
WHERE NOT EXISTS (
        SELECT FROM counterfoil.email_verification_tokens t
        WHERE t.receipt_id = r.receipt_id AND t.ended_at IS NULL AND t.expires_at > now())
    AND NOT EXISTS (
        SELECT FROM counterfoil.outbox o
        WHERE o.receipt_id = r.receipt_id AND o.state IN ('pending', 'sending'));

CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS receipts_of_addresses
    ON counterfoil.auth_email_attempts (normalized_email, flow, attempt_number) WHERE user_id IS NULL;
CREATE INDEX CONCURRENTLY IF NOT EXISTS tokens_by_address
    ON counterfoil.email_verification_tokens (address, expires_at) WHERE address IS NOT NULL;
CREATE INDEX CONCURRENTLY IF NOT EXISTS tokens_of_addresses_with_a_code
    ON counterfoil.email_verification_tokens (address, flow, created_at)
    WHERE address IS NOT NULL AND code_hash IS NOT NULL;
