-- The ledger of a sweep folder, format version 1. docs/sweeps.md describes it.

CREATE TABLE IF NOT EXISTS sweep (
    title TEXT NOT NULL,
    keys TEXT NOT NULL,
    sampled TEXT NOT NULL,
    replicates INTEGER NOT NULL,
    toml TEXT NOT NULL,
    inputs TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS recipes (
    recipe INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL UNIQUE,
    toml TEXT NOT NULL,
    inputs TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS cells (
    cell INTEGER PRIMARY KEY,
    varied TEXT NOT NULL,
    recipe INTEGER NOT NULL REFERENCES recipes
);

CREATE TABLE IF NOT EXISTS runs (
    recipe INTEGER NOT NULL REFERENCES recipes,
    replicate INTEGER NOT NULL,
    result TEXT,
    checksum INTEGER,
    error TEXT,
    traceback TEXT,
    log TEXT,
    packages TEXT NOT NULL,
    PRIMARY KEY (recipe, replicate)
);
