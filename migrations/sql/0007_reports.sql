-- An entry that was added by hand has no receipt.
ALTER TYPE counterfoil.suppression_reason ADD VALUE IF NOT EXISTS 'manual';
ALTER TABLE counterfoil.suppressions ALTER COLUMN receipt_id DROP NOT NULL;

-- For reports that have lost the receipt id, and for search.
CREATE INDEX CONCURRENTLY IF NOT EXISTS tries_by_message_id ON counterfoil.delivery_tries (provider_message_id)
    WHERE provider_message_id IS NOT NULL;
