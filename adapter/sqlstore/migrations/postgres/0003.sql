-- Stop every node of an older release before this step. It locks the tables that
-- it changes, against reads too, until its transaction ends.

-- Nodes of format 1 no longer share the tables, so nothing guards rows from them.
DROP TRIGGER toolcontract_operations_guard ON toolcontract_operations;
DROP TRIGGER toolcontract_approvals_guard ON toolcontract_approvals;
DROP FUNCTION toolcontract_refuse_format_1();
ALTER TABLE toolcontract_operations DROP COLUMN guard;
ALTER TABLE toolcontract_approvals DROP COLUMN guard;

-- The trigger now finds the table of keys in the schema of the table that fired
-- it, whatever the session's search path is, and even after that schema is renamed.
-- Its SET clause restores the session's path. The block round it makes sure that
-- the function is replaced where it is, which may not be the path's first schema.
DO $replace$
DECLARE
    session_path text := current_setting('search_path');
BEGIN
    PERFORM set_config('search_path', pronamespace::regnamespace::text, true)
    FROM pg_catalog.pg_proc WHERE oid = 'toolcontract_keys_follow()'::regprocedure;

    CREATE OR REPLACE FUNCTION toolcontract_keys_follow() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog AS $$
    DECLARE
        old_key text;
    BEGIN
        PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
        IF TG_OP <> 'INSERT' THEN
            -- One by one, since a plan for all of them would scan a small table, and go on doing so as it grew.
            FOR old_key IN SELECT json_array_elements_text(OLD.key_list::json) LOOP
                DELETE FROM toolcontract_keys WHERE digest = old_key AND operation = OLD.id;
            END LOOP;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO toolcontract_keys SELECT json_array_elements_text(NEW.key_list::json), NEW.id;
        END IF;
        RETURN NULL;
    END
    $$;

    PERFORM set_config('search_path', session_path, true);
END
$replace$;

-- A write calls this in its own statement. Until the write is committed its subject
-- cannot be erased, and it fails if that has happened since it was read. Under
-- READ COMMITTED each query in the function sees what was committed before that
-- query began, so the second sees an erasure that the first has waited for.
CREATE FUNCTION toolcontract_check_subject(subject_lock bigint, erasure_key text, erasures bigint) RETURNS boolean
LANGUAGE plpgsql STRICT VOLATILE AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE EXCEPTION 'the write will be sent again, in a transaction that is READ COMMITTED' USING ERRCODE = 'TC002';
    END IF;
    PERFORM pg_advisory_xact_lock_shared(subject_lock);
    IF (SELECT version FROM toolcontract_entries WHERE entry_key = erasure_key) > erasures THEN
        RAISE EXCEPTION 'the subject has been erased' USING ERRCODE = 'TC001';
    END IF;
    RETURN TRUE;
END
$$;
GRANT EXECUTE ON FUNCTION toolcontract_check_subject(bigint, text, bigint) TO PUBLIC;

-- A table without a primary key cannot be updated while a publication has it.
ALTER TABLE toolcontract_positions ADD COLUMN id integer NOT NULL DEFAULT 1 PRIMARY KEY CHECK (id = 1);

-- releases counts the times that an operation was released and started again.
-- Earlier formats had that count after a dot in attempt, which stays as it is.
-- parent is the operation whose handler claimed this one.
ALTER TABLE toolcontract_operations ADD COLUMN releases bigint NOT NULL DEFAULT 0;
ALTER TABLE toolcontract_operations ADD COLUMN parent text COLLATE "C";
UPDATE toolcontract_operations SET releases = split_part(attempt, '.', 2)::bigint WHERE attempt ~ '^[^.]*[.][0-9]{1,9}$';

-- These digests find the operations that a call may be repeating.
ALTER TABLE toolcontract_operations ADD COLUMN holder text COLLATE "C";
ALTER TABLE toolcontract_operations ADD COLUMN origin text COLLATE "C";
ALTER TABLE toolcontract_operations ADD COLUMN same_call text COLLATE "C";
ALTER TABLE toolcontract_operations ADD COLUMN sent_intent text COLLATE "C";
ALTER TABLE toolcontract_operations ADD COLUMN bare_intent text COLLATE "C";
ALTER TABLE toolcontract_operations ADD COLUMN doubted boolean NOT NULL DEFAULT FALSE;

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
ALTER TABLE toolcontract_entries ADD COLUMN keeps text COLLATE "C";
UPDATE toolcontract_entries SET keeps = substring(encode(facts, 'escape') FROM '"Keeps":"([^"]+)"')
    WHERE entry_key >= 'key ' AND entry_key < 'key ~' AND encode(facts, 'escape') LIKE '%"Keeps":"%';
CREATE INDEX toolcontract_entries_keeps ON toolcontract_entries (keeps) WHERE keeps IS NOT NULL;

-- uses counts the calls under a grant, apart from the version, so that they do not conflict with each other.
ALTER TABLE toolcontract_entries ADD COLUMN uses bigint NOT NULL DEFAULT 0;

-- An event is pruned when it expires. One of format 2 has no expiry, and goes by its age.
ALTER TABLE toolcontract_events ADD COLUMN expires bigint;
CREATE INDEX toolcontract_events_expiring ON toolcontract_events (expires) WHERE expires IS NOT NULL;
CREATE INDEX toolcontract_events_ageing ON toolcontract_events (happened) WHERE expires IS NULL;

-- key_id names the key that a row's personal columns are encrypted under. It is NULL in a plain row.
ALTER TABLE toolcontract_operations ADD COLUMN key_id text;
ALTER TABLE toolcontract_approvals ADD COLUMN key_id text;
ALTER TABLE toolcontract_entries ADD COLUMN key_id text;
ALTER TABLE toolcontract_events ADD COLUMN key_id text;

-- The keys of an operation follow it to another id. So a call finds an encrypted
-- row that has been moved, and fails on it, where it would find no record.
CREATE TRIGGER toolcontract_keys_move AFTER UPDATE OF id ON toolcontract_operations
    FOR EACH ROW WHEN (OLD.id <> NEW.id AND OLD.key_list = NEW.key_list) EXECUTE FUNCTION toolcontract_keys_follow();

INSERT INTO toolcontract_migrations (version) VALUES (3);
