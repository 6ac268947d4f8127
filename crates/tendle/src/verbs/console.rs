use std::{
    env, fs,
    io::{self, IsTerminal},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use tendle_api::console::{Link, Open};
use tendle_core::{Name, Result};

use crate::{
    home::Home,
    output::{Printer, literal, notice},
    remote::Remote,
};

/// In the state directory.
const PAGE: &str = "console.html";
const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

#[derive(clap::Args)]
pub struct Args {
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// The port on 127.0.0.1, as for `ssh -L` [default: the one in use, or else a free one]
    #[arg(long)]
    port: Option<u16>,
    /// On a server's own machine: a link for this account, at the team's address
    #[arg(long, value_name = "NAME", conflicts_with = "port")]
    account: Option<Name>,
    /// Sign all your browsers out, and on this machine stop listening
    #[arg(long, conflicts_with_all = ["no_open", "port", "account"])]
    off: bool,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    if args.off {
        let closed = remote.persist(async |client| client.close_console().await).await?;
        let _ = fs::remove_file(remote.home.0.join(PAGE));
        return out.print(&closed, |_| "the console is closed; `tendle console` opens it\n".into());
    }
    let open = Open { port: args.port, account: args.account };
    let link = remote.persist(async |client| client.open_console(&open).await).await?;
    out.print(&link, describe)?;
    if !(args.no_open || out.json)
        && let Err(error) = show_in_browser(&link.link, &remote.home)
    {
        notice(&format!("cannot start a browser, so open the link yourself: {error}"));
    }
    Ok(())
}

fn describe(link: &Link) -> String {
    let is_for_phone = !link.is_loopback && io::stdout().is_terminal();
    let picture = is_for_phone.then(|| picture_of(&link.link)).flatten().unwrap_or_default();
    format!(
        "This link signs one browser in, within five minutes:\n  {}\n{picture}",
        literal(&link.link)
    )
}

/// Black on white whatever the terminal's colours are, since a camera needs that.
fn picture_of(link: &str) -> Option<String> {
    let code = QrCode::with_error_correction_level(link, EcLevel::L).ok()?;
    let picture = code.render::<Dense1x2>().build();
    Some(picture.lines().map(|line| format!("  \x1b[30;107m{line}\x1b[m\n")).collect())
}

/// Every user can read a process's arguments, so the browser is given a private file that leads on.
fn show_in_browser(link: &str, home: &Home) -> io::Result<()> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let has_screen = ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|it| variable(it).is_some());
    let program = match variable("BROWSER") {
        Some(program) => program,
        None if has_screen || cfg!(target_os = "macos") => OPENER.into(),
        None => return Ok(()),
    };
    let page = leading_to(link).ok_or_else(|| io::Error::other("it is no web address"))?;
    home.make().map_err(|error| io::Error::other(error.message))?;
    tendle_private::replace_unsynced(&home.0, PAGE, page.as_bytes())?;
    let mut browser = Command::new(program);
    browser.arg(home.0.join(PAGE)).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    browser.process_group(0).spawn().map(drop)
}

/// The link is a server's word, so it is let through only if it can be nothing but an address.
fn leading_to(link: &str) -> Option<String> {
    let rest = link.strip_prefix("http://").or(link.strip_prefix("https://"))?;
    rest.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._:/[]#=".contains(&it)).then(|| {
        format!(
            "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={link}\">\
             <title>tendle</title><a href=\"{link}\">Open the console</a>\n"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_cannot_put_more_than_an_address_into_the_page() {
        assert!(leading_to("https://[::1]:7435/console/#code=0a").is_some());
        for link in ["javascript:alert(1)", "file:///etc/passwd", "http://a/\"><script>", ""] {
            assert_eq!(leading_to(link), None, "{link}");
        }
    }
}
