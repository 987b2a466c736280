-- Locks the emails at the head of each queue, for the sender to choose from. A queue is one
-- priority of one lane, or the held mail of one domain, so the cost does not grow with the backlog.
-- On the way it moves mail into and out of the held lane, and then sets `moved`.
--
-- Sent emails stay in the index until a vacuum, which an open transaction puts off. So `heads` says
-- where each queue began, and a claim that passes it back starts there.
CREATE FUNCTION counterfoil.vN_lock_due_emails(
    claim jsonb, moment timestamptz, probed_domains text[], probed_brands text[],
    OUT locked uuid[], OUT moved boolean, OUT heads json[])
LANGUAGE plpgsql AS $$
DECLARE
    most constant integer := claim->'most';
    share constant integer := claim->'domain_share';
    busy constant text[] := ARRAY(SELECT jsonb_array_elements_text(claim->'busy_domains'));
    slow_since constant timestamptz := moment - make_interval(secs => (claim->'slow_seconds')::float8);
    moved_at_once constant integer := 1000;
    slow text[];
    -- For a request that has its time, and has yet to commit.
    recently constant timestamptz := moment - interval '250 milliseconds';
    heads_used integer := 0;
    known jsonb;
    its_lane counterfoil.lane;
    its_priority bigint;
    unknown_priority bigint;
    since timestamptz;
    taken uuid[];
    its_domain text := '';
    held_domains text[] := '{}';
    held uuid[] := '{}';
BEGIN
    DELETE FROM counterfoil.slow_domains WHERE domain = ANY (ARRAY(
        SELECT domain FROM counterfoil.slow_domains WHERE slow_at <= slow_since
        FOR UPDATE SKIP LOCKED));
    moved := FOUND;
    slow := ARRAY(SELECT domain FROM counterfoil.slow_domains ORDER BY slow_at);
    locked := '{}';

    FOREACH its_lane IN ARRAY array_remove(enum_range(its_lane), 'held') LOOP
        its_priority := -1;
        LOOP
            known := claim->'heads'->heads_used;
            known := CASE WHEN known->>'lane' = its_lane::text THEN known END;
            SELECT o.priority INTO unknown_priority FROM counterfoil.outbox o
            WHERE o.state <= 'sending' AND o.lane <> 'held' AND o.lane = its_lane
                AND o.priority > its_priority
                AND o.priority < coalesce((known->'priority')::bigint, 9223372036854775807)
            ORDER BY o.priority LIMIT 1;
            IF FOUND THEN
                its_priority := unknown_priority;
                since := '-infinity';
            ELSE
                EXIT WHEN known IS NULL;
                its_priority := known->'priority';
                since := coalesce((known->>'due_at')::timestamptz, '-infinity');
                heads_used := heads_used + 1;
            END IF;

            IF slow <> '{}' THEN
                WITH head AS (
                    SELECT o.receipt_id, o.domain FROM counterfoil.outbox o
                    WHERE o.state <= 'sending' AND o.lane <> 'held' AND o.lane = its_lane
                        AND o.priority = its_priority AND o.due_at BETWEEN since AND moment
                    ORDER BY o.due_at LIMIT moved_at_once)
                UPDATE counterfoil.outbox SET lane = 'held',
                    reason = CASE WHEN state = 'pending' THEN coalesce(reason, 'domain_slow') END
                WHERE receipt_id = ANY (ARRAY(
                    SELECT o.receipt_id FROM counterfoil.outbox o
                    WHERE o.receipt_id = ANY (ARRAY(
                        SELECT receipt_id FROM head
                        WHERE (SELECT domain FROM head LIMIT 1) = ANY (slow) AND domain = ANY (slow)))
                        AND o.state < 'sent'
                    FOR NO KEY UPDATE SKIP LOCKED));
                moved := moved OR FOUND;
            END IF;
            SELECT array_agg(receipt_id), least(min(due_at), recently) INTO taken, since FROM (
                SELECT o.receipt_id, o.due_at FROM counterfoil.outbox o
                WHERE o.state <= 'sending' AND o.lane <> 'held' AND o.lane = its_lane
                    AND o.priority = its_priority AND o.due_at BETWEEN since AND moment
                    AND o.domain <> ALL (slow)
                ORDER BY o.due_at LIMIT greatest(most - cardinality(locked), (most + 3) / 4)
                FOR NO KEY UPDATE SKIP LOCKED) head;
            locked := locked || taken;
            heads := heads || json_build_object('lane', its_lane, 'priority', its_priority, 'due_at', since);
        END LOOP;
    END LOOP;

    LOOP
        SELECT o.domain INTO its_domain FROM counterfoil.outbox o
        WHERE o.state <= 'sending' AND o.lane = 'held' AND o.domain > its_domain
        ORDER BY o.domain LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF its_domain = ANY (slow) THEN
            held_domains := held_domains || its_domain;
        ELSE
            UPDATE counterfoil.outbox SET lane = 'retry' WHERE receipt_id = ANY (ARRAY(
                SELECT o.receipt_id FROM counterfoil.outbox o
                WHERE o.state <= 'sending' AND o.lane = 'held' AND o.domain = its_domain
                ORDER BY o.priority, o.due_at LIMIT moved_at_once FOR NO KEY UPDATE SKIP LOCKED));
            moved := moved OR FOUND;
        END IF;
    END LOOP;
    -- A domain that was slow once goes before one that keeps timing out.
    FOR its_domain IN
        SELECT name FROM unnest(held_domains) name
        ORDER BY cardinality(array_positions(busy, name)), array_position(slow, name)
    LOOP
        EXIT WHEN cardinality(held) >= most;
        held := held || ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o
            WHERE o.state <= 'sending' AND o.lane = 'held' AND o.domain = its_domain
                AND o.due_at <= moment
            ORDER BY o.priority, o.due_at
            LIMIT greatest(share - cardinality(array_positions(busy, its_domain)), 0)
            FOR NO KEY UPDATE SKIP LOCKED);
    END LOOP;
    locked := locked || held;

    -- A probe should go to a domain that has not just failed, however far back that email waits.
    IF probed_domains <> '{}' THEN
        locked := locked || ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o
            WHERE o.state <= 'sending' AND o.lane <> 'held' AND o.due_at <= moment
                AND o.domain <> ALL (probed_domains) AND o.receipt_id <> ALL (locked)
            ORDER BY o.lane, o.priority, o.due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    -- And it should be of another brand, since the provider may be refusing only that one's sender.
    IF probed_brands <> '{}' THEN
        locked := locked || ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o
            WHERE o.state <= 'sending' AND o.lane <> 'held' AND o.due_at <= moment
                AND coalesce(o.brand, '') <> ALL (probed_brands) AND o.receipt_id <> ALL (locked)
            ORDER BY o.lane, o.priority, o.due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
END $$;
