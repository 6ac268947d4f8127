//! What must hold whatever a journal holds.

use std::fs;

use tendle_core::{
    Id, Moment, Owner,
    usage::{Basis, Charge, Tokens},
};

use crate::{Change, Posting, Scope, journal::Journal};

#[test]
fn a_journal_gives_back_every_record_that_was_written_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let open = |bytes: &[u8]| {
        let _ = fs::remove_file(&path);
        fs::write(&path, bytes).unwrap();
        Journal::open(&path)
    };
    let written = |records: &[(u64, Vec<Change>)]| {
        let mut journal = open(b"").unwrap().0;
        records.iter().for_each(|(seq, changes)| journal.append(*seq, changes).unwrap());
        fs::read(&path).unwrap()
    };
    let (session, name) = (Id(1), "a".parse().unwrap());
    let scope = Scope { owner: Owner::LOCAL, session, name, pools: vec![Id(2)], ancestors: vec![] };
    let tokens = Tokens::uncached(3, 4);
    let charge = Charge { model: "m\n".into(), tokens, cost: None, basis: Basis::Metered };
    let posting = Posting { scope: scope.into(), at: Moment(5), charge };
    let seed = written(&[
        (1, vec![Change::NewRun(session), Change::Reserve { call: 1, posting: posting.clone() }]),
        (2, vec![Change::Settle { call: 1, posting }]),
        (3, vec![Change::PartRemoved(session, "é".into())]),
    ]);
    tendle_fuzz::run(&[seed], 1 << 20, |bytes| {
        let Ok(records) = open(bytes).map(|(_, records)| records) else {
            assert!(!bytes.starts_with(b"tendle-journal 1\n"));
            return assert_eq!(fs::read(&path).unwrap(), bytes);
        };
        let again = written(&records);
        let torn = &again[..bytes.len() * 7 % (again.len() + 1)];
        let whole = torn.iter().filter(|byte| **byte == b'\n').count().saturating_sub(1);
        assert_eq!(open(torn).unwrap().1, records[..whole]);
    });
}
