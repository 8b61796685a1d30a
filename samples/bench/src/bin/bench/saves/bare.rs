//! The peer of a save: prepared statements that write rows which are already encoded.

use hecaton::Result;
use postgres::Statement;

use super::scratch::Connection;

/// Each table's rows, by column.
#[derive(Default)]
pub struct Rows {
    /// Entity, name and value.
    pub values: (Vec<i64>, Vec<&'static str>, Vec<String>),
    /// Entity and root.
    pub moves: (Vec<i64>, Vec<i64>),
    /// The two traders, `about` and value.
    pub trades: (Vec<i64>, Vec<i64>, Vec<String>, Vec<String>),
}

/// One statement for each row on SQLite, and for each table on PostgreSQL, which is their best.
pub struct Bare {
    connection: Connection,
    prepared: Vec<Statement>,
}

const ON_POSTGRES: [&str; 3] = [
    "INSERT INTO components SELECT * FROM unnest($1::int8[], $2::text[], $3::text[])
     ON CONFLICT (entity, name) DO UPDATE SET value = excluded.value",
    "INSERT INTO entities SELECT * FROM unnest($1::int8[], $2::int8[])
     ON CONFLICT (id) DO UPDATE SET root = excluded.root",
    "WITH added AS (
         INSERT INTO log (zone, tick, unix_ms, name, about, value)
         SELECT 'main', 1, 1, 'Trade', * FROM unnest($1::text[], $2::text[]) RETURNING number, about
     ) INSERT INTO log_index SELECT unnest(translate(about, '[]', '{}')::int8[]), number FROM added",
];

impl Bare {
    pub fn new(mut connection: Connection) -> Result<Self> {
        let prepared = match &mut connection {
            Connection::Sqlite(_) => Ok(Vec::new()),
            Connection::Postgres(db) => ON_POSTGRES.iter().map(|sql| db.prepare(sql)).collect(),
        }?;
        Ok(Self { connection, prepared })
    }

    pub fn write(&mut self, Rows { values, moves, trades }: &Rows) -> Result {
        match &mut self.connection {
            Connection::Postgres(db) => {
                let mut db = db.transaction()?;
                db.execute(&self.prepared[0], &[&values.0, &values.1, &values.2])?;
                db.execute(&self.prepared[1], &[&moves.0, &moves.1])?;
                db.execute(&self.prepared[2], &[&trades.2, &trades.3])?;
                db.commit()?;
            }
            Connection::Sqlite(db) => {
                db.execute_batch("BEGIN IMMEDIATE")?;
                let put = "UPDATE components SET value = ?3 WHERE entity = ?1 AND name = ?2";
                let mut put = db.prepare_cached(put)?;
                for at in 0..values.0.len() {
                    put.execute((values.0[at], values.1[at], &values.2[at]))?;
                }
                let mut place = db.prepare_cached("UPDATE entities SET root = ?2 WHERE id = ?1")?;
                for row in moves.0.iter().zip(&moves.1) {
                    place.execute(row)?;
                }
                let log = "INSERT INTO log VALUES (NULL, 'main', 1, 1, 'Trade', ?1, ?2)";
                let mut log = db.prepare_cached(log)?;
                let mut index =
                    db.prepare_cached("INSERT INTO log_index VALUES (?1, ?3), (?2, ?3)")?;
                for at in 0..trades.0.len() {
                    let number = log.insert((&trades.2[at], &trades.3[at]))?;
                    index.execute((trades.0[at], trades.1[at], number))?;
                }
                db.execute_batch("COMMIT")?;
            }
        }
        Ok(())
    }
}
