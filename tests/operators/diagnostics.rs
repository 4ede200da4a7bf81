//! `log`, `checkpoint`, the labels that they show, and errors that nobody receives.

use std::io::{self, Read};

use tokio_flux::{ErrorKind, Flux, Mono};
use tracing::Level;

use crate::probe::{paused, reported};
use crate::support::{fails_after, ms};

/// The lines that `work` logs at `level` or above.
async fn logged<T>(level: Level, work: impl Future<Output = T>) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(file.reopen().unwrap());
    let subscriber = subscriber
        .with_max_level(level)
        .with_ansi(false)
        .without_time();
    let _default = tracing::subscriber::set_default(subscriber.finish());
    work.await;
    let mut text = String::new();
    file.as_file().read_to_string(&mut text).unwrap();
    text.lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_log_has_each_event_with_its_level_and_labels() {
    paused(async || {
        let flux = Flux::just(7).name("rows").tag("table", "users").log();
        let labels = r#"name="rows" tags=[("table", "users")]"#;
        let line = |(level, event)| format!("{level} tokio_flux::log: {event} {labels}");
        let expected = [
            ("INFO", "Subscribe"),
            ("TRACE", "Request"),
            ("INFO", "Next(7)"),
            ("TRACE", "Request"),
            ("INFO", "Complete"),
        ];
        assert_eq!(logged(Level::TRACE, flux.then()).await, expected.map(line));

        let (flux, line) = (fails_after(1).log(), line!());
        let errors = logged(Level::ERROR, flux.then()).await;
        assert!(
            errors.len() == 1 && errors[0].contains("broken"),
            "{errors:?}"
        );
        assert!(errors[0].contains(&format!("diagnostics.rs:{line}:")));
    });
}

#[test]
fn a_line_break_forges_no_log_line() {
    paused(async || {
        let mono = Mono::just("a\nb").tag("c\nd", "e\nf").log_as("g\nh");
        assert_eq!(logged(Level::INFO, mono).await.len(), 3);
        let mono = Mono::<()>::error("a\nb").log();
        assert_eq!(logged(Level::INFO, mono).await.len(), 2);
    });
}

#[test]
fn a_checkpoint_names_its_line_and_keeps_the_error() {
    paused(async || {
        let missing = Mono::<()>::error(io::Error::from(io::ErrorKind::NotFound));
        let (mono, line) = (missing.name("load").checkpoint(), line!());
        let error = mono.checkpoint_as("handler").await.unwrap_err();
        let text = error.to_string();
        assert!(
            text.contains(&format!("\"load\" at {}:{line}:", file!())),
            "{text}"
        );
        assert!(text.contains("checkpoint \"handler\""), "{text}");
        assert_eq!(
            error.downcast_ref::<io::Error>().unwrap().kind(),
            io::ErrorKind::NotFound
        );

        let late = Mono::<()>::never().timeout(ms(1)).checkpoint();
        assert_eq!(late.await.unwrap_err().kind(), ErrorKind::Timeout);
    });
}

#[test]
fn labels_reach_into_a_deferred_transform() {
    paused(async || {
        let flux = fails_after(0)
            .name("load")
            .transform_deferred(|flux| flux.checkpoint());
        assert!(
            flux.then()
                .await
                .unwrap_err()
                .to_string()
                .contains("\"load\"")
        );
    });
}

#[test]
fn an_error_that_was_waiting_its_turn_is_reported_when_the_reader_leaves() {
    paused(async || {
        let both = Mono::zip_delay_error(Mono::<()>::error("lost"), Mono::<()>::never());
        for flux in [
            both.flux().then().flux().boxed_once(),
            Mono::when_delay_error([fails_after(0), Flux::never().boxed()])
                .flux()
                .boxed_once(),
            fails_after(1)
                .switch_map(|_| Flux::from_iter([(); 9]))
                .boxed_once(),
        ] {
            flux.take(1).take_for(ms(5)).then().await.unwrap();
            tokio::time::sleep(ms(1)).await;
            assert_eq!(reported(), [ErrorKind::Failed]);
        }
    });
}
