//! The rules that need a database.

use std::time::Duration;

use tendle_api::audit::{Action, Entry};
use tendle_core::{Code, Id, Moment, Name, Owner};

use crate::{
    Accounts, KEPT_FOR_EACH, LOGIN_LIFE, Link, Purpose, Reach, TICKET_LIFE, token::MAX_TOKENS,
};

const ADA: Owner = Owner(Id(u64::MAX));

fn opened() -> (Accounts, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    (Accounts::open(directory.path()).unwrap(), directory)
}

#[tokio::test]
async fn the_oldest_sign_in_gives_way_but_a_named_token_never_does() {
    let (accounts, directory) = opened();
    let issue = async |name: Option<String>, at: usize| {
        let name = name.map(|name| name.parse().unwrap());
        accounts
            .issue(ADA, name, LOGIN_LIFE, Reach::Everything, Moment(at as i64))
            .await
            .map(|(secret, _)| secret)
    };
    let (mut logins, mut named) = (Vec::new(), Vec::new());
    for at in 0..=MAX_TOKENS {
        logins.push(issue(None, at).await.unwrap());
        named.push(issue(Some(format!("t{at}")), at).await);
    }
    assert_eq!(named.pop().unwrap().unwrap_err().code, Code::LimitReached);

    let reopened = Accounts::open(directory.path()).unwrap();
    assert!(reopened.token(&logins[0]).is_none());
    assert!(logins[1..].iter().all(|secret| reopened.token(secret).unwrap().owner == ADA));
    assert!(named.iter().flatten().all(|secret| reopened.token(secret).is_some()));
}

#[tokio::test]
async fn a_consoles_link_works_once_for_minutes_and_not_past_its_maker() {
    let (accounts, _directory) = opened();
    let (start, hour) = (Moment(0), Duration::from_secs(3600));
    let (_, login) = accounts.issue(ADA, None, hour, Reach::Everything, start).await.unwrap();
    let [used, late, orphan] =
        [(); 3].map(|()| accounts.tickets.lock().make(ADA, Some(login.clone()), start));
    let redeem = |code, now| accounts.tickets.lock().redeem(code, now);

    assert_eq!([redeem(&used, start), redeem(&used, start)], [Some((ADA, hour)), None]);
    assert_eq!(redeem(&late, start.plus(TICKET_LIFE)), None);
    accounts.revoke(login.id).await.unwrap();
    assert_eq!(redeem(&orphan, start), None);
}

#[tokio::test]
async fn many_consoles_push_out_neither_a_sign_in_nor_anothers_link() {
    let (accounts, _directory) = opened();
    let issue =
        async |reach| accounts.issue(ADA, None, LOGIN_LIFE, reach, Moment(0)).await.unwrap();
    let make = |owner| accounts.tickets.lock().make(owner, None, Moment(0));
    let ((login, _), anothers, oldest) =
        (issue(Reach::Everything).await, make(Owner::LOCAL), make(ADA));
    for _ in 0..=MAX_TOKENS {
        make(ADA);
        issue(Reach::Console).await;
    }
    assert!(accounts.token(&login).is_some());
    assert_eq!(accounts.tokens(Some(ADA), Moment(0)).len(), MAX_TOKENS + 1);
    let is_good = |code| accounts.tickets.lock().redeem(code, Moment(0)).is_some();
    assert_eq!([is_good(&anothers), is_good(&oldest)], [true, false]);
}

#[tokio::test]
async fn a_token_that_is_revoked_while_it_is_stored_stays_revoked() {
    let (accounts, directory) = opened();
    let issue = accounts.issue(ADA, None, Duration::from_secs(1), Reach::Everything, Moment(0));
    let (issued, revoked) = tokio::join!(biased; issue, accounts.revoke_all(ADA));
    let (secret, _) = revoked.and(issued).unwrap();
    assert!(accounts.token(&secret).is_none());
    assert!(Accounts::open(directory.path()).unwrap().token(&secret).is_none());
}

#[tokio::test]
async fn of_two_uses_of_a_link_at_once_only_one_sets_the_password() {
    let (accounts, _directory) = opened();
    let link = Link { purpose: Purpose::Reset, owner: Some(ADA), expires: Moment(10) };
    let path = accounts.make_link(link).await.unwrap();
    let secret = path.strip_prefix("/reset/").unwrap();
    let hash = async |password: &str| accounts.hash_password(password.into()).await.unwrap();
    let (first, second) = (hash("the first password").await, hash("the second password").await);
    assert!(first.0.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"));

    let uses = tokio::join!(biased; accounts.redeem(secret, ADA, first), accounts.redeem(secret, ADA, second));
    assert_eq!(uses, (Ok(true), Ok(false)));
    assert_eq!(accounts.is_password(Some(ADA), "the first password".into()).await, Ok(true));
    assert_eq!(accounts.is_password(None, "the first password".into()).await, Ok(false));
}

#[tokio::test]
async fn a_flood_of_entries_pushes_out_only_its_own() {
    let (accounts, _directory) = opened();
    let entry = |action, detail: u32| Entry {
        at: Moment(0).to_string(),
        account: Some(Name::all()),
        address: None,
        action,
        detail: detail.to_string(),
        status: None,
    };
    accounts.record(Some(ADA), entry(Action::SignedIn, 0));
    (1..=100).for_each(|count| accounts.record(None, entry(Action::SignInFailed, count)));

    let kept = accounts.audit(Some(Name::all()), 1000).await.unwrap();
    let details: Vec<u32> = kept.iter().map(|entry| entry.detail.parse().unwrap()).collect();
    assert_eq!(details, [0].into_iter().chain(101 - KEPT_FOR_EACH..=100).collect::<Vec<_>>());
}
