"""The database's tables. Each script takes it from one version to the next: add a script, never change one."""

APPLICATION_ID = int.from_bytes(b"Weir")

MIGRATIONS = [
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
    INSERT INTO facts VALUES ('store', lower(hex(randomblob(8))));

    -- The latest revision of each incident: only what lists filter and sort by, so that rows are narrow.
    CREATE TABLE alerts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL,
        sensor TEXT NOT NULL,
        replayed INTEGER NOT NULL,
        run TEXT NOT NULL,
        revision INTEGER NOT NULL,
        seq INTEGER NOT NULL DEFAULT 0,
        stored REAL NOT NULL,  -- by storage's clock, which retention goes by; other times are the packets'
        state TEXT NOT NULL,
        class TEXT NOT NULL,
        kind TEXT NOT NULL,
        title TEXT NOT NULL,  -- the other words that a search finds it by
        severity INTEGER NOT NULL,
        src_ip TEXT,
        dest_ip TEXT,
        dest_port INTEGER,
        raised REAL NOT NULL,
        last_seen REAL NOT NULL,
        cost REAL NOT NULL,
        mark INTEGER,  -- 1 true, 0 false, NULL not judged
        blocked INTEGER NOT NULL DEFAULT 0,
        shelf INTEGER,
        UNIQUE (key, sensor, replayed)
    );
    CREATE INDEX alerts_by_age ON alerts (stored) WHERE mark IS NULL;
    CREATE INDEX alerts_open ON alerts (id) WHERE state = 'open';

    -- Alerts that agree in all that has few values share a shelf. A list picks its shelves, and merges their first
    -- rows from the index for its order and for the source, target and port that it names. So it reads no misses.
    CREATE TABLE shelves (
        id INTEGER PRIMARY KEY, sensor TEXT, class TEXT, kind TEXT, title TEXT, state TEXT,
        mark TEXT,  -- true, false or none
        alerts INTEGER NOT NULL,
        UNIQUE (sensor, class, kind, title, state, mark)
    );
    CREATE INDEX newest ON alerts (shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_src ON alerts (src_ip, shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_dest ON alerts (dest_ip, shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_port ON alerts (dest_port, shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_src_dest ON alerts (src_ip, dest_ip, shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_src_port ON alerts (src_ip, dest_port, shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_dest_port ON alerts (dest_ip, dest_port, shelf) WHERE shelf NOT NULL;
    CREATE INDEX newest_src_dest_port ON alerts (src_ip, dest_ip, dest_port, shelf) WHERE shelf NOT NULL;
    CREATE INDEX cost ON alerts (shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_src ON alerts (src_ip, shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_dest ON alerts (dest_ip, shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_port ON alerts (dest_port, shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_src_dest ON alerts (src_ip, dest_ip, shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_src_port ON alerts (src_ip, dest_port, shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_dest_port ON alerts (dest_ip, dest_port, shelf, cost) WHERE shelf NOT NULL;
    CREATE INDEX cost_src_dest_port ON alerts (src_ip, dest_ip, dest_port, shelf, cost) WHERE shelf NOT NULL;

    CREATE VIEW shelving AS
        SELECT id, sensor, class, kind, title, state, CASE mark WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE 'none' END
        AS mark FROM alerts;
    CREATE TRIGGER shelve INSTEAD OF INSERT ON shelving BEGIN
        INSERT INTO shelves VALUES (NULL, new.sensor, new.class, new.kind, new.title, new.state, new.mark, 1)
            ON CONFLICT (sensor, class, kind, title, state, mark) DO UPDATE SET alerts = alerts + 1;
        UPDATE alerts SET shelf = (
            SELECT id FROM shelves WHERE (sensor, class, kind, title, state, mark)
                = (new.sensor, new.class, new.kind, new.title, new.state, new.mark)
        ) WHERE id = new.id;
    END;
    CREATE TRIGGER alert_moved AFTER UPDATE OF class, kind, title, state, mark ON alerts
    WHEN (old.class, old.kind, old.title, old.state, old.mark)
        IS NOT (new.class, new.kind, new.title, new.state, new.mark) BEGIN
        UPDATE shelves SET alerts = alerts - 1 WHERE id = old.shelf;
        INSERT INTO shelving SELECT * FROM shelving WHERE id = new.id;
    END;

    CREATE TABLE incidents (id INTEGER PRIMARY KEY REFERENCES alerts ON DELETE CASCADE, body BLOB NOT NULL);

    -- Every revision as it was published.
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        alert INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
        stored REAL NOT NULL,
        class TEXT NOT NULL,
        body TEXT NOT NULL
    );
    CREATE INDEX events_by_alert ON events (alert);

    -- The packets that came with each revision. They can hold passwords, so they expire even if the alert is kept.
    CREATE TABLE evidence (
        alert INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
        revision INTEGER NOT NULL,
        stored REAL NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (alert, revision)
    );
    CREATE INDEX evidence_by_age ON evidence (stored);

    CREATE TABLE rules (id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL NOT NULL, body TEXT NOT NULL);
    CREATE TABLE health (sensor TEXT PRIMARY KEY, stored REAL NOT NULL, body TEXT NOT NULL) WITHOUT ROWID;

    -- What responders did. A block in force outlives its alert.
    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY, responder TEXT NOT NULL, key TEXT NOT NULL, outcome TEXT NOT NULL, ends REAL NOT NULL,
        alert INTEGER REFERENCES alerts ON DELETE SET NULL, last_order INTEGER, body BLOB NOT NULL,
        UNIQUE (responder, key)
    );
    CREATE INDEX blocks_by_end ON blocks (ends);
    CREATE INDEX blocks_by_outcome ON blocks (outcome);
    CREATE INDEX blocks_by_alert ON blocks (alert);
    CREATE INDEX blocks_by_order ON blocks (last_order) WHERE last_order NOT NULL;
    CREATE TRIGGER blocks_follow_alert BEFORE DELETE ON alerts BEGIN
        DELETE FROM blocks WHERE alert = old.id AND ends < CAST(strftime('%s') AS REAL);
    END;
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, action TEXT NOT NULL, network TEXT,
        seconds REAL NOT NULL, reason TEXT NOT NULL, alert INTEGER
    );
    CREATE TABLE responders (
        name TEXT PRIMARY KEY, enforcing INTEGER NOT NULL, trouble TEXT NOT NULL, last_order INTEGER NOT NULL,
        stored REAL NOT NULL
    ) WITHOUT ROWID;

    -- Running totals, so that no overview has to read every alert.
    CREATE VIEW steps (step) AS VALUES (60), (3600), (86400);
    CREATE TABLE periods (
        step INTEGER, number INTEGER, class TEXT, alerts INTEGER NOT NULL, PRIMARY KEY (step, number, class)
    ) WITHOUT ROWID;
    CREATE TABLE hosts (role TEXT, ip TEXT, alerts INTEGER NOT NULL, PRIMARY KEY (role, ip)) WITHOUT ROWID;
    CREATE INDEX hosts_by_alerts ON hosts (role, alerts);

    CREATE VIEW tally (raised, class, src_ip, dest_ip, change) AS SELECT 0, '', '', '', 0 WHERE 0;
    CREATE TRIGGER tally_alert INSTEAD OF INSERT ON tally BEGIN
        INSERT INTO periods SELECT step, CAST(new.raised / step AS INTEGER), new.class, new.change FROM steps WHERE 1
            ON CONFLICT (step, number, class) DO UPDATE SET alerts = alerts + new.change;
        INSERT INTO hosts SELECT 'src', new.src_ip, new.change WHERE new.src_ip IS NOT NULL
            ON CONFLICT (role, ip) DO UPDATE SET alerts = alerts + new.change;
        INSERT INTO hosts SELECT 'dest', new.dest_ip, new.change WHERE new.dest_ip IS NOT NULL
            ON CONFLICT (role, ip) DO UPDATE SET alerts = alerts + new.change;
        DELETE FROM periods WHERE new.change < 0 AND alerts = 0
            AND (step, number) IN (SELECT step, CAST(new.raised / step AS INTEGER) FROM steps);
        DELETE FROM hosts WHERE role IN ('src', 'dest') AND alerts = 0;
    END;
    CREATE TRIGGER alert_added AFTER INSERT ON alerts BEGIN
        INSERT INTO shelving SELECT * FROM shelving WHERE id = new.id;
        INSERT INTO tally VALUES (new.raised, new.class, new.src_ip, new.dest_ip, 1);
    END;
    CREATE TRIGGER alert_removed AFTER DELETE ON alerts BEGIN
        UPDATE shelves SET alerts = alerts - 1 WHERE id = old.shelf;
        INSERT INTO tally VALUES (old.raised, old.class, old.src_ip, old.dest_ip, -1);
    END;
    CREATE TRIGGER alert_changed AFTER UPDATE OF raised, class, src_ip, dest_ip ON alerts
    WHEN (old.raised, old.class, old.src_ip, old.dest_ip) IS NOT (new.raised, new.class, new.src_ip, new.dest_ip) BEGIN
        INSERT INTO tally VALUES (old.raised, old.class, old.src_ip, old.dest_ip, -1);
        INSERT INTO tally VALUES (new.raised, new.class, new.src_ip, new.dest_ip, 1);
    END;
    """,
]
