-- Times are microseconds since 1970, and ttl is in microseconds. What users
-- supply is held as bytes, because it need not be valid text.

CREATE TABLE toolcontract_migrations (
    version integer PRIMARY KEY
);

CREATE TABLE toolcontract_operations (
    id          text COLLATE "C" PRIMARY KEY,
    version     bigint  NOT NULL,
    state       text    NOT NULL,
    since       bigint  NOT NULL,
    ttl         bigint  NOT NULL,
    lease_end   bigint,
    is_open     boolean NOT NULL,
    in_doubt    boolean NOT NULL,
    was_unknown boolean NOT NULL,
    permanent   boolean NOT NULL,
    tombstone   boolean NOT NULL,
    attempt     text    NOT NULL,
    intent      text COLLATE "C" NOT NULL,
    key_list    text    NOT NULL, -- a JSON array
    tool        bytea,
    tenant      bytea,
    caller_id   bytea,
    caller_role bytea,
    scopes      bytea,            -- each after its length, as a varint
    approval    bytea,
    approver    bytea,
    note        bytea,
    arguments   bytea,
    output      bytea,
    content     bytea
);

CREATE UNIQUE INDEX toolcontract_operations_open ON toolcontract_operations (intent)
    WHERE is_open;
CREATE INDEX toolcontract_operations_unsettled ON toolcontract_operations (id)
    WHERE state <> 'done' AND state <> 'released';
CREATE INDEX toolcontract_operations_to_delete ON toolcontract_operations ((since + ttl))
    WHERE NOT tombstone AND (state = 'released' OR state = 'done' AND NOT permanent);
CREATE INDEX toolcontract_operations_to_bury ON toolcontract_operations ((since + ttl))
    WHERE NOT tombstone AND state = 'done' AND permanent;

-- The triggers keep this table equal to key_list. Its primary key is what stops
-- two operations from having one key.
CREATE TABLE toolcontract_keys (
    digest    text COLLATE "C" PRIMARY KEY,
    operation text COLLATE "C" NOT NULL
);

CREATE FUNCTION toolcontract_keys_follow() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        DELETE FROM toolcontract_keys
        WHERE digest = ANY (ARRAY (SELECT json_array_elements_text(OLD.key_list::json))) AND operation = OLD.id;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO toolcontract_keys SELECT json_array_elements_text(NEW.key_list::json), NEW.id;
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER toolcontract_keys_insert_delete AFTER INSERT OR DELETE ON toolcontract_operations
    FOR EACH ROW EXECUTE FUNCTION toolcontract_keys_follow();

CREATE TRIGGER toolcontract_keys_update AFTER UPDATE OF key_list ON toolcontract_operations
    FOR EACH ROW WHEN (OLD.key_list <> NEW.key_list) EXECUTE FUNCTION toolcontract_keys_follow();

CREATE TABLE toolcontract_approvals (
    id            text COLLATE "C" PRIMARY KEY,
    version       bigint   NOT NULL,
    state         text     NOT NULL,
    since         bigint   NOT NULL,
    ttl           bigint   NOT NULL,
    valid_until   bigint,
    consent       smallint NOT NULL, -- 2 is a confirmation, 3 an approval
    intent        text COLLATE "C" NOT NULL UNIQUE,
    operation     text     NOT NULL,
    attempt       text     NOT NULL,
    tenant_digest bytea    NOT NULL, -- SHA-256, since a long tenant would not fit an index
    tool          bytea,
    tenant        bytea,
    caller_id     bytea,
    approver      bytea,
    reason        bytea,
    description   bytea,
    arguments     bytea
);

CREATE INDEX toolcontract_approvals_pending ON toolcontract_approvals (tenant_digest, id)
    WHERE state = 'pending';
CREATE INDEX toolcontract_approvals_to_delete ON toolcontract_approvals ((since + ttl));

INSERT INTO toolcontract_migrations (version) VALUES (1);
