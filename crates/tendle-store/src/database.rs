//! Opens the database and brings its schema up to date.

use std::{fs::File, os::unix::fs::OpenOptionsExt, path::Path};

use rusqlite::{Connection, ErrorCode, Row, config::DbConfig, types::Type};
use rusqlite_migration::{M, Migrations};
use serde::{Serialize, de::DeserializeOwned};
use tendle_core::{Code, Context, Error, Id, Result};

pub(crate) const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];

pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    // SQLite gives its side files the mode of this one. An existing file is left unopened, since
    // closing it would drop this process's locks on it.
    if !path.exists() {
        let created = File::options().append(true).create(true).mode(0o600).open(path);
        created.doing(format_args!("create {}", path.display()))?;
    }
    let mut connection = Connection::open(path).map_err(failure)?;
    let version: u32 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure)?;
    if version as usize > migrations.len() {
        return Err(Error::too_new(path.display()));
    }
    let settings =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
        PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY;";
    connection.execute_batch(settings).map_err(failure)?;
    // Or SQLite plans a statement with a bound comparison afresh for every value.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(failure)?;
    Migrations::new(migrations.iter().map(|sql| M::up(sql)).collect())
        .to_latest(&mut connection)
        .map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => failure(err),
        other => damaged(other),
    })?;
    Ok(connection)
}

pub fn failure(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Error::disk_full("write to the database"),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        Some(_) => {
            let hint = "check that the state directory is writable and its disk has space";
            Error::new(Code::Io, format!("the database failed: {error}"), hint)
        }
    }
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    let hint = "move the state directory away, then run `tendle backup restore FILE`";
    Error::new(Code::Damaged, format!("the database cannot be read: {cause}"), hint)
}

/// SQLite's integers are signed.
pub fn key(id: Id) -> i64 {
    id.0.cast_signed()
}

pub fn to_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records have only string keys")
}

pub fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}

pub fn rows<T>(
    sql: &Connection,
    query: &str,
    values: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    sql.prepare_cached(query)?.query_map(values, read)?.collect()
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    #[test]
    fn a_statement_is_planned_once_for_all_its_values() {
        let directory = tempfile::tempdir().unwrap();
        let schema = "CREATE TABLE t (a INTEGER, b INTEGER); CREATE INDEX by_b ON t (b);";
        let sql = super::open(&directory.path().join("db"), &[schema]).unwrap();
        let mut statement = sql.prepare("SELECT a FROM t WHERE b = ?").unwrap();
        assert!((0..3).all(|value| !statement.exists([value]).unwrap()));
        assert_eq!(statement.get_status(StatementStatus::RePrepare), 0);
    }
}
