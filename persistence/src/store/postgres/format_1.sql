-- The tables of format 1, and the functions that make each request one statement. A zone that
-- hangs can then never leave a transaction open.
CREATE TABLE hecaton.format (version int4 NOT NULL);
INSERT INTO hecaton.format VALUES (0);

CREATE TABLE hecaton.zones (
    id int4 PRIMARY KEY, name text NOT NULL UNIQUE,
    batch int8 NOT NULL DEFAULT 0, tick int8 NOT NULL DEFAULT 0, last_id int8 NOT NULL DEFAULT 0,
    epoch int8 NOT NULL DEFAULT 0, token int8, process int8, void_load int8 NOT NULL DEFAULT 0,
    renewed timestamptz NOT NULL DEFAULT now(), lease_ms int8 NOT NULL DEFAULT 0
);
-- A claim counts until its zone's epoch moves on.
CREATE TABLE hecaton.claims (name text COLLATE "C" PRIMARY KEY, zone int4 NOT NULL, epoch int8 NOT NULL);
CREATE TABLE hecaton.characters (
    name text COLLATE "C" PRIMARY KEY, id int8 NOT NULL UNIQUE, zone text NOT NULL, bound_for text
);
CREATE TABLE hecaton.entities (id int8 PRIMARY KEY, root int8 NOT NULL);
CREATE INDEX entities_by_root ON hecaton.entities (root);
-- The spare room lets a value be rewritten in its page, with no write to the index.
CREATE TABLE hecaton.components (
    entity int8, name text COLLATE "C", value text NOT NULL, PRIMARY KEY (entity, name)
) WITH (fillfactor = 50);
CREATE TABLE hecaton.log (
    number int8 GENERATED ALWAYS AS IDENTITY PRIMARY KEY, zone text NOT NULL, tick int8 NOT NULL,
    unix_ms int8 NOT NULL, name text NOT NULL, about text NOT NULL, value text NOT NULL
);
CREATE TABLE hecaton.log_index (entity int8, number int8, PRIMARY KEY (entity, number));

-- No zone can renew while the database is down, so a restart gives each a whole lease.
CREATE FUNCTION hecaton.has_expired(z hecaton.zones) RETURNS bool LANGUAGE sql AS $$
    SELECT greatest(z.renewed, pg_postmaster_start_time()) + z.lease_ms * interval '1 ms'
        <= clock_timestamp()
$$;

-- Each connection of a process holds a shared advisory lock, so a free lock means that it is gone.
CREATE FUNCTION hecaton.acquire(_name text, _token int8, _process int8, _lease_ms int8, _starting bool)
RETURNS SETOF hecaton.zones LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM hecaton.zones WHERE name = _name) THEN
        PERFORM pg_advisory_xact_lock(1214477422, 1);
        INSERT INTO hecaton.zones (id, name) SELECT coalesce(max(id) + 1, 0), _name FROM hecaton.zones
        ON CONFLICT (name) DO NOTHING;
    END IF;
    RETURN QUERY UPDATE hecaton.zones z
    SET epoch = epoch + 1, token = _token, process = _process, void_load = 0,
        renewed = clock_timestamp(), lease_ms = _lease_ms
    WHERE name = _name AND (token IS NULL OR token = _token OR hecaton.has_expired(z)
        OR (_starting AND process <> _process AND renewed > pg_postmaster_start_time()
            AND pg_try_advisory_xact_lock(process)))
    RETURNING *;
END $$;

