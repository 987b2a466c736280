-- Locks are always taken in this order: idempotency key, user, mailbox, rate counter. What a lock
-- guards, the time included, is read in a later statement, or it would date from before the wait.
--
-- The mailbox's lock also guards the receipts of an `addressee`, an address without a user. Whoever
-- has that address is locked as well, unless the request says `unheld`.
CREATE FUNCTION counterfoil.vN_open_account(q jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    request_key text := q->>'key_hash';
    wanted_id text := q->>'user_id';
    address text := q->>'address';
    addressee text := q->>'addressee';
    earlier counterfoil.idempotency_records;
    account counterfoil.users;
    presented counterfoil.email_verification_tokens;
    presented_id uuid;
    presented_expiry timestamptz;
    wanted_address text;
    wanted_mailbox text;
    moment timestamptz;
    counter json;
    tokens json := '[]';
    of_addressee json;
    holder json;
    first_address_holder json;
    history json;
    receipt json;
    -- Assigning a function's result is cheaper than PERFORM, which starts the executor.
    locked text;
BEGIN
    IF q - '{key_hash, key_ids, user_id, address, addressee, unheld, token_hash, receipt_id,
        newest_code_of, scope, brand, creatable_at, wanted_address, asking, last_request, count, moves}'::text[] <> '{}'
    THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a key of the argument is not known';
    END IF;

    IF request_key IS NOT NULL THEN
        locked := pg_advisory_xact_lock(hashtextextended(request_key, 1));
        SELECT * INTO earlier FROM counterfoil.idempotency_records i
        WHERE i.key_hash = request_key::bytea AND i.expires_at > clock_timestamp()
            AND q->'key_ids' ? i.key_id;
        IF FOUND THEN
            -- A replay needs only the receipt that the first answer was about.
            q := jsonb_build_object('receipt_id', earlier.receipt_id);
            address := NULL;
        END IF;
    END IF;

    IF q ? 'token_hash' THEN
        SELECT t.user_id, t.address, t.receipt_id, t.expires_at
        INTO wanted_id, addressee, presented_id, presented_expiry
        FROM counterfoil.email_verification_tokens t WHERE t.token_hash = (q->>'token_hash')::bytea;
    ELSIF q ? 'receipt_id' THEN
        SELECT to_json(r), r.user_id, CASE WHEN r.user_id IS NULL THEN r.normalized_email END,
            r.receipt_id, r.created_at
        INTO receipt, wanted_id, addressee, presented_id, presented_expiry
        FROM counterfoil.auth_email_attempts r WHERE r.receipt_id = (q->>'receipt_id')::uuid;
    END IF;
    IF addressee IS NOT NULL AND NOT q ? 'unheld' THEN
        address := addressee;
    END IF;
    IF address IS NOT NULL THEN
        SELECT a.user_id INTO wanted_id FROM counterfoil.addresses a
        WHERE a.normalized_email = address AND a.held_until IS NULL;
    END IF;

    -- A user who does not exist yet has no row to lock.
    IF q ? 'creatable_at' THEN
        locked := pg_advisory_xact_lock(hashtextextended(wanted_id, 2));
    END IF;
    -- FOR NO KEY UPDATE returns the row as it is after any wait.
    SELECT * INTO account FROM counterfoil.users u WHERE u.user_id = wanted_id FOR NO KEY UPDATE;
    IF account.normalized_email <> address THEN
        -- The user moved to another address during the wait.
        account := NULL;
    END IF;

    IF q ?| '{wanted_address, asking}' OR addressee IS NOT NULL THEN
        wanted_address := coalesce(q->>'wanted_address', addressee, account.normalized_email);
        wanted_mailbox := counterfoil.vN_mailbox_of(wanted_address);
        locked := pg_advisory_xact_lock(hashtextextended(wanted_mailbox, 3));
    END IF;
    IF addressee = address AND account.user_id IS NULL THEN
        -- Their row cannot be locked now, after the mailbox, without the risk of a deadlock.
        PERFORM FROM counterfoil.addresses a WHERE a.normalized_email = address AND a.held_until IS NULL;
        IF FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'a user took the address meanwhile';
        END IF;
    END IF;
    IF q ? 'count' THEN
        counter := counterfoil.vN_count_hits(q->'count', 1);
    END IF;
    moment := clock_timestamp();

    IF q ? 'newest_code_of' THEN
        presented := counterfoil.vN_newest_code(
            account.user_id, addressee, (q->>'newest_code_of')::counterfoil.flow, q->>'scope', q->>'brand');
        presented_id := presented.receipt_id;
        presented_expiry := presented.expires_at;
    END IF;
    IF account.user_id IS NOT NULL THEN
        tokens := counterfoil.vN_live_tokens(
            account.user_id, NULL, presented_id, presented_expiry, moment, q @> '{"moves": true}');
    ELSIF q ? 'creatable_at' THEN
        first_address_holder := counterfoil.vN_address_holder(q->>'creatable_at', moment);
    END IF;
    IF addressee IS NOT NULL THEN
        SELECT json_build_object(
            'normalized_email', addressee,
            'attempts', coalesce(a.attempts, '{}'), 'wrong_codes', coalesce(a.wrong_codes, '{}'),
            'tokens', counterfoil.vN_live_tokens(NULL, addressee, presented_id, presented_expiry, moment, false))
        INTO of_addressee
        FROM (SELECT) one_row LEFT JOIN counterfoil.addressees a ON a.normalized_email = addressee;
    ELSIF account.user_id IS NULL AND wanted_address = q->>'creatable_at' THEN
        holder := first_address_holder;
    ELSIF wanted_address IS NOT NULL AND wanted_address IS DISTINCT FROM account.normalized_email THEN
        holder := counterfoil.vN_address_holder(wanted_address, moment);
    END IF;

    IF q ? 'asking' AND wanted_address IS NOT NULL THEN
        IF q ? 'last_request' THEN
            SELECT to_json(r) INTO receipt FROM counterfoil.auth_email_attempts r
            WHERE r.user_id = account.user_id AND r.decision <> 'invalidated'
                AND r.flow = (q->'asking'->>'flow')::counterfoil.flow
            ORDER BY r.attempt_number DESC LIMIT 1;
            -- A resend has the brand of the request that it repeats.
            q := jsonb_set(q, '{asking, brand}', coalesce(receipt::jsonb->'brand', 'null'));
        END IF;
        history := counterfoil.vN_email_history(
            q->'asking', account.user_id, addressee, wanted_address, wanted_mailbox, moment);
    END IF;

    RETURN json_build_object(
        'now', moment,
        'locks', array_remove(ARRAY[request_key, wanted_id, wanted_mailbox], NULL),
        'record', CASE WHEN earlier.key_hash IS NOT NULL THEN to_json(earlier) END,
        'user', CASE WHEN account.user_id IS NOT NULL THEN to_json(account) END,
        'tokens', tokens,
        'addressee', of_addressee,
        'presented', presented_id,
        'holder', holder,
        'first_address_holder', first_address_holder,
        'history', history,
        'receipt', receipt,
        'count', counter);
END $$;
