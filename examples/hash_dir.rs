//! Prints the SHA-256 of every regular file under a directory, with a progress bar.
//!
//! `cargo run --release --example hash_dir -- DIRECTORY`, or with no directory to check itself.
//! Links, FIFOs and devices under it are left alone. It exits with 1 if something could not be read,
//! 2 if it could not go on, and 130 on Ctrl-C.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use tokio_flux::{BoxError, CancellationToken, Error, Flux, FluxOnce, Mono, schedulers};
use walkdir::WalkDir;

const FILES_AT_ONCE: usize = 8;
const BLOCK_BYTES: usize = 64 * 1024;

/// What is known about a path, or why it could not be read. One bad file is a value, not an ending.
type Entry<T> = (PathBuf, io::Result<T>);

/// Lists the regular files with their sizes.
async fn list(root: PathBuf) -> Result<Vec<Entry<u64>>, Error> {
    let walk = Flux::blocking(move |out| {
        fs::read_dir(&root).map_err(|error| format!("cannot list {root:?}: {error}"))?;
        for entry in WalkDir::new(&root) {
            match entry {
                Ok(file) if file.file_type().is_file() => {
                    let size = file.metadata().map(|metadata| metadata.len());
                    out.send((file.into_path(), size.map_err(cause)))?;
                }
                Ok(_) => {}
                Err(error) => {
                    out.send((error.path().unwrap_or(&root).into(), Err(cause(error))))?
                }
            }
        }
        Ok::<_, BoxError>(())
    });
    walk.collect_list().await
}

fn cause(error: walkdir::Error) -> io::Error {
    let no_cause = || io::Error::other("the directory contains itself");
    error.into_io_error().unwrap_or_else(no_cause)
}

/// Dropping the Flux cancels every token, so no file is read for more than one block after that.
fn hash_all(files: Vec<Entry<u64>>, bar: ProgressBar) -> FluxOnce<Entry<String>> {
    bar.set_length(files.iter().flat_map(|(_, size)| size).sum());
    let hashes = Flux::from_iter(files).flat_map_with(FILES_AT_ONCE, move |(path, size)| {
        let bar = bar.clone();
        Mono::from_cancellable(move |token| {
            let digest = size.and_then(|_| hash(&path, &bar, &token));
            Ok::<_, Error>((path, digest))
        })
    });
    hashes.boxed_once()
}

fn hash(path: &Path, bar: &ProgressBar, token: &CancellationToken) -> io::Result<String> {
    let mut file = BufReader::with_capacity(BLOCK_BYTES, bar.wrap_read(File::open(path)?));
    let mut hasher = Sha256::new();
    while !token.is_cancelled() {
        let block = file.fill_buf()?;
        if block.is_empty() {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(block);
        file.consume(BLOCK_BYTES);
    }
    Err(Error::cancelled().into())
}

async fn print_hashes(root: PathBuf) -> Result<ExitCode, BoxError> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::new(0).with_style(style);
    let all_read = hash_all(list(root).await?, bar.clone())
        // Printing blocks when the output is not being read, and Ctrl-C must work then too.
        .publish_on(schedulers::bounded_elastic())
        .try_map(move |(path, digest)| {
            bar.suspend(|| match digest {
                Ok(digest) => writeln!(io::stdout(), "{digest}  {path:?}").map(|()| true),
                Err(error) => {
                    writeln!(io::stderr(), "cannot read {path:?}: {error}").map(|()| false)
                }
            })
        })
        .fold(true, |all, read| all && read);
    Ok(ExitCode::from(u8::from(!all_read.await?)))
}

async fn check_itself() -> Result<ExitCode, BoxError> {
    let root = tempfile::tempdir()?;
    let (kept, lost) = (root.path().join("kept"), root.path().join("lost"));
    fs::write(&kept, "a".repeat(1_000_000))?;
    fs::write(&lost, "")?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(root.path(), root.path().join("loop"))?;

    let files = list(root.path().into()).await?;
    fs::remove_file(&lost)?;
    let hashes = hash_all(files, ProgressBar::hidden()).map(|(path, digest)| (path, digest.ok()));
    let digest = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";
    let expected = [(kept, Some(digest.into())), (lost, None)];
    assert_eq!(hashes.collect_sorted_list().await?, expected);
    println!("it works; now give it a directory");
    Ok(ExitCode::SUCCESS)
}

async fn run() -> Result<ExitCode, BoxError> {
    match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => check_itself().await,
        [root] => print_hashes(root.into()).await,
        _ => Err("give one directory".into()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // The branch that loses is dropped, which stops its work on every thread.
    tokio::select! {
        outcome = run() => outcome.unwrap_or_else(|error| {
            eprintln!("hash_dir: {error}");
            ExitCode::from(2)
        }),
        Ok(()) = tokio::signal::ctrl_c() => ExitCode::from(130),
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_read_does_not_stop_the_rest() -> Result<(), BoxError> {
    assert_eq!(check_itself().await?, ExitCode::SUCCESS);
    assert!(list("no such directory".into()).await.is_err());
    Ok(())
}
