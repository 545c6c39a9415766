//! Where a remote is, and how to reach it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use serde::Deserialize;
use url::Url;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const RETRIES: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Address {
    Folder(PathBuf),
    Cloud(Cloud, Url),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    S3,
    Google,
    Azure,
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str =
            "give s3://BUCKET/PATH, gs://BUCKET/PATH, az://CONTAINER/PATH or a folder";
        let text = text.trim();
        let lacks_slash = ["s3:", "gs:", "az:"].iter().any(|scheme| text.starts_with(scheme));
        if !text.contains("://") && !lacks_slash && !text.is_empty() {
            return Ok(Self::Folder(text.into()));
        }
        // The text is never repeated, since it may hold a password.
        let url = Url::parse(text)
            .map_err(|error| format!("the remote is no address ({error}); {FORMS}"))?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err("a remote takes credentials and options from variables, such as AWS_ACCESS_KEY_ID; leave them out of its address".into());
        }
        let cloud = match url.scheme() {
            "s3" => Cloud::S3,
            "gs" => Cloud::Google,
            "az" | "azure" => Cloud::Azure,
            "file" => return url.to_file_path().map(Self::Folder).map_err(|()| FORMS.into()),
            "http" | "https" => {
                return Err(format!(
                    "{FORMS}; the address of an S3 server goes in AWS_ENDPOINT_URL"
                ));
            }
            other => return Err(format!("a remote cannot start with `{other}:`; {FORMS}")),
        };
        if url.host_str().is_none_or(str::is_empty) || Key::from_url_path(url.path()).is_err() {
            return Err(format!("the remote has no bucket, or an empty name in its path; {FORMS}"));
        }
        Ok(Self::Cloud(cloud, url))
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(out),
            Self::Cloud(_, url) => url.fmt(out),
        }
    }
}

impl Address {
    /// Makes a folder absolute.
    pub fn seen_from(self, root: &Path, home: Option<&Path>) -> Self {
        let Self::Folder(path) = self else { return self };
        let in_home = home.zip(path.strip_prefix("~").ok()).map(|(home, rest)| home.join(rest));
        Self::Folder(root.join(in_home.unwrap_or(path)))
    }

    /// The store, and the start of all keys in it.
    pub(crate) fn connect(
        &self,
        variables: &BTreeMap<String, String>,
    ) -> Result<(Box<dyn ObjectStore>, Key), Error> {
        let (cloud, url) = match self {
            Self::Cloud(cloud, url) => (cloud, url),
            Self::Folder(path) => {
                let other = |error: std::io::Error| Error::Other(error.to_string());
                std::fs::create_dir_all(path).map_err(other)?;
                return Ok((Box::new(LocalFileSystem::new_with_prefix(path)?), Key::default()));
            }
        };
        #[expect(deprecated, reason = "its successor takes minutes to compile")]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only when it was done before.
        let _ = provider.install_default();
        let retry = RetryConfig { max_retries: RETRIES, ..RetryConfig::default() };
        // An endpoint is plain HTTP only if the user wrote it so. The bucket has its own deadline.
        let client = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
        let client = client.with_connect_timeout(CONNECT_TIMEOUT);
        macro_rules! build {
            ($builder:ty, $prefix:literal) => {{
                let builder = <$builder>::new().with_url(url.as_str());
                let builder = builder.with_retry(retry).with_client_options(client);
                let set = |builder: $builder, (key, value)| builder.with_config(key, value);
                Box::new(options(variables, $prefix).fold(builder, set).build()?)
            }};
        }
        let store: Box<dyn ObjectStore> = match cloud {
            Cloud::S3 => build!(AmazonS3Builder, "AWS_"),
            Cloud::Google => build!(GoogleCloudStorageBuilder, "GOOGLE_"),
            Cloud::Azure => build!(MicrosoftAzureBuilder, "AZURE_"),
        };
        Ok((store, Key::from_url_path(url.path()).map_err(object_store::Error::from)?))
    }
}

/// If any variable has `PAWMARK_` in front, only those count: the plain ones may be the tests' own.
fn options<'all, Option: FromStr>(
    variables: &'all BTreeMap<String, String>,
    prefix: &'static str,
) -> impl Iterator<Item = (Option, &'all String)> {
    let given = || variables.iter().filter(|(_, value)| !value.is_empty());
    let is_own =
        |name: &str| name.strip_prefix("PAWMARK_").is_some_and(|it| it.starts_with(prefix));
    let front = if given().any(|(name, _)| is_own(name)) { "PAWMARK_" } else { "" };
    given().filter_map(move |(name, value)| {
        let name = name.strip_prefix(front).filter(|name| name.starts_with(prefix))?;
        Some((name.to_ascii_lowercase().parse().ok()?, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_names_the_fix_and_no_secret() {
        for (text, hint) in [
            ("s3:/bucket", "s3://BUCKET"),
            ("s3://bucket//records", "empty name"),
            ("ftp://host/records", "`ftp:`"),
            ("https://minio.example/bucket", "AWS_ENDPOINT_URL"),
            ("s3://key:secret@bucket", "variables"),
            ("az://container?sig=secret", "variables"),
            (" ", "or a folder"),
        ] {
            let error = text.parse::<Address>().unwrap_err();
            assert!(error.contains(hint) && !error.contains("secret"), "{text}: {error}");
        }
    }

    #[test]
    fn folders_are_found_from_the_root_or_the_home() {
        let found = |text: &str| {
            let address: Address = text.parse().unwrap();
            address.seen_from("/shop".as_ref(), Some("/home/a".as_ref())).to_string()
        };
        assert_eq!(found("~/records"), "/home/a/records");
        assert_eq!(found("../records"), "/shop/../records");
        assert_eq!(found("file:///mnt/our%20records"), "/mnt/our records");
        assert_eq!(found("gs://bucket/shop/"), "gs://bucket/shop/");
    }

    #[test]
    fn variables_for_pawmark_alone_hide_all_the_others() {
        let chosen = |names: &[&str]| {
            let variables = names.iter().map(|name| (name.to_string(), "1".into())).collect();
            options::<String>(&variables, "AWS_").map(|(key, _)| key).collect::<Vec<_>>()
        };
        assert_eq!(chosen(&["AWS_REGION", "PAWMARK_REMOTE", "REGION"]), ["aws_region"]);
        assert_eq!(chosen(&["AWS_SESSION_TOKEN", "PAWMARK_AWS_REGION"]), ["aws_region"]);
    }
}
