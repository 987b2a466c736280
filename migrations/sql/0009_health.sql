-- Why a worker's last round failed, so that the doctor of any process can say so.
ALTER TABLE counterfoil.heartbeats ADD COLUMN IF NOT EXISTS failure jsonb;

-- Always empty. The doctor writes to it and rolls back, which needs new pages on the disk.
CREATE UNLOGGED TABLE IF NOT EXISTS counterfoil.disk_probe (filler text NOT NULL);
