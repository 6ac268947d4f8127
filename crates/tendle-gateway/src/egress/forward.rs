//! A plain HTTP request, passed on to its server.

use http::{HeaderMap, HeaderValue, Request, Response, Uri, Version, header};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tendle_core::{Result, host::Target};
use tokio::{net::TcpStream, task::JoinSet};

use super::{BUFFER_BYTES, refusal::failed};
use crate::{refusal::bad_request, upstream::remove_hop_headers};

/// Both bodies flow for as long as the returned task is kept.
pub async fn send(
    mut request: Request<Incoming>,
    target: &Target,
    server: TcpStream,
) -> Result<(Response<Incoming>, JoinSet<hyper::Result<()>>)> {
    readdress(&mut request, target).map_err(bad_request)?;
    let (mut sender, connection) = http1::Builder::new()
        .max_buf_size(BUFFER_BYTES)
        .preserve_header_case(true)
        .handshake(TokioIo::new(server))
        .await
        .map_err(|error| failed(target, error))?;
    let mut exchange = JoinSet::new();
    exchange.spawn(connection);
    let mut response = sender.send_request(request).await.map_err(|error| failed(target, error))?;
    *response.version_mut() = Version::HTTP_11;
    keep_end_to_end(response.headers_mut());
    Ok((response, exchange))
}

fn readdress(request: &mut Request<Incoming>, target: &Target) -> http::Result<()> {
    let uri = request.uri();
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    *request.uri_mut() = Uri::try_from(format!("{}{query}", uri.path()))?;
    *request.version_mut() = Version::HTTP_11;
    let headers = request.headers_mut();
    keep_end_to_end(headers);
    // hyper answers this itself, once the body is read.
    headers.remove(header::EXPECT);
    // A server that hosts many sites picks one by this header, and only the target is allowed.
    let host = if target.port == 80 { target.host.to_string() } else { target.to_string() };
    headers.insert(header::HOST, HeaderValue::try_from(host)?);
    Ok(())
}

fn keep_end_to_end(headers: &mut HeaderMap) {
    let lists: Vec<_> = headers.get_all(header::CONNECTION).iter().cloned().collect();
    for name in lists.iter().flat_map(HeaderValue::to_str).flat_map(|list| list.split(',')) {
        headers.remove(name.trim());
    }
    // The chunks overruled this length, and the next hop must not believe it either.
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
    headers.remove(header::PROXY_AUTHENTICATE);
    remove_hop_headers(headers);
}
