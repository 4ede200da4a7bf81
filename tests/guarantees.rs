//! Keeps `docs/guarantees.md` in step with the tests that it names.

use std::fs;

const PAGE: &str = include_str!("../docs/guarantees.md");

/// The `file.rs::function` spans of `text`.
fn citations(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split('`').filter_map(|span| span.split_once(".rs::"))
}

#[test]
fn every_test_that_the_page_names_exists() {
    for (file, test) in citations(PAGE) {
        let path = format!("{}/tests/{file}.rs", env!("CARGO_MANIFEST_DIR"));
        let source = fs::read_to_string(&path).expect(&path);
        let before = source
            .split_once(&format!("fn {test}()"))
            .map(|(before, _)| before);
        let attributes = before.and_then(|before| before.rsplit("\n\n").next());
        let is_test = |text: &str| text.contains("#[test]") || text.contains("#[tokio::test");
        assert!(attributes.is_some_and(is_test), "{path} has no test {test}");
    }
}

#[test]
fn every_row_of_a_table_of_tests_names_one() {
    let tables = PAGE
        .split("\n\n")
        .map(str::lines)
        .filter_map(|mut lines| lines.next()?.ends_with("| Tests |").then(|| lines.skip(1)));
    let rows: Vec<_> = tables.flatten().collect();
    assert!(rows.len() > 60);
    for row in rows {
        assert!(citations(row).next().is_some(), "{row}");
    }
}
