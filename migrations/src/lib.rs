//! The SQL that builds the `counterfoil` schema, embedded so that every binary carries it.
//! This crate is internal to Counterfoil, and may change in any release.
//!
//! A released migration is never edited, and a new one must leave the previous release working.
//! `functions/` holds the present text of each function. Its name starts with `vN_`, which stands
//! for the schema's version, so a release that changes a function also adds a migration.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

static MIGRATIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/sql");
static FUNCTIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/functions");

pub struct Migration {
    /// The number with which its file's name begins.
    pub version: i32,
    pub sql: &'static str,
}

/// Oldest first.
pub fn migrations() -> Vec<Migration> {
    let numbered = scripts(&MIGRATIONS).map(|(name, sql)| {
        let version = name.split('_').next().and_then(|number| number.parse().ok());
        Migration { version: version.expect("a migration's name begins with its number"), sql }
    });
    let mut migrations: Vec<_> = numbered.collect();
    migrations.sort_by_key(|migration| migration.version);
    migrations
}

pub fn version() -> i32 {
    migrations().last().map_or(0, |newest| newest.version)
}

/// Creates all of this release's functions.
pub fn functions() -> String {
    scripts(&FUNCTIONS).map(|(_, sql)| with_version(sql)).collect()
}

/// The statement with the real names of the functions that it calls.
pub fn with_version(sql: &str) -> String {
    static PREFIX: LazyLock<String> = LazyLock::new(|| format!("counterfoil.v{}_", version()));
    sql.replace("counterfoil.vN_", &PREFIX)
}

fn scripts(folder: &'static Dir) -> impl Iterator<Item = (&'static str, &'static str)> {
    folder.files().filter_map(|file| {
        Some((file.path().to_str()?.strip_suffix(".sql")?, file.contents_utf8()?))
    })
}
