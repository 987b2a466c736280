-- Deletes up to `most` of a user's receipts, and with the last of them the user. Says whether the
-- user is gone. Runs with its owner's rights, so that the application's role needs no right to delete.
CREATE FUNCTION counterfoil.vN_erase_user(erased text, events jsonb, most bigint)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' SET enable_seqscan = off SET jit = off AS $$
DECLARE
    batch uuid[];
    revocations uuid[];
BEGIN
    PERFORM FROM counterfoil.users WHERE user_id = erased FOR UPDATE;
    IF NOT FOUND THEN
        RETURN true;
    END IF;
    PERFORM pg_advisory_xact_lock(hashtextextended(mailbox, 3)) FROM (
        SELECT counterfoil.vN_mailbox_of(a.normalized_email) COLLATE "C" AS mailbox
        FROM counterfoil.vN_verified_addresses(erased) a ORDER BY 1) mailboxes;
    batch := ARRAY(
        SELECT r.receipt_id FROM counterfoil.vN_timeline_subjects(erased) s, LATERAL (
            SELECT receipt_id FROM counterfoil.auth_email_attempts
            WHERE coalesce(user_id, normalized_email) = s.subject
                AND created_at >= s.since AND created_at < s.until LIMIT most) r
        LIMIT most);
    -- An email to an address may have been revoked after the user had left that address.
    revocations := ARRAY(
        SELECT r.receipt_id FROM counterfoil.vN_verified_addresses(erased) a
        JOIN counterfoil.auth_email_attempts r ON coalesce(r.user_id, r.normalized_email) = a.normalized_email
        WHERE a.until < 'infinity' AND r.created_at >= a.until
            AND r.decision = 'invalidated' AND r.supersedes_receipt_id = ANY (batch));
    PERFORM counterfoil.vN_purge_receipts(batch || revocations);
    IF cardinality(batch) = most THEN
        RETURN false;
    END IF;
    DELETE FROM counterfoil.users WHERE user_id = erased;
    PERFORM counterfoil.vN_write_events(events);
    RETURN true;
END $$;
