-- Deletes up to `most` of `addressed_receipts`, and says whether that was all of them. Runs with its
-- owner's rights, so that the application's role needs no right to delete receipts.
CREATE FUNCTION counterfoil.vN_erase_address(address text, external_id text, its_brand text, most bigint)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' SET enable_seqscan = off SET jit = off AS $$
DECLARE
    batch uuid[] := ARRAY(
        SELECT receipt_id FROM counterfoil.vN_addressed_receipts(address, external_id, its_brand, false)
        LIMIT most);
BEGIN
    PERFORM counterfoil.vN_purge_receipts(batch);
    RETURN cardinality(batch) < most;
END $$;
