-- Times are microseconds since 1970, and ttl is in microseconds. What users
-- supply is held as bytes, because it need not be valid text.

CREATE TABLE toolcontract_migrations (
    version INTEGER PRIMARY KEY
);

CREATE TABLE toolcontract_operations (
    id          TEXT    NOT NULL PRIMARY KEY,
    version     INTEGER NOT NULL,
    state       TEXT    NOT NULL,
    since       INTEGER NOT NULL,
    ttl         INTEGER NOT NULL,
    lease_end   INTEGER,
    is_open     INTEGER NOT NULL,
    in_doubt    INTEGER NOT NULL,
    was_unknown INTEGER NOT NULL,
    permanent   INTEGER NOT NULL,
    tombstone   INTEGER NOT NULL,
    attempt     TEXT    NOT NULL,
    intent      TEXT    NOT NULL,
    key_list    TEXT    NOT NULL, -- a JSON array
    tool        BLOB,
    tenant      BLOB,
    caller_id   BLOB,
    caller_role BLOB,
    scopes      BLOB,             -- each after its length, as a varint
    approval    BLOB,
    approver    BLOB,
    note        BLOB,
    arguments   BLOB,
    output      BLOB,
    content     BLOB
);

CREATE UNIQUE INDEX toolcontract_operations_open ON toolcontract_operations (intent)
    WHERE is_open;
CREATE INDEX toolcontract_operations_unsettled ON toolcontract_operations (id)
    WHERE state <> 'done' AND state <> 'released';
CREATE INDEX toolcontract_operations_to_delete ON toolcontract_operations (since + ttl)
    WHERE NOT tombstone AND (state = 'released' OR state = 'done' AND NOT permanent);
CREATE INDEX toolcontract_operations_to_bury ON toolcontract_operations (since + ttl)
    WHERE NOT tombstone AND state = 'done' AND permanent;

-- The triggers keep this table equal to key_list. Its primary key is what stops
-- two operations from having one key.
CREATE TABLE toolcontract_keys (
    digest    TEXT NOT NULL PRIMARY KEY,
    operation TEXT NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER toolcontract_keys_insert AFTER INSERT ON toolcontract_operations
BEGIN
    INSERT INTO toolcontract_keys SELECT value, new.id FROM json_each(new.key_list);
END;

CREATE TRIGGER toolcontract_keys_update AFTER UPDATE OF key_list ON toolcontract_operations
WHEN old.key_list <> new.key_list
BEGIN
    DELETE FROM toolcontract_keys WHERE digest IN (SELECT value FROM json_each(old.key_list));
    INSERT INTO toolcontract_keys SELECT value, new.id FROM json_each(new.key_list);
END;

CREATE TRIGGER toolcontract_keys_delete AFTER DELETE ON toolcontract_operations
BEGIN
    DELETE FROM toolcontract_keys WHERE digest IN (SELECT value FROM json_each(old.key_list));
END;

CREATE TABLE toolcontract_approvals (
    id            TEXT    NOT NULL PRIMARY KEY,
    version       INTEGER NOT NULL,
    state         TEXT    NOT NULL,
    since         INTEGER NOT NULL,
    ttl           INTEGER NOT NULL,
    valid_until   INTEGER,
    consent       INTEGER NOT NULL, -- 2 is a confirmation, 3 an approval
    intent        TEXT    NOT NULL UNIQUE,
    operation     TEXT    NOT NULL,
    attempt       TEXT    NOT NULL,
    tenant_digest BLOB    NOT NULL, -- SHA-256
    tool          BLOB,
    tenant        BLOB,
    caller_id     BLOB,
    approver      BLOB,
    reason        BLOB,
    description   BLOB,
    arguments     BLOB
);

CREATE INDEX toolcontract_approvals_pending ON toolcontract_approvals (tenant_digest, id)
    WHERE state = 'pending';
CREATE INDEX toolcontract_approvals_to_delete ON toolcontract_approvals (since + ttl);

INSERT INTO toolcontract_migrations (version) VALUES (1);
