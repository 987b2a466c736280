-- Where an unfinished email queues. Lanes keep first tries from waiting behind stuck mail.
--   first: not tried yet          paused: not tried yet, and told that no transport works
--   retry: tried before           held: its recipient's domain is slow
DO $$ BEGIN
    IF to_regtype('counterfoil.lane') IS NULL THEN
        CREATE TYPE counterfoil.lane AS ENUM ('first', 'paused', 'retry', 'held');
    END IF;
END $$;

-- `next_slot` is the first transport's. This holds the same for each later one, by name.
ALTER TABLE counterfoil.send_pace ADD COLUMN IF NOT EXISTS fallback_slots jsonb NOT NULL DEFAULT '{}';

ALTER TABLE counterfoil.outbox
    ADD COLUMN IF NOT EXISTS lane counterfoil.lane NOT NULL DEFAULT 'first',
    -- The recipient's, in lower case. Wiped when delivery ends.
    ADD COLUMN IF NOT EXISTS domain text COLLATE "C",
    ADD COLUMN IF NOT EXISTS brand text,
    -- The transports that have failed this email since it last waited, and those that never take it.
    ADD COLUMN IF NOT EXISTS passed_over text[],
    ADD COLUMN IF NOT EXISTS blocked_by text[];

ALTER TABLE counterfoil.delivery_tries ADD COLUMN IF NOT EXISTS transport text;

-- A transport, or the webhook receiver, has a row here from a failure until its next success.
CREATE TABLE IF NOT EXISTS counterfoil.circuits (
    name text PRIMARY KEY,
    failures integer NOT NULL,
    -- The recipient domains of recent failures that may be the domain's own, oldest first.
    domains text[] NOT NULL,
    -- The brands of recent failures, if any are declared. The default one is the empty string.
    brands text[] NOT NULL,
    reason text NOT NULL,
    paused_at timestamptz,
    probe_at timestamptz,
    CHECK ((paused_at IS NULL) = (probe_at IS NULL))
);

CREATE TABLE IF NOT EXISTS counterfoil.slow_domains (
    domain text COLLATE "C" PRIMARY KEY,
    slow_at timestamptz NOT NULL
);

-- When the delayed SQS message that is already on its way will wake a sender.
CREATE TABLE IF NOT EXISTS counterfoil.sender_wakeup (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    at timestamptz NOT NULL
);
INSERT INTO counterfoil.sender_wakeup (at) VALUES ('epoch') ON CONFLICT DO NOTHING;

-- `state <= 'sending'` means pending or sending. Spelt so, it keeps the planner from answering a
-- lane's query with outbox_unfinished, which would read through every other lane.
CREATE INDEX CONCURRENTLY IF NOT EXISTS outbox_lanes ON counterfoil.outbox (lane, priority, due_at)
    WHERE state <= 'sending' AND lane <> 'held';
CREATE INDEX CONCURRENTLY IF NOT EXISTS outbox_held ON counterfoil.outbox (domain, priority, due_at)
    WHERE state <= 'sending' AND lane = 'held';
-- An email has at most four of these, however often it has been refused.
CREATE INDEX CONCURRENTLY IF NOT EXISTS tries_not_refused ON counterfoil.delivery_tries (receipt_id, number)
    WHERE outcome <> 'refused';
