-- Writes a row of `refusals` and its events, unless one of the row's `caps` is spent. It then writes
-- nothing, and gives {place, seconds_left} of that cap. `holder_of` names the user by their address.
CREATE FUNCTION counterfoil.vN_record_refusal(refusal jsonb, events jsonb, holder_of text)
RETURNS json LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
DECLARE
    spent json;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('counterfoil refusals', 0));
    SELECT json_build_object(
        'place', place - 1, 'seconds_left', date_part('epoch', c.resets_at - clock_timestamp()))
    INTO spent
    FROM jsonb_array_elements(refusal->'caps') WITH ORDINALITY AS caps(cap, place), LATERAL (
        SELECT * FROM counterfoil.rate_counters WHERE bucket = (cap->>'bucket')::bytea LIMIT 1) c
    WHERE c.hits >= (cap->>'most')::bigint AND c.resets_at > clock_timestamp() LIMIT 1;
    IF FOUND THEN
        RETURN spent;
    END IF;

    INSERT INTO counterfoil.refusals (
        correlation_id, created_at, flow, code, detail, address_hash, external_user_hash, brand, user_id)
    SELECT correlation_id, clock_timestamp(), flow, code, detail, address_hash, external_user_hash, brand,
        coalesce(r.user_id, (
            SELECT a.user_id FROM counterfoil.addresses a
            WHERE a.normalized_email = holder_of AND a.held_until IS NULL))
    FROM jsonb_populate_record(NULL::counterfoil.refusals, refusal) r
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        PERFORM counterfoil.vN_count_hits(jsonb_array_elements(refusal->'caps'), 1);
        PERFORM counterfoil.vN_write_events(events);
    END IF;
    RETURN 'null';
END $$;
