//! `ARCHIVE_URL`: gzipped JSON lines, in a folder or in S3.

use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use counterfoil_rules::keys::Digest;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use serde_json::Value;
use url::Url;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ArchiveError(String);

pub(crate) enum ArchiveUrl {
    Folder(PathBuf),
    S3 { bucket: String, prefix: Path },
}

impl FromStr for ArchiveUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = Url::parse(text).ok().and_then(|url| match url.scheme() {
            "file" => url.to_file_path().ok().map(Self::Folder),
            "s3" => Some(Self::S3 {
                bucket: url.host_str()?.to_owned(),
                prefix: Path::from_url_path(url.path()).ok()?,
            }),
            _ => None,
        });
        parsed.ok_or_else(|| "must be file:///an/absolute/folder or s3://bucket/prefix".into())
    }
}

impl ArchiveUrl {
    /// The file is named by its content, so a batch that is written twice replaces only itself.
    pub(crate) async fn write(
        &self,
        kind: &str,
        day: Timestamp,
        rows: &[Value],
    ) -> Result<(), ArchiveError> {
        let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
        let name = format!(
            "{kind}/{}/{}.jsonl.gz",
            day.strftime("%Y/%m/%d"),
            hex::encode(&Digest::of(&lines).0[..16])
        );
        self.put(&name, &lines).await.map_err(|error| ArchiveError(error.to_string()))
    }

    async fn put(
        &self,
        name: &str,
        lines: &str,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(lines.as_bytes())?;
        let (store, path): (Box<dyn ObjectStore>, _) = match self {
            Self::Folder(folder) => {
                tokio::fs::create_dir_all(folder).await?;
                (
                    Box::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)),
                    Path::from(name),
                )
            }
            Self::S3 { bucket, prefix } => {
                // The next sweep is the real retry. Plain HTTP needs an endpoint that asks for it.
                let retry = RetryConfig {
                    max_retries: 2,
                    retry_timeout: Duration::from_secs(20),
                    ..RetryConfig::default()
                };
                let s3 = AmazonS3Builder::from_env()
                    .with_bucket_name(bucket)
                    .with_allow_http(true)
                    .with_retry(retry);
                (Box::new(s3.build()?), Path::parse(format!("{prefix}/{name}"))?)
            }
        };
        store.put(&path, gzip.finish()?.into()).await?;
        Ok(())
    }
}
