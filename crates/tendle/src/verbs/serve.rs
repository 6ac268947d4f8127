use std::path::{self, PathBuf};

use tendle_api::serve::{Serve, Serving, Tls};
use tendle_core::{Context, Result};

use super::run::toolbox;
use crate::{
    output::{Printer, notice},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// An IP address and a port [default: the last one, or else 127.0.0.1:7435]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The certificate chain, as PEM. After a renewal, run `tendle serve` again
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy does TLS, and is believed about where a request comes from
    #[arg(long)]
    behind_proxy: bool,
    /// The address that people use, if it is another than the one listened on
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Install with npm the ACP bridges that this machine's agents need, so that members can run them
    #[arg(long, conflicts_with = "off")]
    install_bridge: bool,
    /// Stop listening, and end every connection. Sessions run on
    #[arg(long, conflicts_with_all = ["listen", "tls_cert", "tls_key", "behind_proxy", "url"])]
    off: bool,
}

/// Links stay unresolved, since a renewal points them elsewhere.
fn absolute(file: PathBuf) -> Result<String> {
    Ok(path::absolute(&file)
        .doing(format_args!("find {}", file.display()))?
        .to_string_lossy()
        .into())
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    if args.off {
        return out
            .print(&remote.persist(async |client| client.stop_serving().await).await?, describe);
    }
    let tls = match args.tls_cert.zip(args.tls_key) {
        Some((certificate, key)) => {
            Some(Tls { certificate: absolute(certificate)?, key: absolute(key)? })
        }
        None => None,
    };
    // First, so that no member's session begins without tools.
    let toolbox = toolbox::survey(&remote.home, args.install_bridge, out)?;
    let offered = remote.persist(async |client| client.set_toolbox(&toolbox).await).await?;
    offered.obstacle.iter().filter(|_| !out.json).for_each(|it| notice(&it.to_string()));
    let serve = Serve { listen: args.listen, tls, behind_proxy: args.behind_proxy, url: args.url };
    out.print(&remote.persist(async |client| client.serve(&serve).await).await?, describe)
}

fn describe(serving: &Serving) -> String {
    let (Some(url), Some(listen)) = (&serving.url, &serving.listen) else {
        return "not serving; `tendle serve` starts again\n".into();
    };
    let place = if url.ends_with(listen) { String::new() } else { format!(", on {listen}") };
    let next = match &serving.setup_link {
        Some(link) => format!(
            "To make the administrator, open this link. It works once, for a day.\n  {link}"
        ),
        None => "Invite people with `tendle account invite NAME`.".into(),
    };
    format!("serving {url}{place}\n{next}\n")
}
