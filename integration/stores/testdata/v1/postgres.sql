--
-- PostgreSQL database dump
--

\restrict i3ryIZDmPLMJ1awPs1NaVyEUnaP55kszFX9qaE8thsRU0uqZOEjZU8HcHYT0DeZ

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: toolcontract_keys_follow(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.toolcontract_keys_follow() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: toolcontract_approvals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.toolcontract_approvals (
    id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    state text NOT NULL,
    since bigint NOT NULL,
    ttl bigint NOT NULL,
    valid_until bigint,
    consent smallint NOT NULL,
    intent text NOT NULL COLLATE pg_catalog."C",
    operation text NOT NULL,
    attempt text NOT NULL,
    tenant_digest bytea NOT NULL,
    tool bytea,
    tenant bytea,
    caller_id bytea,
    approver bytea,
    reason bytea,
    description bytea,
    arguments bytea
);


--
-- Name: toolcontract_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.toolcontract_keys (
    digest text NOT NULL COLLATE pg_catalog."C",
    operation text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: toolcontract_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.toolcontract_migrations (
    version integer NOT NULL
);


--
-- Name: toolcontract_operations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.toolcontract_operations (
    id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    state text NOT NULL,
    since bigint NOT NULL,
    ttl bigint NOT NULL,
    lease_end bigint,
    is_open boolean NOT NULL,
    in_doubt boolean NOT NULL,
    was_unknown boolean NOT NULL,
    permanent boolean NOT NULL,
    tombstone boolean NOT NULL,
    attempt text NOT NULL,
    intent text NOT NULL COLLATE pg_catalog."C",
    key_list text NOT NULL,
    tool bytea,
    tenant bytea,
    caller_id bytea,
    caller_role bytea,
    scopes bytea,
    approval bytea,
    approver bytea,
    note bytea,
    arguments bytea,
    output bytea,
    content bytea
);


--
-- Data for Name: toolcontract_approvals; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.toolcontract_approvals (id, version, state, since, ttl, valid_until, consent, intent, operation, attempt, tenant_digest, tool, tenant, caller_id, approver, reason, description, arguments) VALUES ('01a2aebc-6cbd-73a9-8829-b64d68f9f0bd', 1, 'pending', 1798227913917572, 3153600000000000, NULL, 3, '10bd591796a48efe8ec42375d45ebe1954c3f31d278f10007463f5e7bccbba4b', '', '', '\xdef04001122e1ae19783b011acdab03c590293d5701929c70841a6038a164660', '\x706179', '\x61636d652022c3a92200', '\x616e6e0027', '\x', '\x', '\x706179207b22616d6f756e74223a31322e352c226e616d65223a2270656e64696e67222c2274657874223a225c75303030305c22c3a93c227d', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a202270656e64696e6722207d');
INSERT INTO public.toolcontract_approvals (id, version, state, since, ttl, valid_until, consent, intent, operation, attempt, tenant_digest, tool, tenant, caller_id, approver, reason, description, arguments) VALUES ('01a2aebc-6cca-7ac3-ac90-352bdd885a1b', 2, 'approved', 1798227913935502, 3153600000000000, NULL, 3, '09004b530c39c0ad5a9ba46ec56f24a286f9c80d664d3b34c02fa03e40b49542', '', '', '\xdef04001122e1ae19783b011acdab03c590293d5701929c70841a6038a164660', '\x706179', '\x61636d652022c3a92200', '\x616e6e0027', '\x6d6178', '\x', '\x706179207b22616d6f756e74223a31322e352c226e616d65223a22617070726f766564222c2274657874223a225c75303030305c22c3a93c227d', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a2022617070726f76656422207d');
INSERT INTO public.toolcontract_approvals (id, version, state, since, ttl, valid_until, consent, intent, operation, attempt, tenant_digest, tool, tenant, caller_id, approver, reason, description, arguments) VALUES ('01a2aebc-6cd2-7d0c-b3b9-fd5ff37bca4b', 2, 'denied', 1798227913940226, 3153600000000000, NULL, 3, '3211e5e14914e863c0ab852b8402c5449cbd2ada3f55dc698848fef1990baa19', '', '', '\xdef04001122e1ae19783b011acdab03c590293d5701929c70841a6038a164660', '\x706179', '\x61636d652022c3a92200', '\x616e6e0027', '\x6d6178', '\x546f6f206d7563682e', '\x706179207b22616d6f756e74223a31322e352c226e616d65223a2264656e696564222c2274657874223a225c75303030305c22c3a93c227d', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a202264656e69656422207d');
INSERT INTO public.toolcontract_approvals (id, version, state, since, ttl, valid_until, consent, intent, operation, attempt, tenant_digest, tool, tenant, caller_id, approver, reason, description, arguments) VALUES ('01a2aebc-6cd6-710a-8862-7fc8fc02c64d', 3, 'spent', 1798227913950656, 3153600000000000, 4951827913943684, 3, 'e0449a0accfc4f788ce51991d7af60e9a031b494b21bd93357908dc3fbbee7b4', '01a2aebc-6cd9-7450-ab12-dfedebcf4c86', '0ecb9534-3937-4718-8dd4-4b35499343be', '\xdef04001122e1ae19783b011acdab03c590293d5701929c70841a6038a164660', '\x706179', '\x61636d652022c3a92200', '\x616e6e0027', '\x6d6178', '\x', '\x706179207b22616d6f756e74223a31322e352c226e616d65223a227370656e74222c2274657874223a225c75303030305c22c3a93c227d', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a20227370656e7422207d');


--
-- Data for Name: toolcontract_keys; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('d65cbb18fce94876fe48d50333fcf1376a06115462a2152063a77024b88d04c7', '01a2aebc-6c96-761f-93a2-8922c4f83361');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('7dc22b598e190476c6bb2252839a776e08e2968d47b7f6e15d4c161c9f6035fb', '01a2aebc-6cb1-7316-89f0-668b4aa51a8e');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('4f24944c4a6807dba25336a01c86d13ff4b2b0ad0996e4eb6ac0bb720958be07', '01a2aebc-6cb7-7c54-9af3-076e0ea4b412');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('f6e91077c58284b757695ed3de778fe29a83da431a8393ffb6a13f9282bba33f', '01a2aebc-6cd9-7450-ab12-dfedebcf4c86');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('33776fd9ea61e76e5a14570c926959c37655fdc288a1b6e21954fb6776a6a223', '01a2aebc-6ce1-7451-b25a-77982844a90e');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('e15df2c9348b461bff753de129a6d87bafe062e687bf2b4a6f78bb156b0776ee', '01a2aebc-6cea-77c6-9cd8-6ad9a892a89a');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('b1e10eed2477cd6bb8634edba456fa40c613c6216cdd78476817a1196c8352bf', '01a2aebc-6cee-7767-9427-46a9acf87736');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('804d76addefcd19b55a872cdce6eb3ec1cfb7f2cc07880350a8d060153c90bfe', '01a2aebc-6cee-7767-9427-46a9acf87736');
INSERT INTO public.toolcontract_keys (digest, operation) VALUES ('d6f220573bacb437e0083ca7d25afbad67aa6e6f172b8e79cc7db6a3de7d59cc', '01a2aebc-6cf6-780a-919b-8edc9cef19e3');


--
-- Data for Name: toolcontract_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.toolcontract_migrations (version) VALUES (1);


--
-- Data for Name: toolcontract_operations; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6c96-761f-93a2-8922c4f83361', 3, 'done', 1798227913885075, 1, 1798227978879134, false, false, false, true, true, 'b638de05-7263-4c4d-a921-90d477b5f9cf', 'b6bebb7015edf776e36f83c0697c2858463ea33e081048ff0bf8c6f1ccc47210', '["d65cbb18fce94876fe48d50333fcf1376a06115462a2152063a77024b88d04c7"]', '\x6472616674', '\x61636d652022c3a92200', '\x616e6e0027', NULL, NULL, '\x', '\x', NULL, NULL, NULL, NULL);
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6cb1-7316-89f0-668b4aa51a8e', 2, 'done', 1798227913906760, 3153600000000000, 1798227978905434, false, false, false, false, false, 'a4949369-a630-4593-831a-e6db63864581', 'cf1c465fb54b0006705e860599509f1fd5da068c939e079395363aaa9b190ec1', '["7dc22b598e190476c6bb2252839a776e08e2968d47b7f6e15d4c161c9f6035fb"]', '\x6e6f7465', '\x61636d652022c3a92200', '\x616e6e0027', '\x636c65726b', '\x037061790100', '\x', '\x', '\x', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a2022646f6e6522207d', '\x7b226e616d65223a22646f6e65222c22616d6f756e74223a31322e352c2274657874223a225c75303030305c22c3a93c227d', '\x5b7b2274797065223a2274657874222c2274657874223a226174746163686564227d5d');
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6cb7-7c54-9af3-076e0ea4b412', 2, 'done', 1798227913913488, 3153600000000000, 1798227978912158, false, false, false, true, false, '3fc95e12-750c-4e96-9515-b22f842deb02', '3485b792c8183c65375e6062a58e084662bcc3d81f0f07d766ac5d3ee7f93e12', '["4f24944c4a6807dba25336a01c86d13ff4b2b0ad0996e4eb6ac0bb720958be07"]', '\x6472616674', '\x61636d652022c3a92200', '\x616e6e0027', '\x636c65726b', '\x037061790100', '\x', '\x', '\x', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a20226964656e7469747922207d', '\x7b226e616d65223a226964656e74697479222c22616d6f756e74223a31322e352c2274657874223a225c75303030305c22c3a93c227d', '\x5b7b2274797065223a2274657874222c2274657874223a226174746163686564227d5d');
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6cd9-7450-ab12-dfedebcf4c86', 2, 'done', 1798227913952719, 3153600000000000, 1798227978945516, false, false, false, false, false, '0ecb9534-3937-4718-8dd4-4b35499343be', 'e0449a0accfc4f788ce51991d7af60e9a031b494b21bd93357908dc3fbbee7b4', '["f6e91077c58284b757695ed3de778fe29a83da431a8393ffb6a13f9282bba33f"]', '\x706179', '\x61636d652022c3a92200', '\x616e6e0027', '\x636c65726b', '\x037061790100', '\x30316132616562632d366364362d373130612d383836322d376663386663303263363464', '\x6d6178', '\x', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a20227370656e7422207d', '\x7b226e616d65223a227370656e74222c22616d6f756e74223a31322e352c2274657874223a225c75303030305c22c3a93c227d', '\x5b7b2274797065223a2274657874222c2274657874223a226174746163686564227d5d');
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6ce1-7451-b25a-77982844a90e', 2, 'done', 1798227913958787, 3153600000000000, 1798227978953467, false, false, false, false, false, '070214ba-1361-470e-97c1-db874c6cde65', 'c70b0bdf2c63d36d9de8e4ffce950a5c18f4b5d1a34a9fc9cb669fc9f33d5037', '["33776fd9ea61e76e5a14570c926959c37655fdc288a1b6e21954fb6776a6a223"]', '\x6e6f7465', '\x61636d652022c3a92200', '\x616e6e0027', '\x6f726465726564', '\x037061790100', '\x', '\x', '\x', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a20227475726e22207d', '\x7b226e616d65223a227475726e222c22616d6f756e74223a31322e352c2274657874223a225c75303030305c22c3a93c227d', '\x5b7b2274797065223a2274657874222c2274657874223a226174746163686564227d5d');
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6cea-77c6-9cd8-6ad9a892a89a', 2, 'released', 1798227913964485, 3153600000000000, 1798227978962770, false, false, false, false, false, 'b89eccbf-99de-4dd2-8794-de2ab5130212', '051eb28fbf858c4090872b74f0cd70f73c86cc97f3ddb8825bf2b86996eafda5', '["e15df2c9348b461bff753de129a6d87bafe062e687bf2b4a6f78bb156b0776ee"]', '\x6e6f7465', '\x61636d652022c3a92200', '\x616e6e0027', '\x636c65726b', '\x037061790100', '\x', '\x', '\x627573696e6573733a206e6f', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a202272656c656173656422207d', NULL, NULL);
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6cee-7767-9427-46a9acf87736', 3, 'unknown', 1798227913967390, 3153600000000000, 1798227978966588, true, false, true, false, false, '3b075755-7a6f-441f-8058-b013721689da', '5aff114a31814fe082d71db58ed79874e2162f45322fbf5d083413638e96e1b9', '["b1e10eed2477cd6bb8634edba456fa40c613c6216cdd78476817a1196c8352bf","804d76addefcd19b55a872cdce6eb3ec1cfb7f2cc07880350a8d060153c90bfe"]', '\x6e6f7465', '\x61636d652022c3a92200', '\x616e6e0027', '\x636c65726b', '\x037061790100', '\x', '\x', '\x646570656e64656e63793a206c6f7374', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a2022756e6b6e6f776e22207d', NULL, NULL);
INSERT INTO public.toolcontract_operations (id, version, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list, tool, tenant, caller_id, caller_role, scopes, approval, approver, note, arguments, output, content) VALUES ('01a2aebc-6cf6-780a-919b-8edc9cef19e3', 1, 'running', 1798227913974621, 65000000, NULL, true, false, false, false, false, '0be4ef3b-d182-444d-ae3c-416c9f7764e2', '242b8568e82ab6427dd4bddfb053d2a92a479ffe6dabbcf36e1ca093f142ff3f', '["d6f220573bacb437e0083ca7d25afbad67aa6e6f172b8e79cc7db6a3de7d59cc"]', '\x6e6f7465', '\x61636d652022c3a92200', '\x616e6e0027', '\x636c65726b', '\x037061790100', '\x', '\x', '\x', '\x7b202274657874223a20225c75303030305c22c3a93c222c2022616d6f756e74223a2031322e35302c20226e616d65223a202272756e6e696e6722207d', NULL, NULL);