CREATE FUNCTION hecaton.append(
    _zones text[], _ticks int8[], _times int8[], _names text[], _abouts text[], _values text[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH added AS (
        INSERT INTO hecaton.log (zone, tick, unix_ms, name, about, value)
        SELECT * FROM unnest(_zones, _ticks, _times, _names, _abouts, _values) RETURNING number, about
    )
    INSERT INTO hecaton.log_index
    SELECT DISTINCT unnest(translate(about, '[]', '{}')::int8[]), number FROM added;
END $$;

-- Returns whether the lease holds. The settings keep plans that were made for empty tables good.
CREATE FUNCTION hecaton.save(
    _zone int4, _epoch int8, _batch int8, _tick int8, _last_id int8, _void_load int8, _deleted int8[],
    _placed int8[], _roots int8[], _removed int8[], _removed_names text[],
    _put int8[], _put_names text[], _put_values text[],
    _characters text[], _character_ids int8[], _bound_for text[], _released text[],
    _zones text[], _ticks int8[], _times int8[], _names text[], _abouts text[], _values text[]
) RETURNS bool LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE z hecaton.zones;
BEGIN
    -- A load that the zone gave up on either ends before this, or finds that it is void.
    IF _void_load > 0 THEN PERFORM pg_advisory_xact_lock(1214477423, _zone); END IF;
    SELECT * INTO z FROM hecaton.zones WHERE id = _zone FOR UPDATE;
    -- A batch that is missing means that the database was put back to an earlier time.
    IF z.epoch IS DISTINCT FROM _epoch OR z.batch < _batch - 1 THEN RETURN false; END IF;
    IF z.batch >= _batch THEN
        -- The first attempt may be visible and not yet be known to be flushed. This write waits for it.
        UPDATE hecaton.zones SET renewed = clock_timestamp() WHERE id = _zone;
        RETURN true;
    END IF;
    DELETE FROM hecaton.entities WHERE id = ANY (_deleted);
    DELETE FROM hecaton.components WHERE entity = ANY (_deleted);
    DELETE FROM hecaton.components c USING unnest(_removed, _removed_names) r (entity, name)
    WHERE c.entity = ANY (_removed) AND c.entity = r.entity AND c.name = r.name;
    INSERT INTO hecaton.entities SELECT * FROM unnest(_placed, _roots)
    ON CONFLICT (id) DO UPDATE SET root = excluded.root;
    INSERT INTO hecaton.components SELECT * FROM unnest(_put, _put_names, _put_values)
    ON CONFLICT (entity, name) DO UPDATE SET value = excluded.value;
    INSERT INTO hecaton.characters
    SELECT name, id, z.name, bound_for FROM unnest(_characters, _character_ids, _bound_for) c (name, id, bound_for)
    ON CONFLICT (name) DO UPDATE SET zone = excluded.zone, bound_for = excluded.bound_for;
    PERFORM hecaton.append(_zones, _ticks, _times, _names, _abouts, _values);
    DELETE FROM hecaton.claims WHERE name = ANY (_released) AND zone = _zone AND epoch = _epoch;
    UPDATE hecaton.zones SET batch = _batch, tick = _tick, last_id = _last_id,
        void_load = greatest(void_load, _void_load), renewed = clock_timestamp()
    WHERE id = _zone;
    RETURN true;
END $$;

-- Claims characters and returns their rows, each after the character's own:
--   'l' the lease is lost            'v' this load is void            'h' held by the zone t1
--   'c' character n1, t1, t2         'e' entity n1 with root n2, and its component t1 = t2
--   'r' record: tick n1, time n2, name t1, value t2, zone t3, about t4
CREATE FUNCTION hecaton.load(_zone int4, _epoch int8, _number int8, _names text[], _recent int4)
RETURNS TABLE (kind "char", place int4, n1 int8, n2 int8, t1 text, t2 text, t3 text, t4 text)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE won text[]; who hecaton.characters; is_void bool;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1214477423, _zone);
    SELECT _number <= void_load INTO is_void FROM hecaton.zones WHERE id = _zone AND epoch = _epoch;
    IF NOT FOUND OR is_void THEN
        kind := CASE WHEN is_void THEN 'v' ELSE 'l' END; place := 1; RETURN NEXT; RETURN;
    END IF;
    -- This waits for a save that is under way, which renews the lease.
    UPDATE hecaton.zones z SET epoch = z.epoch + 1
    WHERE z.id = ANY (ARRAY(SELECT zone FROM hecaton.claims WHERE name = ANY (_names) AND zone <> _zone))
        AND hecaton.has_expired(z)
        AND EXISTS (SELECT FROM hecaton.claims c WHERE c.name = ANY (_names) AND c.zone = z.id AND c.epoch = z.epoch);
    WITH claimed AS (
        INSERT INTO hecaton.claims AS c SELECT n, _zone, _epoch FROM unnest(_names) n ORDER BY n COLLATE "C"
        ON CONFLICT (name) DO UPDATE SET zone = _zone, epoch = _epoch
        WHERE (c.zone = _zone AND c.epoch = _epoch) OR c.epoch < (SELECT epoch FROM hecaton.zones WHERE id = c.zone)
        RETURNING name
    ) SELECT coalesce(array_agg(name), '{}') INTO won FROM claimed;
    FOR i IN 1 .. cardinality(_names) LOOP
        IF _names[i] <> ALL (won) THEN
            RETURN QUERY SELECT 'h'::"char", i, 0::int8, 0::int8, coalesce((
                SELECT name FROM hecaton.zones WHERE id = (SELECT zone FROM hecaton.claims WHERE name = _names[i])
            ), ''), NULL, NULL, NULL;
            CONTINUE;
        END IF;
        SELECT * INTO who FROM hecaton.characters WHERE name = _names[i];
        CONTINUE WHEN NOT FOUND;
        RETURN QUERY SELECT 'c'::"char", i, who.id, 0::int8, who.zone, who.bound_for, NULL, NULL;
        RETURN QUERY SELECT 'e'::"char", i, e.id, e.root, c.name, c.value, NULL, NULL
        FROM (SELECT * FROM hecaton.entities WHERE root = who.id OFFSET 0) e
        LEFT JOIN hecaton.components c ON c.entity = e.id ORDER BY e.id;
        RETURN QUERY SELECT 'r'::"char", i, l.tick, l.unix_ms, l.name, l.value, l.zone, l.about
        FROM (SELECT number FROM hecaton.log_index WHERE entity = who.id ORDER BY number DESC LIMIT _recent) x,
        LATERAL (SELECT * FROM hecaton.log WHERE number = x.number OFFSET 0) l ORDER BY x.number DESC;
    END LOOP;
END $$;
