//! Objects that are written once. No call outlasts the deadline.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use pawmark_core::digest::Digest;
use tokio::runtime::{Builder, Runtime};

use crate::{Address, Error};

pub const MAX_OBJECT_BYTES: u64 = 256 << 20;

/// The folder of this format. Another format would lie beside it.
const FORMAT: &str = "v1";
const REQUESTS_AT_ONCE: usize = 8;

pub struct Bucket {
    store: Box<dyn ObjectStore>,
    root: Key,
    /// Tells remotes apart in the store.
    pub(crate) id: Digest,
    runtime: Option<Runtime>,
    timeout: Duration,
    deadline: Instant,
}

pub struct Listed {
    /// From the folder that was listed.
    pub name: String,
    /// Seconds since the Unix epoch.
    pub modified: i64,
}

impl Bucket {
    pub fn open(
        address: &Address,
        variables: &BTreeMap<String, String>,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::Other(error.to_string()))?;
        let (id, deadline) = (Digest::of(address.to_string().as_bytes()), Instant::now() + timeout);
        // Even a look at a folder can hang, on a network's file system.
        let (address, variables) = (address.clone(), variables.clone());
        let connecting = runtime.spawn_blocking(move || address.connect(&variables));
        let mut bucket = Self {
            store: Box::new(object_store::memory::InMemory::new()),
            root: Key::default(),
            runtime: Some(runtime),
            id,
            timeout,
            deadline,
        };
        let connected = async { connecting.await.map_err(|it| Error::Other(it.to_string()))? };
        (bucket.store, bucket.root) = bucket.wait(connected)?;
        Ok(bucket)
    }

    /// Gives the calls that follow the whole timeout again.
    pub(crate) fn renew(&mut self) {
        self.deadline = Instant::now() + self.timeout;
    }

    fn key(&self, name: &str) -> Key {
        self.root
            .parts()
            .chain([FORMAT].into_iter().chain(name.split('/')).map(Into::into))
            .collect()
    }

    async fn in_time<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let limited = tokio::time::timeout_at(self.deadline.into(), call);
        limited.await.unwrap_or(Err(Error::Slow(self.timeout)))
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("it is taken only when the bucket is dropped")
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.runtime().block_on(self.in_time(call))
    }

    pub(crate) fn list(&self, folder: &str) -> Result<Vec<Listed>, Error> {
        let folder = self.key(folder);
        let listed = |object: object_store::ObjectMeta| {
            let name: Key = object.location.prefix_match(&folder)?.collect();
            Some(Listed { name: name.into(), modified: object.last_modified.timestamp() })
        };
        self.wait(async {
            let objects: Vec<_> = self.store.list(Some(&folder)).try_collect().await?;
            Ok(objects.into_iter().filter_map(listed).collect())
        })
    }

    /// Begins with the first names, so that those are had when time is short.
    pub(crate) fn read(&self, names: &[String]) -> Vec<Result<Vec<u8>, Error>> {
        let read = async |name: &String| {
            let object = self.store.get(&self.key(name)).await?;
            if object.meta.size > MAX_OBJECT_BYTES {
                return Err(Error::TooLarge);
            }
            Ok(object.bytes().await?.into())
        };
        let reads = stream::iter(names).map(|name| self.in_time(read(name)));
        self.runtime().block_on(reads.buffered(REQUESTS_AT_ONCE).collect())
    }

    pub(crate) fn write(&self, name: &str, bytes: Vec<u8>, mode: PutMode) -> Result<(), Error> {
        if bytes.len() as u64 > MAX_OBJECT_BYTES {
            return Err(Error::TooLarge);
        }
        self.wait(async {
            Ok(self.store.put_opts(&self.key(name), bytes.into(), mode.into()).await.map(drop)?)
        })
    }

    pub(crate) fn delete(&self, names: &[String]) -> Result<(), Error> {
        let keys: Vec<_> = names.iter().map(|name| Ok(self.key(name))).collect();
        self.wait(async {
            let mut deletions = self.store.delete_stream(stream::iter(keys).boxed());
            while let Some(deletion) = deletions.next().await {
                match deletion.map_err(Error::from) {
                    Ok(_) | Err(Error::Missing) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })
    }
}

impl Drop for Bucket {
    /// Leaves a thread behind that is stuck in a file system or a resolver.
    fn drop(&mut self) {
        self.runtime
            .take()
            .into_iter()
            .for_each(|it| it.shutdown_timeout(Duration::from_millis(50)));
    }
}
