-- A finished email, encrypted under a key from TOKEN_KEYS. Wiped when delivery ends.
ALTER TABLE counterfoil.outbox
    ADD COLUMN IF NOT EXISTS content bytea,
    ADD COLUMN IF NOT EXISTS content_key_id text;
-- Ciphertext does not compress.
ALTER TABLE counterfoil.outbox ALTER COLUMN content SET STORAGE EXTERNAL;

ALTER TABLE counterfoil.auth_email_attempts ADD COLUMN IF NOT EXISTS finished boolean;

-- A view's columns are fixed when it is made, so this adds the new ones.
CREATE OR REPLACE VIEW counterfoil.finished_receipts AS
SELECT r.* FROM counterfoil.auth_email_attempts r
WHERE NOT EXISTS (
        SELECT FROM counterfoil.email_verification_tokens t
        WHERE t.receipt_id = r.receipt_id AND t.ended_at IS NULL AND t.expires_at > now())
    AND NOT EXISTS (
        SELECT FROM counterfoil.outbox o
        WHERE o.receipt_id = r.receipt_id AND o.state IN ('pending', 'sending'));
