//! `pawmark serve`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::bail;
use pawmark_client::{TOKEN_VARIABLE, workspace};
use pawmark_engine::project::Project;
use pawmark_engine::say;
use pawmark_relay::address::Address;
use pawmark_server::{DEFAULT_PORT, Opening};

#[derive(clap::Args)]
pub struct Serve {
    /// A port on loopback, or ADDRESS:PORT to be reached from other machines
    #[arg(long, value_parser = listen, default_value_t = (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into())]
    listen: SocketAddr,
    /// What every request must carry [default: a random one, kept in .pawmark]
    #[arg(long, env = TOKEN_VARIABLE, hide_env_values = true, value_parser = token)]
    token: Option<String>,
}

fn listen(text: &str) -> Result<SocketAddr, String> {
    let on_loopback = text.parse::<u16>().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    let found =
        on_loopback.or_else(|| text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| format!("give a port, or an address such as 0.0.0.0:{DEFAULT_PORT}"))
}

/// It must fit in a header and in a URL as it is.
fn token(text: &str) -> Result<String, &'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    let fits = !text.is_empty() && text.bytes().all(is_plain);
    fits.then(|| text.into()).ok_or("use letters, digits and -._~")
}

pub fn serve(project: &Project, arguments: Serve, json: bool) -> anyhow::Result<ExitCode> {
    let Opening::Opened(collector) = workspace::open(project)? else {
        let known = Address::of_project(&project.records_folder());
        let place = known.map(|it| format!(" at {}", page(&it))).unwrap_or_default();
        bail!("this project's collector is already running{place}");
    };
    let announce = |address: &Address| {
        if json {
            println!("{}", serde_json::json!(address));
        }
        say(format_args!("the page is at {}", page(address)));
        if !arguments.listen.ip().is_loopback() {
            say(
                "other machines can connect, and nothing is encrypted; keep to a network that you trust",
            );
        }
    };
    pawmark_server::serve(*collector, arguments.listen, arguments.token, announce)
        .map_err(anyhow::Error::msg)?;
    Ok(ExitCode::SUCCESS)
}

fn page(Address { url, token }: &Address) -> String {
    format!("{url}/#token={token}")
}
