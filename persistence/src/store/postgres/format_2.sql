-- What format 2 adds. Servers that are running on format 1 can go on until they stop.

-- The one spelling that a new character with this key may have. names.rs makes the keys.
CREATE TABLE hecaton.names (key text COLLATE "C" PRIMARY KEY, name text COLLATE "C" NOT NULL);

-- A zone has a world once the entity with its resources is saved. An instance never saves that.
CREATE FUNCTION hecaton.has_world(_zone int4) RETURNS bool LANGUAGE sql SET enable_seqscan = off AS $$
    SELECT EXISTS (SELECT FROM hecaton.entities WHERE id = _zone::int8 << 42)
$$;

-- Deletes what characters have left in an instance.
CREATE FUNCTION hecaton.clear_instance(_zone int4) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE own int8[] := ARRAY(SELECT id FROM hecaton.entities WHERE root = _zone::int8 << 42);
BEGIN
    IF hecaton.has_world(_zone) THEN RETURN; END IF;
    DELETE FROM hecaton.entities WHERE id = ANY (own);
    DELETE FROM hecaton.components WHERE entity = ANY (own);
END $$;

-- `load`, and then a row 't' for each new name that the spelling t1 has taken. No restart takes over the
-- leases of a process's instances, so this ends those that hold the names, if that process is gone.
CREATE FUNCTION hecaton.log_in(_zone int4, _epoch int8, _number int8, _names text[], _keys text[], _recent int4)
RETURNS TABLE (kind "char", place int4, n1 int8, n2 int8, t1 text, t2 text, t3 text, t4 text)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE holder hecaton.zones;
BEGIN
    FOR holder IN SELECT z.* FROM hecaton.zones z
        WHERE z.id = ANY (ARRAY(SELECT zone FROM hecaton.claims WHERE name = ANY (_names) AND zone <> _zone))
            AND z.token IS NOT NULL AND z.process <> (SELECT process FROM hecaton.zones WHERE id = _zone)
        ORDER BY z.id
    LOOP
        CONTINUE WHEN hecaton.has_world(holder.id) OR holder.renewed <= hecaton.serving_since();
        -- This is the test of `acquire`. Of two logins that make it at once, one tries again.
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(holder.process);
        UPDATE hecaton.zones SET epoch = epoch + 1, token = NULL WHERE id = holder.id AND epoch = holder.epoch;
    END LOOP;
    INSERT INTO hecaton.names
    SELECT a.key, a.name FROM unnest(_keys, _names) WITH ORDINALITY a (key, name, at)
    ORDER BY a.key COLLATE "C", a.at ON CONFLICT DO NOTHING;
    RETURN QUERY SELECT * FROM hecaton.load(_zone, _epoch, _number, _names, _recent);
    RETURN QUERY SELECT 't'::"char", a.at::int4, 0::int8, 0::int8, n.name, NULL, NULL, NULL
    FROM unnest(_keys, _names) WITH ORDINALITY a (key, name, at),
    LATERAL (SELECT name FROM hecaton.names WHERE key = a.key OFFSET 0) n
    WHERE n.name <> a.name AND NOT EXISTS (SELECT FROM hecaton.characters c WHERE c.name = a.name OFFSET 0);
END $$;

-- When this server became the primary. An unlogged table is empty on a standby that is promoted.
CREATE UNLOGGED TABLE hecaton.term (one bool PRIMARY KEY DEFAULT true, since timestamptz NOT NULL);
INSERT INTO hecaton.term (since) VALUES ('-infinity');

CREATE FUNCTION hecaton.serving_since() RETURNS timestamptz LANGUAGE sql AS $$
    INSERT INTO hecaton.term (since) VALUES (clock_timestamp()) ON CONFLICT DO NOTHING;
    SELECT greatest(since, pg_postmaster_start_time()) FROM hecaton.term
$$;

-- No zone can renew while there is no primary, so a restart or a promotion gives each a whole lease.
CREATE OR REPLACE FUNCTION hecaton.has_expired(z hecaton.zones) RETURNS bool LANGUAGE sql AS $$
    SELECT greatest(z.renewed, hecaton.serving_since()) + z.lease_ms * interval '1 ms' <= clock_timestamp()
$$;

-- Each connection of a process holds a shared advisory lock. So a free lock means that it is gone,
-- if it has renewed on this very server.
CREATE OR REPLACE FUNCTION hecaton.acquire(_name text, _token int8, _process int8, _lease_ms int8, _starting bool)
RETURNS SETOF hecaton.zones LANGUAGE plpgsql AS $$
DECLARE began timestamptz := hecaton.serving_since();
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
        OR (_starting AND process <> _process AND renewed > began AND pg_try_advisory_xact_lock(process)))
    RETURNING *;
END $$;
