//! Credit over months, with the engine embedded so that its clock can be moved.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use tendle_api::{
    account::Whose,
    credit::{Give, Refund, Setting},
    key::{Add, Share},
    run::Run,
};
use tendle_core::{Code, Day, Moment, Name, Owner, credit::CreditKind};
use tendle_engine::{Engine, Options};

async fn open(home: &Path, day: &Arc<AtomicI64>) -> Arc<Engine> {
    let (spawner, day) = ([env!("CARGO_BIN_EXE_tendle"), "keeper"].map(Into::into), day.clone());
    let clock =
        Arc::new(move || Moment(Day(20_000).end().0 + day.load(Ordering::Relaxed) * 86_400_000));
    Engine::open(Options { clock, ..Options::new(home.into(), spawner.into()) }).await.unwrap()
}

#[tokio::test]
async fn free_credit_pays_for_nothing_after_90_days_and_paid_credit_stays() {
    let (home, day) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
    let engine = open(home.path(), &day).await;
    let [ada, bob, key] = ["ada", "bob", "team"].map(|it| it.parse::<Name>().unwrap());
    let credential = serde_json::json!({"provider": "openai", "secret": "made-up", "base_url": "http://127.0.0.1:9/v1"});
    let add = Add {
        name: key.clone(),
        credential: serde_json::from_value(credential).unwrap(),
        replace: false,
    };
    engine.add_key(Owner::LOCAL, add).await.unwrap();
    engine.share_key(Owner::LOCAL, key.clone(), Share { is_shared: true }).await.unwrap();
    engine.switch_credit(Setting { is_on: true, top_up_url: None }).await.unwrap();
    let mut owners = Vec::new();
    for (account, kind) in [(&ada, CreditKind::Free), (&bob, CreditKind::Paid)] {
        // An administrator needs no sandbox, and draws on credit all the same.
        owners.push(engine.create_account(account.clone(), true).await.unwrap().id);
        engine
            .grant(Give { account: account.clone(), id: "first".into(), kind, dollars: 5 })
            .await
            .unwrap();
    }

    let standing = async |owner| {
        let run = Run {
            command: vec!["/bin/true".into()],
            directory: "/".into(),
            keys: vec![key.clone()],
            ..Run::default()
        };
        let refusal = engine.run(owner, run).await.err().map(|error| error.code);
        (engine.credit(owner, Whose { account: None }).unwrap().balance, refusal)
    };
    day.store(89, Ordering::Relaxed);
    assert_eq!(standing(owners[0]).await, (5, None));
    day.store(90, Ordering::Relaxed);
    assert_eq!(standing(owners[0]).await, (0, Some(Code::BudgetSpent)));
    day.store(9_000, Ordering::Relaxed);
    assert_eq!(standing(owners[1]).await, (5, None));
    let late = engine.refund(Refund { account: bob, id: "first".into() }).await;
    assert_eq!(late.unwrap_err().code, Code::WrongState);
}
