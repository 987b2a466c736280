//! The SQL that builds the `counterfoil` schema, embedded so that every binary carries it.
//! This crate is internal to Counterfoil, and may change in any release.
//!
//! A released migration is never edited, and a new one must leave the previous release working.
//! `functions/` holds the present text of each function. A release that changes one also adds a
//! migration, because the version is what tells an older `migrate` to leave the functions alone.

use include_dir::{Dir, include_dir};

static MIGRATIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/sql");
static FUNCTIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/functions");

pub struct Migration {
    /// The number with which its file's name begins.
    pub version: i32,
    pub sql: &'static str,
}

pub struct Function {
    pub name: &'static str,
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

pub fn functions() -> impl Iterator<Item = Function> {
    scripts(&FUNCTIONS).map(|(name, sql)| Function { name, sql })
}

fn scripts(folder: &'static Dir) -> impl Iterator<Item = (&'static str, &'static str)> {
    folder.files().filter_map(|file| {
        Some((file.path().to_str()?.strip_suffix(".sql")?, file.contents_utf8()?))
    })
}
