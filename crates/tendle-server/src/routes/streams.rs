//! Routes that carry bytes: a program's input and output, commands beside it, and uploads.

use axum::{body::Body, response::IntoResponse};
use tendle_api::{
    exec::Exec,
    run::{Follow, MAX_INPUT_BYTES, OFFSET_HEADER, Position, Resize, Upload},
    session::Target,
};
use tendle_core::Error;

use super::Shared;
use crate::{
    extract::{Caller, Json, Named, Query, Raw, Upgrade},
    reply::{Reply, Stream, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Streams", 1)
        .post("/v1/sessions/{session}/input", input, "Write numbered bytes to stdin")
        .up_to(MAX_INPUT_BYTES)
        .post("/v1/sessions/{session}/type", type_in, "Type into the terminal")
        .up_to(MAX_INPUT_BYTES)
        .get("/v1/sessions/{session}/output", output, "Stream raw output")
        .post("/v1/sessions/{session}/resize", resize, "Resize the terminal")
        .post("/v1/sessions/{session}/exec", exec, "Run another command in a session")
        .post("/v1/uploads", upload, "Upload a workspace")
}

async fn input(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    at: Query<Position>,
    bytes: Raw,
) -> Reply<impl Answer> {
    document(server.engine.input(caller.0, &session.0, at.0, bytes.0.into()).await)
}

async fn type_in(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    bytes: Raw,
) -> Reply<impl Answer> {
    document(server.engine.type_in(caller.0, &session.0, bytes.0.into()).await)
}

async fn resize(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    resize: Json<Resize>,
) -> Reply<impl Answer> {
    document(server.engine.resize(caller.0, &session.0, resize.0).await)
}

async fn output(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    follow: Query<Follow>,
) -> Reply<impl Answer> {
    let reader = server.engine.output(caller.0, &session.0, follow.0)?;
    let header = [
        (OFFSET_HEADER, reader.offset.to_string()),
        ("content-type", "application/octet-stream".into()),
    ];
    let frames = futures_util::stream::try_unfold(reader, async |mut reader| {
        Ok::<_, Error>(reader.next().await?.map(|frames| (frames, reader)))
    });
    Ok(Stream((header, Body::from_stream(frames)).into_response()))
}

async fn exec(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    upgrade: Upgrade,
    exec: Json<Exec>,
) -> Reply<impl Answer> {
    let channel = server.engine.exec(caller.0, &session.0, exec.0).await?;
    Ok(upgrade.then(|client| channel.join(client)))
}

async fn upload(
    server: Shared,
    caller: Caller,
    upgrade: Upgrade,
    upload: Json<Upload>,
) -> Reply<impl Answer> {
    Ok(upgrade.then(async move |client| server.engine.upload(caller.0, upload.0, client).await))
}
