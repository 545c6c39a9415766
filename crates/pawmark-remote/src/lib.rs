//! Records and shards' claims in S3, GCS, Azure or a folder. `docs/sharing.md` describes the layout.

mod address;
mod bucket;
mod claims;
mod name;
mod packs;
mod pulling;

pub use self::address::Address;
pub use self::bucket::Bucket;
pub use self::claims::{Claims, Owners, drop_old_rounds};
pub use self::name::Name as PackName;
pub use self::packs::{Exchange, Pushed, count_packs};
pub use self::pulling::Pulled;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it did not answer within {0:?}; raise `timeout` under [remote] if it is just slow")]
    Slow(std::time::Duration),
    #[error(
        "it refused access; check the credentials, or set PAWMARK_READ_ONLY=1 if they may not write"
    )]
    Refused,
    #[error("there is no such object")]
    Missing,
    #[error("the object exists")]
    Exists,
    #[error("an object fails its checksum")]
    Corrupt,
    #[error("an object is over the limit of {} MiB", bucket::MAX_OBJECT_BYTES >> 20)]
    TooLarge,
    #[error(
        "the server lets a write replace an object that it should not, so it lacks conditional writes"
    )]
    Unconditional,
    #[error(transparent)]
    Pack(#[from] pawmark_store::pack::Refusal),
    #[error(transparent)]
    Store(#[from] pawmark_store::Error),
    #[error("{0}; check the address and that it can be reached")]
    Other(String),
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        use object_store::Error::{AlreadyExists, NotFound, PermissionDenied, Unauthenticated};
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        match error {
            NotFound { .. } => Error::Missing,
            AlreadyExists { .. } => Error::Exists,
            PermissionDenied { .. } | Unauthenticated { .. } => Error::Refused,
            // The outer ones repeat it, with addresses that may hold a signature.
            _ => Error::Other(causes.last().map(ToString::to_string).unwrap_or_default()),
        }
    }
}
