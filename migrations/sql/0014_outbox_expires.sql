-- 0013 has filled every row. NOT NULL would read them all again while it holds the table.
ALTER TABLE counterfoil.outbox DROP CONSTRAINT IF EXISTS outbox_expires,
    ADD CONSTRAINT outbox_expires CHECK (expires_at IS NOT NULL) NOT VALID;
