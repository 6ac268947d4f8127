//! Sends a call to the provider, and passes its reply on as it arrives.
//!
//! It is a task of its own, so a client that leaves does not end it.

use std::{fmt::Display, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Response, StatusCode, header, response::Parts};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper_util::client::legacy::connect::capture_connection;
use tendle_core::{Code, Error, Result};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time::timeout,
};

use crate::{
    Answer, Ledger,
    call::{Call, rejection},
    dialect::Output,
    encoding::Decoder,
    meter::Meter,
    refusal::Style,
    reply::{Part, Reply},
    request::Draft,
    upstream::{Upstream, remove_hop_headers, root_cause},
};

/// How long a stream is read after its client has gone, in case its usage is just behind.
const LINGER: Duration = Duration::from_secs(1);
const MAX_ERROR_BYTES: usize = 1 << 20;
/// The output limits that models commonly have.
const COMMON_LIMITS: [u64; 6] = [65_535, 32_000, 16_384, 8192, 4096, 1024];

type Client = mpsc::Sender<Part>;

pub struct Relay<L: Ledger> {
    pub call: Call<L>,
    pub upstream: Arc<Upstream>,
    pub style: Style,
    /// The request's share of the session's memory, until the provider has answered.
    pub room: Option<OwnedSemaphorePermit>,
}

/// A reply's body, decoded.
struct Source {
    body: Incoming,
    decoder: Option<Decoder>,
}

impl<L: Ledger> Relay<L> {
    /// Runs as a task of its own, so that the call is seen to its end even if the client leaves.
    pub async fn start(self, draft: Draft) -> Response<Reply> {
        let (style, (client, mut parts)) = (self.style, mpsc::channel(4));
        tokio::spawn(self.run(draft, client));
        match parts.recv().await {
            Some(Part::Head(head)) => head.map(|()| Reply::Relayed(parts)),
            Some(Part::Failed(error)) => style.response(&error),
            Some(Part::Data(_)) | None => Response::new(Reply::Broken),
        }
    }

    async fn run(mut self, draft: Draft, client: Client) {
        // Hanging up stops a stream's cost. A whole reply is billed regardless, so it is awaited.
        let can_cancel = self.call.pricing().is_none_or(|pricing| pricing.order.ask.streamed)
            && !self.call.door.ledger.terms().is_key_shared;
        let abandoned = async {
            client.closed().await;
            tokio::time::sleep(LINGER).await;
        };
        let outcome = tokio::select! {
            biased;
            outcome = self.exchange(draft, &client) => outcome,
            () = abandoned, if can_cancel => Ok(()),
        };
        self.call.settle();
        let meter = self.call.meter.as_ref();
        // Once the last event is through, a broken connection has cost the client nothing.
        if let Err(error) = outcome
            && !meter.is_some_and(|meter| meter.reading.has_ended)
        {
            self.call.ended(Some(error.clone()));
            self.call.door.ledger.refused(&error);
            if meter.is_some_and(Meter::is_between_events) {
                let _ = client.send(Part::Data(self.style.event(&error).into())).await;
            }
            let _ = client.send(Part::Failed(error)).await;
        }
    }

