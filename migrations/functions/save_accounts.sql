-- A guard that fails raises serialization_failure. That turns the COMMIT which is already on its
-- way into a rollback, and the caller starts again from fresh facts.
CREATE FUNCTION counterfoil.vN_save_accounts(c jsonb, content_ids uuid[], contents bytea[])
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    written bigint;
    item jsonb;
    token counterfoil.email_verification_tokens;
BEGIN
    IF c - '{users, addressees, released, claimed, former_addresses, ended, wrong_tries, opened,
        receipts, tokens, queued, withdrawn, fingerprints, lifted_bounces, events, capped_events,
        budget, records, audit}'::text[] <> '{}'
    THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a key of the argument is not known';
    END IF;

    IF c ? 'users' THEN
        INSERT INTO counterfoil.users AS u (
            user_id, email, normalized_email, verified_at, suspended_at, created_at,
            grants_valid_from, links_valid_from, attempts, wrong_codes)
        SELECT user_id, email, normalized_email, verified_at, suspended_at, created_at,
            grants_valid_from, links_valid_from, attempts, wrong_codes
        FROM jsonb_populate_recordset(NULL::counterfoil.users, c->'users')
        ON CONFLICT (user_id) DO UPDATE SET
            email = excluded.email, normalized_email = excluded.normalized_email,
            verified_at = excluded.verified_at, suspended_at = excluded.suspended_at,
            grants_valid_from = excluded.grants_valid_from,
            links_valid_from = greatest(u.links_valid_from, excluded.links_valid_from),
            attempts = excluded.attempts, wrong_codes = excluded.wrong_codes
            WHERE u.created_at = excluded.created_at;
        GET DIAGNOSTICS written = ROW_COUNT;
        IF written <> jsonb_array_length(c->'users') THEN
            RAISE serialization_failure USING MESSAGE = 'an import created the user meanwhile';
        END IF;
    END IF;

    IF c ? 'addressees' THEN
        INSERT INTO counterfoil.addressees (normalized_email, attempts, wrong_codes)
        SELECT normalized_email, attempts, wrong_codes
        FROM jsonb_populate_recordset(NULL::counterfoil.addressees, c->'addressees')
        ON CONFLICT (normalized_email) DO UPDATE SET
            attempts = excluded.attempts, wrong_codes = excluded.wrong_codes;
    END IF;

    IF c ? 'released' THEN
        FOR item IN SELECT jsonb_array_elements(c->'released') LOOP
            DELETE FROM counterfoil.addresses a
            WHERE a.normalized_email = item->>'normalized_email' AND a.user_id = item->>'user_id';
        END LOOP;
    END IF;
    IF c ? 'claimed' THEN
        IF counterfoil.vN_claim_addresses(c->'claimed') <> jsonb_array_length(c->'claimed') THEN
            RAISE serialization_failure USING MESSAGE = 'another user took the address';
        END IF;
    END IF;
    IF c ? 'former_addresses' THEN
        INSERT INTO counterfoil.former_addresses AS f (
            user_id, normalized_email, left_at, verified_until)
        SELECT user_id, normalized_email, left_at, verified_until
        FROM jsonb_populate_recordset(NULL::counterfoil.former_addresses, c->'former_addresses')
        ON CONFLICT (user_id, normalized_email) DO UPDATE SET left_at = excluded.left_at,
            verified_until = coalesce(excluded.verified_until, f.verified_until);
    END IF;

    FOR i IN 0 .. coalesce(jsonb_array_length(c->'ended'), 0) - 1 LOOP
        token := jsonb_populate_record(NULL::counterfoil.email_verification_tokens, c->'ended'->i);
        UPDATE counterfoil.email_verification_tokens t SET
            ending = token.ending, ended_at = token.ended_at,
            newly_verified = token.newly_verified, binding_hash = token.binding_hash,
            granted_to = token.granted_to, expires_at = coalesce(token.expires_at, t.expires_at)
        WHERE t.receipt_id = token.receipt_id AND t.ended_at IS NULL;
        IF NOT FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'the token had already ended';
        END IF;
    END LOOP;

    IF c ? 'wrong_tries' THEN
        FOR item IN SELECT jsonb_array_elements(c->'wrong_tries') LOOP
            UPDATE counterfoil.email_verification_tokens t SET wrong_tries = t.wrong_tries + 1
            WHERE t.receipt_id = (item->>'receipt_id')::uuid
                AND t.wrong_tries = (item->>'earlier_tries')::integer;
            IF NOT FOUND THEN
                RAISE serialization_failure USING MESSAGE = 'another code was tried meanwhile';
            END IF;
        END LOOP;
    END IF;

    IF c ? 'opened' THEN
        FOR item IN SELECT jsonb_array_elements(c->'opened') LOOP
            UPDATE counterfoil.email_verification_tokens t SET opened_at = (item->>'opened_at')::timestamptz
            WHERE t.receipt_id = (item->>'receipt_id')::uuid;
        END LOOP;
    END IF;

    IF c ? 'receipts' THEN
        INSERT INTO counterfoil.auth_email_attempts (
            receipt_id, user_id, flow, attempt_number, decision, email, normalized_email,
            mailbox, supersedes_receipt_id, policy_snapshot,
            options, retry_after_seconds, did_you_mean, correlation_id, created_at,
            scope, brand, language, external_user_id, finished, asked_by)
        SELECT receipt_id, user_id, flow, attempt_number, decision, email, normalized_email,
            counterfoil.vN_mailbox_of(normalized_email), supersedes_receipt_id, policy_snapshot,
            options, retry_after_seconds, did_you_mean, correlation_id, created_at,
            scope, brand, language, external_user_id, finished, asked_by
        FROM jsonb_populate_recordset(NULL::counterfoil.auth_email_attempts, c->'receipts');
    END IF;

    IF c ? 'tokens' THEN
        INSERT INTO counterfoil.email_verification_tokens (
            receipt_id, user_id, flow, token_hash, code_hash, key_id, binding_hash, created_at,
            expires_at, code_expires_at, address, scope, external_link_hash)
        SELECT receipt_id, user_id, flow, token_hash, code_hash, key_id, binding_hash, created_at,
            expires_at, code_expires_at, address, scope, external_link_hash
        FROM jsonb_populate_recordset(NULL::counterfoil.email_verification_tokens, c->'tokens');
    END IF;
    IF c ? 'queued' THEN
        INSERT INTO counterfoil.outbox (
            receipt_id, nonce, priority, created_at, due_at, expires_at, domain, brand,
            content_key_id, content)
        SELECT receipt_id, nonce, priority, created_at, coalesce(due_at, created_at), expires_at,
            domain, brand, content_key_id, contents[array_position(content_ids, receipt_id)]
        FROM jsonb_populate_recordset(NULL::counterfoil.outbox, c->'queued');
    END IF;
    FOR i IN 0 .. coalesce(jsonb_array_length(c->'withdrawn'), 0) - 1 LOOP
        UPDATE counterfoil.outbox o
        SET state = 'skipped', reason = 'token_superseded', nonce = NULL, domain = NULL,
            content = NULL
        WHERE o.receipt_id = (c->'withdrawn'->>i)::uuid AND o.state = 'pending';
        IF NOT FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'a sender took the email meanwhile';
        END IF;
    END LOOP;

    IF c ? 'fingerprints' THEN
        INSERT INTO counterfoil.external_fingerprints (receipt_id, fingerprint, expires_at)
        SELECT receipt_id, fingerprint, expires_at
        FROM jsonb_populate_recordset(NULL::counterfoil.external_fingerprints, c->'fingerprints');
    END IF;
    IF c ? 'lifted_bounces' THEN
        DELETE FROM counterfoil.suppressions s WHERE s.reason = 'bounce' AND s.address_hash = ANY (
            ARRAY(SELECT jsonb_array_elements_text(c->'lifted_bounces')::bytea));
    END IF;

    IF c ? 'events' THEN
        PERFORM counterfoil.vN_write_events(c->'events');
    END IF;
    IF c ? 'audit' THEN
        PERFORM counterfoil.vN_write_audit(jsonb_array_elements(c->'audit'));
    END IF;

    IF c ? 'capped_events' THEN
        FOR item IN SELECT jsonb_array_elements(c->'capped_events') LOOP
            IF (counterfoil.vN_count_hits(item, 1)->>'hits')::bigint <= (item->>'most')::bigint THEN
                PERFORM counterfoil.vN_write_events(item->'events');
            END IF;
        END LOOP;
    END IF;

    -- Counted last, so that their rows are held for the shortest time, and in one order.
    IF c ? 'budget' THEN
        FOR item, written IN
            SELECT quota, count(*) FROM jsonb_array_elements(c->'budget') quota
            GROUP BY quota ORDER BY quota->>'bucket'
        LOOP
            PERFORM counterfoil.vN_spend_budget(item, written);
        END LOOP;
    END IF;

    IF c ? 'records' THEN
        INSERT INTO counterfoil.idempotency_records (
            key_hash, key_id, fingerprint, outcome, receipt_id, expires_at)
        SELECT key_hash, key_id, fingerprint, outcome, receipt_id,
            clock_timestamp() + make_interval(secs => life_seconds)
        FROM jsonb_to_recordset(c->'records') AS r(
            key_hash bytea, key_id text, fingerprint bytea, outcome jsonb, receipt_id uuid, life_seconds float8)
        ON CONFLICT (key_hash) DO UPDATE SET
            key_id = excluded.key_id, fingerprint = excluded.fingerprint, outcome = excluded.outcome,
            receipt_id = excluded.receipt_id, expires_at = excluded.expires_at;
    END IF;
END $$;
