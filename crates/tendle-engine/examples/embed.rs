//! Supervises a program under a budget from inside another, with no daemon and no `tendle` binary.
//!
//! `cargo run -p tendle-engine --example embed -- STATE_DIRECTORY`

use std::{env, error::Error, path};

use tendle_engine::{
    Engine, Options,
    api::{
        run::Run,
        session::{Remove, Target, Wait},
    },
    core::{Owner, lifecycle::StateName},
};

const AGENT: &str =
    r#"echo 'KTESIO_USAGE {"sequence":0,"input_tokens":900,"output_tokens":200}'; /bin/sleep 60"#;

fn main() -> Result<(), Box<dyn Error>> {
    let argument = env::args().nth(1).ok_or("give a state directory")?;
    // The engine starts this binary again to fork its keepers. That has to come before any thread.
    if argument == "--spawner" {
        return Ok(tendle_engine::serve_spawner()?);
    }
    let options = Options::new(
        path::absolute(argument)?,
        vec![env::current_exe()?.into(), "--spawner".into()],
    );
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(supervise(options))
}

async fn supervise(options: Options) -> Result<(), Box<dyn Error>> {
    let (engine, me) = (Engine::open(options).await?, Owner::LOCAL);
    let run = Run {
        command: ["/bin/sh", "-c", AGENT].map(String::from).into(),
        directory: "/".into(),
        config: [("budget.tokens.cumulative".into(), "1000".into())].into(),
        ..Run::default()
    };
    let session = Target::Id(engine.run(me, run).await?.instance.id);
    let paused = engine
        .wait(me, &session, Wait { state: Some(StateName::Paused), idle: false })
        .await?
        .instance;
    println!("{}: {}", paused.state, paused.breach.ok_or("no budget paused it")?.message);

    engine.remove(me, &session, Remove { force: true, delete: true }).await?;
    Ok(engine.close().await?)
}