    async fn exchange(&mut self, mut draft: Draft, client: &Client) -> Result<()> {
        // The table does not say how much a model can write. If the client set no limit and the
        // provider finds ours too high, the call is sent again with a lower one.
        let pricing = self.call.pricing();
        let guesses = pricing
            .is_some_and(|pricing| matches!(pricing.order.ask.output, Output::Limited(None)));
        let accepted = pricing
            .filter(|_| guesses)
            .and_then(|pricing| self.call.door.known(&pricing.order.model).accepted_limit);
        self.call.limit = self.call.limit.map(|limit| limit.min(accepted.unwrap_or(limit)));
        let mut found_model_limit = false;
        loop {
            let sent_limit = self.call.limit;
            if let Some((limit, pricing)) = sent_limit.zip(self.call.pricing()) {
                draft.limit_output(
                    &pricing.order,
                    limit,
                    pricing.catalogs.host(pricing.model.as_deref()),
                )?;
            }
            let lower = sent_limit
                .filter(|_| guesses)
                .and_then(|sent| COMMON_LIMITS.into_iter().find(|each| *each < sent));
            let retry = lower.map(|lower| (lower, draft.clone()));
            let (mut head, mut source) = self.send(draft).await?;
            if head.status.is_success() {
                if let Some(pricing) = self.call.pricing().filter(|_| found_model_limit) {
                    self.call
                        .door
                        .learn(&pricing.order.model, |known| known.accepted_limit = sent_limit);
                }
                drop((retry, self.room.take()));
                return self.pass_on(head, source, client).await;
            }

            let body = self.read_error(&mut source).await?;
            match retry.zip(blame(&body)).filter(|_| head.status == StatusCode::BAD_REQUEST) {
                Some(((lower, again), blame)) => {
                    (self.call.limit, draft, found_model_limit) =
                        (Some(lower), again, blame == Blame::Model);
                }
                None => {
                    if head.status == StatusCode::TOO_MANY_REQUESTS && self.call.pricing().is_some()
                    {
                        self.call.door.ledger.answered(Answer(&head, &body));
                    }
                    self.call.settle();
                    let words = String::from_utf8_lossy(&body).replace(['\r', '\n'], " ");
                    self.call.ended(Some(rejection(format_args!("{}: {words:.300}", head.status))));
                    head.headers.insert(header::CONTENT_LENGTH, body.len().into());
                    self.give(client, head_part(head)).await?;
                    return self.give(client, Part::Data(body)).await;
                }
            }
        }
    }

    async fn send(&mut self, draft: Draft) -> Result<(Parts, Source)> {
        let mut request = draft.finish();
        self.call.connection = Some(capture_connection(&mut request));
        let sending = self.call.door.gateway.clients.send(request)?;
        let (mut head, body) =
            match timeout(self.patience(), sending).await.map_err(|_| self.stalled())? {
                Ok(response) => response.into_parts(),
                Err(error) => return Err(self.failed(root_cause(&error))),
            };
        self.call.connection.take_if(|_| !head.status.is_success());
        self.upstream.redact_headers(&mut head.headers);
        if self.call.pricing().is_some() {
            self.call.door.ledger.answered(Answer(&head, b""));
        }
        // The client would follow it past the meter.
        if let Some(location) =
            head.headers.get(header::LOCATION).filter(|_| head.status.is_redirection())
        {
            return Err(self.failed(format_args!("it redirects to {location:?}")));
        }
        remove_hop_headers(&mut head.headers);
        let decoder = Decoder::for_headers(&head.headers).map_err(|error| self.failed(error))?;
        if decoder.is_some() {
            head.headers.remove(header::CONTENT_ENCODING);
            head.headers.remove(header::CONTENT_LENGTH);
        }
        Ok((head, Source { body, decoder }))
    }

    async fn read_error(&self, source: &mut Source) -> Result<Bytes> {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Some(part) = self.next(source).await?
        {
            body.extend(part);
        }
        Ok(self.upstream.redact(body.into()))
    }

