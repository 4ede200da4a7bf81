//! What the compiler says of the likeliest mistakes. Only our own words are pinned, so a new compiler
//! may change the rest.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each error from checking `programs/` as a user's package, with the name of its program.
static ERRORS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mistakes");
    write_package(&package);
    let output = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--keep-going"])
        .args(["--message-format=json", "--target-dir=target"])
        .current_dir(package)
        .output()
        .unwrap();
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap)
        .filter(|line| line["message"]["level"] == "error")
        .map(|line| {
            (
                text(&line["target"]["name"]),
                text(&line["message"]["rendered"]),
            )
        })
        .collect()
});

fn write_package(package: &Path) {
    let mut manifest = format!(
        "package = {{ name = 'mistakes', edition = '2024' }}
         dependencies.tokio-flux.path = {ROOT:?}
         dependencies.futures = {{ version = '0.3', default-features = false }}
         [workspace]\n"
    );
    for program in fs::read_dir(Path::new(ROOT).join("tests/mistakes/programs")).unwrap() {
        let path = program.unwrap().path();
        let name = path.file_stem().unwrap();
        manifest += &format!("[[bin]]\nname = {name:?}\npath = {path:?}\n");
    }
    fs::create_dir_all(package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    // So that it uses the versions that are here already.
    fs::copy(
        Path::new(ROOT).join("Cargo.lock"),
        package.join("Cargo.lock"),
    )
    .unwrap();
}

#[track_caller]
fn assert_first_error_says(program: &str, phrases: &[&str]) {
    let first = ERRORS.iter().find(|(name, _)| name == program);
    let (_, error) = first.unwrap_or_else(|| panic!("no error for {program}: {:#?}", *ERRORS));
    for phrase in phrases {
        assert!(error.contains(phrase), "{phrase:?} is not in:\n{error}");
    }
}

#[test]
fn retrying_what_runs_once_points_to_from_async() {
    let phrases = ["can run only once", "`Mono::from_async`", "`boxed_once()`"];
    assert_first_error_says("retry_once", &phrases);
}

#[test]
fn a_future_as_an_inner_points_to_its_conversion() {
    let phrases = ["is not a `Flux` or a `Mono`", "`try_into_mono()`"];
    assert_first_error_says("future_as_inner", &phrases);
}

#[test]
fn an_unknown_error_type_points_to_ok() {
    assert_first_error_says("unknown_error_type", &["Write `tokio_flux::ok(value)`"]);
}

#[test]
fn next_without_a_pin_points_to_into_stream() {
    assert_first_error_says("next_without_a_pin", &["Call `into_stream()` first"]);
}

#[test]
fn a_mono_that_is_never_awaited_says_so() {
    assert_first_error_says("never_awaited", &["does nothing until it is awaited"]);
}
