//! Midnight, with the engine embedded so that its clock can be moved.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use tendle_api::{
    budget::Set,
    run::Run,
    session::{Remove, Target, Wait},
};
use tendle_core::{
    Day, Moment, Owner,
    budget::{Unit, Window},
    lifecycle::StateName,
};
use tendle_engine::{Engine, Options};

use crate::support::usage_line;

const ME: Owner = Owner::LOCAL;

async fn reach(engine: &Engine, target: &Target, state: StateName) {
    let wait = engine.wait(ME, target, Wait { state: Some(state), idle: false });
    assert_eq!(
        tokio::time::timeout(Duration::from_secs(30), wait).await.unwrap().unwrap().instance.state,
        state
    );
}

/// Starts a program that spends 100 tokens, and waits until that has paused it.
async fn paused(
    engine: &Arc<Engine>,
    directory: &Path,
    config: &[(&str, &str)],
    pools: &[&str],
) -> Target {
    let run = Run {
        command: vec!["/bin/sh".into(), "-c".into(), usage_line("0", 100, 0) + "; exec sleep 60"],
        directory: directory.to_str().unwrap().into(),
        config: config.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        pools: pools.iter().map(|pool| pool.parse().unwrap()).collect(),
        ..Run::default()
    };
    let target = Target::Id(engine.run(ME, run).await.unwrap().instance.id);
    reach(engine, &target, StateName::Paused).await;
    target
}

#[tokio::test]
async fn a_daily_budget_renews_at_midnight_and_resumes_only_those_who_asked() {
    let (home, now) =
        (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(Day(20_000).end().0 - 50)));
    let spawner = [env!("CARGO_BIN_EXE_tendle"), "keeper"].map(Into::into);
    let clock = now.clone();
    let clock = Arc::new(move || Moment(clock.load(Ordering::Relaxed)));
    let engine =
        Engine::open(Options { clock, ..Options::new(home.path().into(), spawner.into()) })
            .await
            .unwrap();
    let daily = Set { unit: Unit::Tokens, amount: 100, per: Window::Day, auto_resume: true };
    engine.set_budget(ME, "night".parse().unwrap(), daily).await.unwrap();

    let (limit, auto) = (("budget.tokens.per_day", "100"), ("budget.auto_resume", "true"));
    let manual = paused(&engine, home.path(), &[limit], &[]).await;
    let capped =
        paused(&engine, home.path(), &[limit, auto, ("budget.tokens.cumulative", "100")], &[])
            .await;
    let automatic = paused(&engine, home.path(), &[limit, auto], &[]).await;
    let pooled = paused(&engine, home.path(), &[], &["night"]).await;
    assert!(engine.resume(ME, &manual, Default::default()).await.is_err());

    let told = |target| engine.show(ME, target).unwrap().instance.breach.unwrap().message;
    assert!(told(&manual).ends_with("but budget.auto_resume is off"), "{}", told(&manual));
    assert!(
        [&automatic, &pooled].map(told).iter().all(|it| it.ends_with("by itself at 00:00 UTC"))
    );
    assert!(!told(&capped).contains("by itself"), "{}", told(&capped));

    now.fetch_add(50, Ordering::Relaxed);
    reach(&engine, &automatic, StateName::Running).await;
    reach(&engine, &pooled, StateName::Running).await;
    let states = [&manual, &capped].map(|target| engine.show(ME, target).unwrap().instance.state);
    assert_eq!(states, [StateName::Paused; 2]);
    engine.resume(ME, &manual, Default::default()).await.unwrap();

    for target in [manual, capped, automatic, pooled] {
        engine.remove(ME, &target, Remove { force: true, delete: true }).await.unwrap();
    }
}
