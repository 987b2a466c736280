CREATE TABLE IF NOT EXISTS counterfoil.api_keys (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    role text NOT NULL,
    brand text,
    -- The secret has 256 random bits, so a plain SHA-256 is enough.
    secret_hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    last_used_at timestamptz
);

-- No foreign keys, since an entry outlives what it names.
CREATE TABLE IF NOT EXISTS counterfoil.audit_entries (
    id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL,
    key text NOT NULL,
    key_id uuid,
    actor text,
    action text NOT NULL,
    reason text,
    correlation_id uuid NOT NULL,
    user_id text COLLATE "C",
    receipt_id uuid,
    new_receipt_id uuid,
    suppression_id uuid,
    target_key text,
    target_key_id uuid
);
CREATE INDEX IF NOT EXISTS audit_by_age ON counterfoil.audit_entries (created_at);
CREATE INDEX IF NOT EXISTS audit_by_key ON counterfoil.audit_entries (key, id);
CREATE INDEX IF NOT EXISTS audit_by_action ON counterfoil.audit_entries (action, id);
CREATE INDEX IF NOT EXISTS audit_by_user ON counterfoil.audit_entries (user_id, id) WHERE user_id IS NOT NULL;

CREATE OR REPLACE FUNCTION counterfoil.refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND current_setting('counterfoil.purging', true) = 'on' THEN
        RETURN OLD;
    END IF;
    RAISE EXCEPTION 'audit entries are immutable: only retention may remove one';
END $$;
DROP TRIGGER IF EXISTS immutable ON counterfoil.audit_entries;
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE ON counterfoil.audit_entries
    FOR EACH ROW EXECUTE FUNCTION counterfoil.refuse_audit_change();
DROP TRIGGER IF EXISTS never_truncated ON counterfoil.audit_entries;
CREATE TRIGGER never_truncated BEFORE TRUNCATE ON counterfoil.audit_entries
    EXECUTE FUNCTION counterfoil.refuse_audit_change();

ALTER TABLE counterfoil.auth_email_attempts ADD COLUMN IF NOT EXISTS asked_by text;
ALTER TABLE counterfoil.delivery_tries ADD COLUMN IF NOT EXISTS diagnostic text;
ALTER TABLE counterfoil.suppressions
    ADD COLUMN IF NOT EXISTS added_by text,
    ADD COLUMN IF NOT EXISTS actor text;

-- An email that is in trouble now keeps its domain.
DO $batches$
DECLARE
    batch uuid[] := '{00000000-0000-0000-0000-000000000000}';
BEGIN
    LOOP
        batch := ARRAY(
            SELECT receipt_id FROM counterfoil.outbox WHERE receipt_id > batch[cardinality(batch)]
            ORDER BY receipt_id LIMIT 1000);
        EXIT WHEN batch = '{}';
        UPDATE counterfoil.outbox o SET domain = (
            SELECT split_part(r.normalized_email, '@', 2) FROM counterfoil.auth_email_attempts r
            WHERE r.receipt_id = o.receipt_id)
        WHERE o.receipt_id = ANY (ARRAY(
            SELECT receipt_id FROM counterfoil.outbox
            WHERE receipt_id = ANY (batch) AND domain IS NULL AND reason IS NOT NULL
                AND state IN ('sent', 'bounced', 'failed')
            ORDER BY receipt_id FOR NO KEY UPDATE));
        COMMIT;
    END LOOP;
END $batches$;

CREATE INDEX CONCURRENTLY IF NOT EXISTS outbox_in_trouble ON counterfoil.outbox (domain, created_at)
    WHERE reason IS NOT NULL AND domain IS NOT NULL;
