use std::{
    cell::Cell,
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    sync::mpsc,
    thread,
};

use tendle_core::Code;
use tendle_embed::hub;

use crate::{FILES, default_model};

/// Serves the default model behind redirects, as the hub does, and reports each file it sends.
/// `spoil` may change the tokenizer's bytes.
fn serve(spoil: fn(&mut Vec<u8>)) -> (String, mpsc::Receiver<String>) {
    let model = default_model();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let (sent, names) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, body) = if let Some(name) = path.strip_prefix("/files/") {
                let mut body = fs::read(model.join(name)).unwrap();
                if name == "tokenizer.json" {
                    spoil(&mut body);
                }
                let _ = sent.send(name.to_owned());
                ("200 OK".into(), body)
            } else {
                let name = path.splitn(6, '/').last().unwrap();
                (format!("302 Found\r\nlocation: /files/{name}"), Vec::new())
            };
            let size = body.len();
            let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {size}");
            let _ = write!(stream, "{head}\r\n\r\n").and_then(|()| stream.write_all(&body));
        }
    });
    (endpoint, names)
}

#[test]
fn two_installs_at_once_download_one_private_copy() {
    let (endpoint, names) = serve(|_| {});
    let home = tempfile::tempdir().unwrap();
    let models = home.path().join("models");
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                hub::install(&models, Some(&endpoint), &|_, _| {}).unwrap();
                assert!(hub::is_installed(&models));
            });
        }
    });
    assert_eq!(names.try_iter().collect::<Vec<_>>(), FILES);
    let folder = hub::folder(&models);
    for path in [folder.join("config.json"), folder, models] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn an_install_replaces_remains_and_reports_progress() {
    let (endpoint, _) = serve(|_| {});
    let models = tempfile::tempdir().unwrap();
    for remains in [hub::folder(models.path()), models.path().join(".e5-small-v2.partial")] {
        fs::create_dir(&remains).unwrap();
        fs::write(remains.join("config.json"), "{").unwrap();
    }
    let last = Cell::new((0, 1));
    let progress = |done, total| assert!(last.replace((done, total)).0 <= done);
    hub::install(models.path(), Some(&endpoint), &progress).unwrap();
    assert_eq!(last.get().0, last.get().1);
    assert_eq!(fs::read_dir(models.path()).unwrap().count(), 1);
    tendle_embed::Encoder::load(&hub::folder(models.path())).unwrap();
}

fn failure(endpoint: &str) -> String {
    let models = tempfile::tempdir().unwrap();
    let error = hub::install(models.path(), Some(endpoint), &|_, _| {}).unwrap_err();
    assert_eq!(error.code, Code::UpstreamFailed);
    assert_eq!(fs::read_dir(models.path()).unwrap().count(), 0);
    error.message
}

#[test]
fn a_changed_short_or_long_file_installs_nothing() {
    let spoilers: [fn(&mut Vec<u8>); 3] =
        [|body| body[9] ^= 1, |body| body.truncate(9), |body| body.push(b' ')];
    for spoil in spoilers {
        assert!(failure(&serve(spoil).0).contains("expected hash"));
    }
}

#[test]
fn a_silent_server_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let message = failure(&format!("http://{}", listener.local_addr().unwrap()));
    assert!(message.contains("timeout"), "{message}");
}
