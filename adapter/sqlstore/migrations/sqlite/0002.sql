-- Format 2 only adds, so that nodes which still use format 1's statements can go on.

-- details holds the fields that format 1 lacks, as JSON with percent-encoded
-- strings. guard is set on a row that format 1 would misread. Format 2's updates
-- change it and format 1's do not, which is how the triggers tell them apart.
ALTER TABLE toolcontract_operations ADD COLUMN details BLOB;
ALTER TABLE toolcontract_operations ADD COLUMN subject_key TEXT;
ALTER TABLE toolcontract_operations ADD COLUMN guard INTEGER;
ALTER TABLE toolcontract_approvals ADD COLUMN details BLOB;
ALTER TABLE toolcontract_approvals ADD COLUMN subject_key TEXT;
ALTER TABLE toolcontract_approvals ADD COLUMN guard INTEGER;
ALTER TABLE toolcontract_approvals ADD COLUMN holder_key TEXT;

CREATE INDEX toolcontract_operations_subject ON toolcontract_operations (subject_key) WHERE subject_key IS NOT NULL;
CREATE INDEX toolcontract_approvals_subject ON toolcontract_approvals (subject_key) WHERE subject_key IS NOT NULL;
CREATE INDEX toolcontract_approvals_unused ON toolcontract_approvals (holder_key) WHERE state IN ('pending', 'approved');

-- Burying a record is the same in both formats.
CREATE TRIGGER toolcontract_operations_guard BEFORE UPDATE ON toolcontract_operations
WHEN old.guard = new.guard AND old.tombstone = new.tombstone
BEGIN
    SELECT RAISE(ABORT, 'the row uses format 2: only an Executor with Config.Store may change it');
END;

CREATE TRIGGER toolcontract_approvals_guard BEFORE UPDATE ON toolcontract_approvals
WHEN old.guard = new.guard
BEGIN
    SELECT RAISE(ABORT, 'the row uses format 2: only an Executor with Config.Store may change it');
END;

-- The keys are digests. facts and personal are lists of strings, each after its
-- length as a varint. Erasing a subject clears personal.
-- An event gets its position only once it has been
-- committed, so that a subscriber never passes one that is still to appear.
CREATE TABLE toolcontract_events (
    number           INTEGER PRIMARY KEY AUTOINCREMENT,
    happened         INTEGER NOT NULL,
    position         INTEGER,
    kind             TEXT NOT NULL,
    tenant_key       TEXT NOT NULL,
    subject_key      TEXT,
    conversation_key TEXT,
    operation_key    TEXT,
    approval_key     TEXT,
    tool_key         TEXT,
    caller_key       TEXT,
    facts            BLOB NOT NULL,
    personal         BLOB
);

CREATE INDEX toolcontract_events_tenant ON toolcontract_events (tenant_key, happened, number);
CREATE INDEX toolcontract_events_subject ON toolcontract_events (subject_key, happened, number) WHERE subject_key IS NOT NULL;
CREATE INDEX toolcontract_events_conversation ON toolcontract_events (conversation_key, happened, number) WHERE conversation_key IS NOT NULL;
CREATE INDEX toolcontract_events_operation ON toolcontract_events (operation_key, happened, number) WHERE operation_key IS NOT NULL;
CREATE INDEX toolcontract_events_approval ON toolcontract_events (approval_key, happened, number) WHERE approval_key IS NOT NULL;
CREATE INDEX toolcontract_events_placed ON toolcontract_events (position) WHERE position IS NOT NULL;
CREATE INDEX toolcontract_events_unplaced ON toolcontract_events (number) WHERE position IS NULL;

-- Its one row is the last position that was given.
CREATE TABLE toolcontract_positions (
    latest INTEGER NOT NULL
);
INSERT INTO toolcontract_positions (latest) VALUES (0);

CREATE TABLE toolcontract_subscribers (
    name_key   TEXT NOT NULL PRIMARY KEY,
    holder     TEXT NOT NULL,
    held_until INTEGER NOT NULL,
    position   INTEGER NOT NULL
);

-- Grants, ended requests, and what is known of keys, turns and identities.
-- facts and personal are like details. A sweep looks at an entry when it is due.
CREATE TABLE toolcontract_entries (
    entry_key   TEXT NOT NULL PRIMARY KEY,
    version     INTEGER NOT NULL,
    due         INTEGER NOT NULL,
    subject_key TEXT,
    facts       BLOB,
    personal    BLOB
);

CREATE INDEX toolcontract_entries_due ON toolcontract_entries (due);
CREATE INDEX toolcontract_entries_subject ON toolcontract_entries (subject_key) WHERE subject_key IS NOT NULL;

-- A total is the sum of its charges. Its row is the lock for both.
CREATE TABLE toolcontract_totals (
    budget_key TEXT NOT NULL PRIMARY KEY,
    total      INTEGER NOT NULL
);

CREATE TABLE toolcontract_charges (
    budget_key TEXT NOT NULL,
    operation  TEXT NOT NULL,
    amount     INTEGER NOT NULL,
    ends       INTEGER NOT NULL,
    PRIMARY KEY (operation, budget_key)
);

CREATE INDEX toolcontract_charges_window ON toolcontract_charges (budget_key, ends);
CREATE INDEX toolcontract_charges_ended ON toolcontract_charges (ends);

INSERT INTO toolcontract_migrations (version) VALUES (2);