--
-- Name: toolcontract_approvals toolcontract_approvals_intent_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.toolcontract_approvals
    ADD CONSTRAINT toolcontract_approvals_intent_key UNIQUE (intent);


--
-- Name: toolcontract_approvals toolcontract_approvals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.toolcontract_approvals
    ADD CONSTRAINT toolcontract_approvals_pkey PRIMARY KEY (id);


--
-- Name: toolcontract_keys toolcontract_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.toolcontract_keys
    ADD CONSTRAINT toolcontract_keys_pkey PRIMARY KEY (digest);


--
-- Name: toolcontract_migrations toolcontract_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.toolcontract_migrations
    ADD CONSTRAINT toolcontract_migrations_pkey PRIMARY KEY (version);


--
-- Name: toolcontract_operations toolcontract_operations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.toolcontract_operations
    ADD CONSTRAINT toolcontract_operations_pkey PRIMARY KEY (id);


--
-- Name: toolcontract_approvals_pending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX toolcontract_approvals_pending ON public.toolcontract_approvals USING btree (tenant_digest, id) WHERE (state = 'pending'::text);


--
-- Name: toolcontract_approvals_to_delete; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX toolcontract_approvals_to_delete ON public.toolcontract_approvals USING btree (((since + ttl)));


--
-- Name: toolcontract_operations_open; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX toolcontract_operations_open ON public.toolcontract_operations USING btree (intent) WHERE is_open;


