-- Locks are always taken in this order: idempotency key, user, mailbox, rate counter. What a lock
-- guards, the time included, is read in a later statement, or it would date from before the wait.
CREATE OR REPLACE FUNCTION counterfoil.open_account(q jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    request_key text := q->>'key_hash';
    wanted_id text := q->>'user_id';
    address text := q->>'address';
    earlier counterfoil.idempotency_records;
    account counterfoil.users;
    presented_id uuid;
    presented_expiry timestamptz;
    wanted_address text;
    wanted_mailbox text;
    moment timestamptz;
    counter json;
    token record;
    tokens json[] := '{}';
    holder json;
    first_address_holder json;
    history json;
    receipt json;
BEGIN
    IF q - '{key_hash, key_ids, user_id, address, token_hash,
        newest_code_of, creatable_at, wanted_address, asking, last_request, count}'::text[] <> '{}' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a key of the argument is not known';
    END IF;

    IF request_key IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtextextended(request_key, 1));
        SELECT * INTO earlier FROM counterfoil.idempotency_records i
        WHERE i.key_hash = request_key::bytea AND i.expires_at > clock_timestamp()
            AND q->'key_ids' ? i.key_id;
        IF FOUND THEN
            -- A replay needs only the receipt that the first answer was about.
            SELECT to_json(r), r.user_id, r.receipt_id, r.created_at
            INTO receipt, wanted_id, presented_id, presented_expiry
            FROM counterfoil.auth_email_attempts r WHERE r.receipt_id = earlier.receipt_id;
            q := '{}';
            address := NULL;
        END IF;
    END IF;

    IF q ? 'token_hash' THEN
        SELECT t.user_id, t.receipt_id, t.expires_at INTO wanted_id, presented_id, presented_expiry
        FROM counterfoil.email_verification_tokens t WHERE t.token_hash = (q->>'token_hash')::bytea;
    ELSIF address IS NOT NULL THEN
        SELECT a.user_id INTO wanted_id FROM counterfoil.addresses a
        WHERE a.normalized_email = address AND a.held_until IS NULL;
    END IF;

    -- FOR NO KEY UPDATE returns the row as it is after any wait.
    SELECT * INTO account FROM counterfoil.users u WHERE u.user_id = wanted_id FOR NO KEY UPDATE;
    IF NOT FOUND AND q ? 'creatable_at' THEN
        PERFORM pg_advisory_xact_lock(hashtextextended(wanted_id, 2));
        SELECT * INTO account FROM counterfoil.users u WHERE u.user_id = wanted_id FOR NO KEY UPDATE;
    ELSIF account.normalized_email <> address THEN
        -- The user moved to another address during the wait.
        account := NULL;
    END IF;

    IF q ?| '{wanted_address, asking}' THEN
        wanted_address := coalesce(q->>'wanted_address', account.normalized_email);
        wanted_mailbox := counterfoil.mailbox_of(wanted_address);
        PERFORM pg_advisory_xact_lock(hashtextextended(wanted_mailbox, 3));
    END IF;
    IF q ? 'count' THEN
        counter := counterfoil.count_hits(q->'count', 1);
    END IF;
    moment := clock_timestamp();

    IF account.user_id IS NOT NULL THEN
        IF q ? 'newest_code_of' THEN
            SELECT t.receipt_id, t.expires_at INTO presented_id, presented_expiry
            FROM counterfoil.email_verification_tokens t
            WHERE t.user_id = account.user_id AND t.code_hash IS NOT NULL
                AND t.flow = (q->>'newest_code_of')::counterfoil.flow
            ORDER BY t.created_at DESC LIMIT 1;
        END IF;
        FOR token IN
            SELECT t.receipt_id, t.flow, t.code_hash, t.key_id, t.binding_hash, t.created_at,
                t.expires_at, t.code_expires_at, t.wrong_tries, t.ending, t.ended_at,
                t.newly_verified, r.attempt_number, r.email, r.options,
                CASE WHEN t.flow = 'email_change' AND t.receipt_id = presented_id
                    THEN counterfoil.address_holder(r.normalized_email, moment) END AS address_holder
            FROM counterfoil.email_verification_tokens t
            JOIN counterfoil.auth_email_attempts r USING (receipt_id)
            WHERE t.user_id = account.user_id AND t.expires_at >= least(moment, presented_expiry)
                AND (t.receipt_id = presented_id OR (t.ended_at IS NULL AND t.expires_at > moment))
        LOOP
            tokens := tokens || row_to_json(token);
        END LOOP;
    ELSIF q ? 'creatable_at' THEN
        first_address_holder := counterfoil.address_holder(q->>'creatable_at', moment);
    END IF;

    IF wanted_address IS NOT NULL THEN
        IF account.user_id IS NULL AND wanted_address = q->>'creatable_at' THEN
            holder := first_address_holder;
        ELSIF wanted_address IS DISTINCT FROM account.normalized_email THEN
            holder := counterfoil.address_holder(wanted_address, moment);
        END IF;
        IF q ? 'asking' THEN
            history := counterfoil.sending_history(
                account.user_id, (q->'asking'->>'flow')::counterfoil.flow, wanted_address,
                wanted_mailbox, moment - make_interval(secs => (q->'asking'->>'window_seconds')::float8),
                (q->'asking'->>'most')::bigint, moment);
        END IF;
        IF q ? 'last_request' THEN
            SELECT to_json(r) INTO receipt FROM counterfoil.auth_email_attempts r
            WHERE r.user_id = account.user_id AND r.decision <> 'invalidated'
                AND r.flow = (q->'asking'->>'flow')::counterfoil.flow
            ORDER BY r.attempt_number DESC LIMIT 1;
        END IF;
    END IF;

    RETURN json_build_object(
        'now', moment,
        'locks', array_remove(ARRAY[request_key, wanted_id, wanted_mailbox], NULL),
        'record', CASE WHEN earlier.key_hash IS NOT NULL THEN to_json(earlier) END,
        'user', CASE WHEN account.user_id IS NOT NULL THEN to_json(account) END,
        'tokens', tokens,
        'presented', presented_id,
        'holder', holder,
        'first_address_holder', first_address_holder,
        'history', history,
        'receipt', receipt,
        'count', counter);
END $$;
