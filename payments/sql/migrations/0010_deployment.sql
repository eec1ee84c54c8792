-- A MAC of a fixed text under each key that a gateway has started with.
CREATE TABLE key_fingerprints (
    version smallint PRIMARY KEY,
    fingerprint bytea NOT NULL
);

-- What database_identity() gave when workers last ran. A backup carries it to its new home.
CREATE TABLE known_identity (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    identity text
);
INSERT INTO known_identity DEFAULT VALUES;
