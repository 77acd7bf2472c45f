-- Stop every process of an older release before this step. It holds the file's
-- write lock until its transaction ends.

-- Processes of format 1 no longer share the tables, so nothing guards rows from them.
DROP TRIGGER toolcontract_operations_guard;
DROP TRIGGER toolcontract_approvals_guard;
ALTER TABLE toolcontract_operations DROP COLUMN guard;
ALTER TABLE toolcontract_approvals DROP COLUMN guard;

-- The table of positions gets a primary key, which SQLite cannot add in place.
CREATE TABLE toolcontract_positions_new (
    id     INTEGER NOT NULL PRIMARY KEY CHECK (id = 1),
    latest INTEGER NOT NULL
);
INSERT INTO toolcontract_positions_new (id, latest) SELECT 1, latest FROM toolcontract_positions;
DROP TABLE toolcontract_positions;
ALTER TABLE toolcontract_positions_new RENAME TO toolcontract_positions;

-- releases counts the times that an operation was released and started again.
-- Earlier formats had that count after a dot in attempt, which stays as it is.
-- parent is the operation whose handler claimed this one.
ALTER TABLE toolcontract_operations ADD COLUMN releases INTEGER NOT NULL DEFAULT 0;
ALTER TABLE toolcontract_operations ADD COLUMN parent TEXT;
UPDATE toolcontract_operations SET releases = CAST(substr(attempt, instr(attempt, '.') + 1) AS INTEGER) WHERE instr(attempt, '.') > 0;

-- These digests find the operations that a call may be repeating.
ALTER TABLE toolcontract_operations ADD COLUMN holder TEXT;
ALTER TABLE toolcontract_operations ADD COLUMN origin TEXT;
ALTER TABLE toolcontract_operations ADD COLUMN same_call TEXT;
ALTER TABLE toolcontract_operations ADD COLUMN sent_intent TEXT;
ALTER TABLE toolcontract_operations ADD COLUMN bare_intent TEXT;
ALTER TABLE toolcontract_operations ADD COLUMN doubted INTEGER NOT NULL DEFAULT FALSE;

-- SQL cannot work out the digests of older rows. An empty holder marks those that need
-- them, and the store fills them in when it opens. An erased row no longer says whose it was.
UPDATE toolcontract_operations SET holder = '', doubted = TRUE
    WHERE NOT tombstone AND (is_open OR state <> 'done' AND state <> 'released');

-- An operation that finishes cleanly leaves the first four. The fifth is read by a range of time.
CREATE INDEX toolcontract_operations_holder ON toolcontract_operations (holder, id)
    WHERE holder IS NOT NULL AND (doubted OR state <> 'done' AND state <> 'released');
CREATE INDEX toolcontract_operations_origin ON toolcontract_operations (origin)
    WHERE origin IS NOT NULL AND (doubted OR state <> 'done' AND state <> 'released');
CREATE INDEX toolcontract_operations_sent_intent ON toolcontract_operations (sent_intent) WHERE sent_intent IS NOT NULL AND is_open;
CREATE INDEX toolcontract_operations_bare_intent ON toolcontract_operations (bare_intent) WHERE bare_intent IS NOT NULL AND is_open;
CREATE INDEX toolcontract_operations_same_call ON toolcontract_operations (same_call, since) WHERE same_call IS NOT NULL AND state = 'done';
CREATE INDEX toolcontract_operations_parent ON toolcontract_operations (parent) WHERE parent IS NOT NULL;

-- These list the pending requests of one subject, and of one tool. The second cuts the tool's name to what an
-- index can hold. It takes the whole digest by an expression, so that a query of it cannot be planned on the tenant's index.
CREATE INDEX toolcontract_approvals_for_subject ON toolcontract_approvals (subject_key, id) WHERE state = 'pending';
CREATE INDEX toolcontract_approvals_for_tool ON toolcontract_approvals (substr(tenant_digest, 1, 32), substr(tool, 1, 256), id)
    WHERE state = 'pending';

-- Format 2 locked an entry in order to count a caller's requests.
DELETE FROM toolcontract_entries WHERE entry_key >= 'holder ' AND entry_key < 'holder ~';

-- keeps is an operation that is not pruned while the entry is there. Format 2 had it among a key's facts.
ALTER TABLE toolcontract_entries ADD COLUMN keeps TEXT;
UPDATE toolcontract_entries SET keeps = json_extract(CAST(facts AS TEXT), '$.Life.Keeps')
    WHERE entry_key >= 'key ' AND entry_key < 'key ~' AND json_valid(CAST(facts AS TEXT));
CREATE INDEX toolcontract_entries_keeps ON toolcontract_entries (keeps) WHERE keeps IS NOT NULL;

-- uses counts the calls under a grant, apart from the version, so that they do not conflict with each other.
ALTER TABLE toolcontract_entries ADD COLUMN uses INTEGER NOT NULL DEFAULT 0;

-- An event is pruned when it expires. One of format 2 has no expiry, and goes by its age.
ALTER TABLE toolcontract_events ADD COLUMN expires INTEGER;
CREATE INDEX toolcontract_events_expiring ON toolcontract_events (expires) WHERE expires IS NOT NULL;
CREATE INDEX toolcontract_events_ageing ON toolcontract_events (happened) WHERE expires IS NULL;

-- key_id names the key that a row's personal columns are encrypted under. It is NULL in a plain row.
ALTER TABLE toolcontract_operations ADD COLUMN key_id TEXT;
ALTER TABLE toolcontract_approvals ADD COLUMN key_id TEXT;
ALTER TABLE toolcontract_entries ADD COLUMN key_id TEXT;
ALTER TABLE toolcontract_events ADD COLUMN key_id TEXT;

-- The keys of an operation follow it to another id. So a call finds an encrypted
-- row that has been moved, and fails on it, where it would find no record.
CREATE TRIGGER toolcontract_keys_move AFTER UPDATE OF id ON toolcontract_operations
WHEN old.id <> new.id
BEGIN
    UPDATE toolcontract_keys SET operation = new.id WHERE digest IN (SELECT value FROM json_each(new.key_list));
END;

INSERT INTO toolcontract_migrations (version) VALUES (3);
