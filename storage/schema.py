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
        severity INTEGER NOT NULL,
        src_ip TEXT,
        dest_ip TEXT,
        dest_port INTEGER,
        raised REAL NOT NULL,
        last_seen REAL NOT NULL,
        cost REAL NOT NULL,
        mark INTEGER,  -- 1 true, 0 false, NULL not judged
        UNIQUE (key, sensor, replayed)
    );
    CREATE INDEX alerts_by_class ON alerts (class);
    CREATE INDEX alerts_by_src ON alerts (src_ip);
    CREATE INDEX alerts_by_dest ON alerts (dest_ip);
    CREATE INDEX alerts_by_sensor ON alerts (sensor);
    CREATE INDEX alerts_by_age ON alerts (stored) WHERE mark IS NULL;
    CREATE INDEX alerts_open ON alerts (id) WHERE state = 'open';
    CREATE INDEX alerts_marked ON alerts (mark) WHERE mark IS NOT NULL;
    CREATE INDEX alerts_by_cost ON alerts (cost);
    CREATE INDEX alerts_by_class_and_cost ON alerts (class, cost);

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

    CREATE TABLE rules (id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL NOT NULL, body TEXT NOT NULL);
    CREATE TABLE health (sensor TEXT PRIMARY KEY, stored REAL NOT NULL, body TEXT NOT NULL) WITHOUT ROWID;

    -- Running totals, so that no overview has to read every alert.
    CREATE TABLE hourly (hour INTEGER, class TEXT, alerts INTEGER NOT NULL, PRIMARY KEY (hour, class)) WITHOUT ROWID;
    CREATE TABLE totals (class TEXT PRIMARY KEY, alerts INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE hosts (role TEXT, ip TEXT, alerts INTEGER NOT NULL, PRIMARY KEY (role, ip)) WITHOUT ROWID;
    CREATE INDEX hosts_by_alerts ON hosts (role, alerts);

    CREATE VIEW tally (raised, class, src_ip, dest_ip, change) AS SELECT 0, '', '', '', 0 WHERE 0;
    CREATE TRIGGER tally_alert INSTEAD OF INSERT ON tally BEGIN
        INSERT INTO totals VALUES (new.class, new.change) ON CONFLICT DO UPDATE SET alerts = alerts + new.change;
        INSERT INTO hourly VALUES (CAST(new.raised / 3600 AS INTEGER), new.class, new.change)
            ON CONFLICT DO UPDATE SET alerts = alerts + new.change;
        INSERT INTO hosts SELECT 'src', new.src_ip, new.change WHERE new.src_ip IS NOT NULL
            ON CONFLICT DO UPDATE SET alerts = alerts + new.change;
        INSERT INTO hosts SELECT 'dest', new.dest_ip, new.change WHERE new.dest_ip IS NOT NULL
            ON CONFLICT DO UPDATE SET alerts = alerts + new.change;
        DELETE FROM hourly WHERE hour = CAST(new.raised / 3600 AS INTEGER) AND alerts = 0;
        DELETE FROM hosts WHERE role IN ('src', 'dest') AND alerts = 0;
    END;
    CREATE TRIGGER alert_added AFTER INSERT ON alerts BEGIN
        INSERT INTO tally VALUES (new.raised, new.class, new.src_ip, new.dest_ip, 1);
    END;
    CREATE TRIGGER alert_removed AFTER DELETE ON alerts BEGIN
        INSERT INTO tally VALUES (old.raised, old.class, old.src_ip, old.dest_ip, -1);
    END;
    CREATE TRIGGER alert_changed AFTER UPDATE OF raised, class, src_ip, dest_ip ON alerts
    WHEN (old.raised, old.class, old.src_ip, old.dest_ip) IS NOT (new.raised, new.class, new.src_ip, new.dest_ip) BEGIN
        INSERT INTO tally VALUES (old.raised, old.class, old.src_ip, old.dest_ip, -1);
        INSERT INTO tally VALUES (new.raised, new.class, new.src_ip, new.dest_ip, 1);
    END;
    """,
]