    async fn pass_on(
        &mut self,
        mut head: Parts,
        mut source: Source,
        client: &Client,
    ) -> Result<()> {
        let content_type =
            head.headers.get(header::CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
        let mut waits_for_body = false;
        self.call.meter = self.call.pricing().map(|pricing| {
            let (dialect, ask) = (pricing.order.dialect, &pricing.order.ask);
            let is =
                |kind: &[u8]| content_type.as_ref().is_some_and(|given| given.starts_with(kind));
            let is_stream = is(b"text/event-stream")
                || (ask.streamed && !is(b"application/json") && !is(b"text/html"));
            if !is_stream {
                // Until the first bytes show that it is JSON, a clear error can still be given.
                waits_for_body = true;
                return Meter::for_document(dialect);
            }
            head.headers.remove(header::CONTENT_LENGTH);
            Meter::for_events(dialect, ask.hides_usage)
        });
        let mut head = Some(head_part(head));
        if let Some(head) = head.take_if(|_| !waits_for_body) {
            self.give(client, head).await?;
        }
        loop {
            let part = self.next(&mut source).await?;
            let is_last = part.is_none() || source.body.is_end_stream();
            let shown = self.read(part.unwrap_or_default(), is_last)?;
            let shown = self.upstream.redact(shown);
            for part in
                head.take().into_iter().chain((!shown.is_empty()).then_some(Part::Data(shown)))
            {
                self.give(client, part).await?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// Meters `part`, and returns what the client is to get of it.
    fn read(&mut self, part: Bytes, is_last: bool) -> Result<Bytes> {
        let Some(meter) = &mut self.call.meter else { return Ok(part) };
        let shown = meter.feed(part).and_then(|shown| {
            match is_last.then(|| meter.finish()).transpose()? {
                Some(rest) if !rest.is_empty() => Ok([shown, rest].concat().into()),
                _ => Ok(shown),
            }
        });
        // Before the client has its whole reply, so that whatever it does next sees the charge.
        if meter.reading.has_ended {
            self.call.settle();
        }
        shown.map_err(|garbage| self.failed(garbage))
    }

    async fn next(&self, source: &mut Source) -> Result<Option<Bytes>> {
        let frame =
            timeout(self.patience(), source.body.frame()).await.map_err(|_| self.stalled())?;
        let Some(frame) = frame else { return Ok(None) };
        let bytes = frame
            .map_err(|_| self.failed("the connection broke in mid-reply"))?
            .into_data()
            .unwrap_or_default();
        match &mut source.decoder {
            None => Ok(Some(bytes)),
            Some(decoder) => match decoder.feed(&bytes) {
                Ok(decoded) => Ok(Some(decoded.into())),
                Err(error) => {
                    Err(self.failed(format_args!("its reply cannot be decoded: {error}")))
                }
            },
        }
    }

    /// A client that has gone is no error, but one that never reads must not hold its reservation.
    async fn give(&self, client: &Client, part: Part) -> Result<()> {
        timeout(self.patience(), client.send(part)).await.map(drop).map_err(|_| {
            Error::new(
                Code::TimedOut,
                "the program stopped reading a reply",
                "see `tendle logs` for what it is doing",
            )
        })
    }

    fn patience(&self) -> Duration {
        self.call.door.ledger.terms().stall_timeout
    }

    fn failed(&self, cause: impl Display) -> Error {
        let message = format!("the call to {} failed: {cause}", self.upstream.base_url);
        Error::new(Code::UpstreamFailed, message, "check that address, and try again")
    }

    fn stalled(&self) -> Error {
        let message =
            format!("{} sent nothing for {} s", self.upstream.base_url, self.patience().as_secs());
        Error::new(
            Code::UpstreamStalled,
            message,
            "try again, or raise the config key metering.stall_timeout",
        )
    }
}

/// The provider's HTTP version and reason phrase stay behind.
fn head_part(parts: Parts) -> Part {
    let mut head = Response::new(());
    (*head.status_mut(), *head.headers_mut()) = (parts.status, parts.headers);
    Part::Head(head.into())
}

/// Why a provider finds an output limit too high.
#[derive(PartialEq)]
enum Blame {
    Model,
    /// It does not fit beside this call's input, which says nothing about the next call.
    Context,
}

fn blame(error: &[u8]) -> Option<Blame> {
    let text = String::from_utf8_lossy(error).to_lowercase().replace(['_', ' '], "");
    if text.contains("maximumcontextlength") {
        return Some(Blame::Context);
    }
    let fields = ["maxtokens", "maxcompletiontokens", "maxoutputtokens"];
    fields.iter().any(|field| text.contains(field)).then_some(Blame::Model)
}
