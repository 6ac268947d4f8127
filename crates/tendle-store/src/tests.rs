use std::{fs, path::Path};

use rusqlite::Connection;
use tendle_core::{
    Code, Id, Moment, Money, Name, Owner,
    usage::{Basis, Charge, Tally, Tokens},
};

use crate::{Change, DATABASE, PoolRecord, Posting, Scope, Store, database, journal::Journal};

const POOL: Id = Id(u64::MAX);

fn pool() -> Change {
    let (owner, name) = (Owner::LOCAL, Name::all());
    Change::Pool(PoolRecord {
        id: POOL,
        owner,
        name,
        limits: Vec::new(),
        auto_resume: false,
        credit: None,
    })
}

fn posting(input: u64, basis: Basis) -> Posting {
    let scope = Scope {
        owner: Owner::LOCAL,
        session: Id(5),
        name: Name::all(),
        pools: vec![POOL],
        ancestors: Vec::new(),
    };
    let tokens = Tokens::uncached(input, 0);
    let charge = Charge { model: "m".into(), tokens, cost: Some(Money(7)), basis };
    Posting { scope: scope.into(), at: Moment(0), charge }
}

fn reopened_total(directory: &Path) -> Tally {
    Store::open(directory).unwrap().1.pools[0].1.total
}

#[test]
fn a_journal_is_replayed_once_and_open_calls_are_charged_their_estimate() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("journal.1");
    let mut journal = Journal::open(&path).unwrap().0;
    let reserve = |call| Change::Reserve { call, posting: posting(100, Basis::Estimated) };
    journal.append(1, &[pool(), reserve(1), reserve(2)]).unwrap();
    journal.append(2, &[Change::Settle { call: 1, posting: posting(3, Basis::Metered) }]).unwrap();
    journal.append(3, &[reserve(3)]).unwrap();
    drop(journal);
    let whole = fs::read(&path).unwrap();
    // The second time, it is as if the process had died between the commit and the clearing.
    for _ in 0..2 {
        fs::write(&path, &whole[..whole.len() - 1]).unwrap();
        let total = reopened_total(directory.path());
        assert_eq!((total.tokens.input, total.calls, total.estimated_calls), (103, 2, 1));
    }
}

#[test]
fn sums_stop_at_the_largest_count() {
    let directory = tempfile::tempdir().unwrap();
    for call in 1..3 {
        let settle = Change::Settle { call, posting: posting(u64::MAX, Basis::Metered) };
        Store::open(directory.path()).unwrap().0.record(vec![pool(), settle]);
    }
    let total = reopened_total(directory.path());
    assert_eq!((total.tokens.input, total.calls), (i64::MAX as u64, 2));
}

#[test]
fn a_database_from_before_accounts_opens_with_its_pools() {
    let directory = tempfile::tempdir().unwrap();
    let old = database::open(&directory.path().join(DATABASE), &database::MIGRATIONS[..1]).unwrap();
    let record = format!(
        r#"{{"id": "{POOL}", "owner": "{}", "name": "all", "limits": [], "auto_resume": true}}"#,
        Owner::LOCAL.0
    );
    old.execute("INSERT INTO pools VALUES (-1, ?1)", [record]).unwrap();
    drop(old);
    let contents = Store::open(directory.path()).unwrap().1;
    let pool = &contents.pools[0].0;
    assert_eq!((pool.id, pool.auto_resume, &pool.credit), (POOL, true, &None));
    assert!(contents.accounts.is_empty() && !contents.team.has_credit);
}

#[test]
fn files_of_a_later_release_are_refused_and_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let journal = directory.path().join("journal.0");
    fs::write(&journal, "tendle-journal 2\n").unwrap();
    assert_eq!(Store::open(directory.path()).err().unwrap().code, Code::FormatTooNew);
    assert_eq!(fs::read_to_string(&journal).unwrap(), "tendle-journal 2\n");

    fs::remove_file(journal).unwrap();
    let database = Connection::open(directory.path().join("tendle.db")).unwrap();
    database.pragma_update(None, "user_version", 99).unwrap();
    assert_eq!(Store::open(directory.path()).err().unwrap().code, Code::FormatTooNew);
}