--
-- Name: toolcontract_operations_to_bury; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX toolcontract_operations_to_bury ON public.toolcontract_operations USING btree (((since + ttl))) WHERE ((NOT tombstone) AND (state = 'done'::text) AND permanent);


--
-- Name: toolcontract_operations_to_delete; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX toolcontract_operations_to_delete ON public.toolcontract_operations USING btree (((since + ttl))) WHERE ((NOT tombstone) AND ((state = 'released'::text) OR ((state = 'done'::text) AND (NOT permanent))));


--
-- Name: toolcontract_operations_unsettled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX toolcontract_operations_unsettled ON public.toolcontract_operations USING btree (id) WHERE ((state <> 'done'::text) AND (state <> 'released'::text));


--
-- Name: toolcontract_operations toolcontract_keys_insert_delete; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER toolcontract_keys_insert_delete AFTER INSERT OR DELETE ON public.toolcontract_operations FOR EACH ROW EXECUTE FUNCTION public.toolcontract_keys_follow();


--
-- Name: toolcontract_operations toolcontract_keys_update; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER toolcontract_keys_update AFTER UPDATE OF key_list ON public.toolcontract_operations FOR EACH ROW WHEN ((old.key_list <> new.key_list)) EXECUTE FUNCTION public.toolcontract_keys_follow();


--
-- PostgreSQL database dump complete
--

\unrestrict i3ryIZDmPLMJ1awPs1NaVyEUnaP55kszFX9qaE8thsRU0uqZOEjZU8HcHYT0DeZ

