//! The systemd unit. See systemd.service(5), systemd.kill(5) and systemd.syntax(7).

use std::{fs, path::PathBuf};

use serde_json::json;
use tendle_core::{Code, Context, Error, Result};

use crate::{
    home::{self, Home},
    launcher,
    output::{Printer, safe, to_stdout},
};

#[derive(clap::Args)]
pub struct Args {
    /// Print the unit, and write nothing
    #[arg(long)]
    print: bool,
}

pub fn execute(args: Args, home: &Home, out: Printer) -> Result<()> {
    let unit = unit(home)?;
    if args.print {
        return to_stdout(&unit);
    }
    let no_home =
        || Error::new(Code::Io, "you have no config directory", "set HOME, or use --print");
    let directory: PathBuf = dirs::config_dir().ok_or_else(no_home)?.join("systemd/user");
    let path = directory.join("tendle.service");
    let ours = quoted(&format!("{}={}", home::VARIABLE, home.0.display()));
    if fs::read_to_string(&path).is_ok_and(|existing| !existing.contains(&ours)) {
        let message = format!("{} is for another state directory", path.display());
        return Err(Error::new(
            Code::WrongState,
            message,
            "delete it, or save the output of --print under another name",
        ));
    }
    fs::create_dir_all(&directory)
        .and_then(|()| fs::write(&path, unit))
        .doing(format_args!("write {}", path.display()))?;
    // Without lingering, a user's units start only at login.
    let next = [
        "systemctl --user daemon-reload",
        "systemctl --user enable --now tendle",
        "loginctl enable-linger",
    ];
    let path = path.to_string_lossy();
    out.print(&json!({"schema_version": 1, "unit": path, "next": next}), |_| {
        format!(
            "wrote {}\nTo start it now and at each boot, run:\n  {}\n",
            safe(&path),
            next.join("\n  ")
        )
    })
}

/// One word, in which nothing is expanded.
fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '%' => "%%".into(),
        '"' | '\\' => format!("\\{c}"),
        c if c.is_ascii_control() => format!("\\x{:02x}", c as u8),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn unit(home: &Home) -> Result<String> {
    let program = quoted(&launcher::program()?.to_string_lossy());
    let assignment = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        quoted(&format!("{}={}", name.display(), value.display()))
    };
    let environment: Vec<_> = launcher::environment(home).into_iter().map(assignment).collect();
    Ok(format!(
        "\
[Unit]
Description=tendle, which supervises AI agents

[Service]
Environment={}
# Takes over from a daemon that a command has started.
ExecStartPre={program} daemon stop
ExecStart={program} daemon run --supervised
Restart=on-failure
# Programs outlive the daemon, and one that runs out of memory does not take the others along.
KillMode=process
OOMPolicy=continue
# For process.memory, process.cpus and process.count.
Delegate=yes
DelegateSubgroup=daemon

[Install]
WantedBy=default.target
",
        environment.join(" ")
    ))
}
