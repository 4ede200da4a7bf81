//! Our prelude beside other crates' traits. A call that was ambiguous would not compile.

mod beside_futures {
    use anyhow::*;
    use futures::prelude::*;
    use tokio_flux::prelude::*;

    #[tokio::test]
    async fn each_side_of_a_conversion_has_its_own_methods() -> Result<(), Error> {
        let theirs = || stream::iter(0..9).map(|n| n + 1).skip(1).take(6);
        let ours = Flux::defer(move || theirs().into_flux());
        let ours = ours.map(|n| n * 10).filter(|&n| n != 30);
        let ours = ours.skip(1).take(3).flat_map(Mono::just).boxed();
        assert_eq!(ours.clone().collect::<Vec<_>>().await?, [40, 50, 60]);
        assert_eq!(ours.clone().fold(0, |sum, n| sum + n).await?, 150);
        assert_eq!(ours.clone().count().await?, 3);
        assert!(ours.clone().any(|&n| n == 50).await?);

        // What a Flux lacks comes from them, and so does everything after `into_stream`.
        assert_eq!(ours.clone().try_collect::<Vec<_>>().await?, [40, 50, 60]);
        let theirs = ours.into_stream().map(|n| n.unwrap() / 10);
        assert_eq!(theirs.collect::<Vec<_>>().await, [4, 5, 6]);

        let ours = future::ready(1).map(|n| n + 1).into_mono().map(|n| n * 10);
        let theirs = ours.map_ok(|n| n + 1);
        assert_eq!(theirs.try_into_mono().await.context("no value")?, 21);
        Ok(())
    }
}

mod beside_tokio_stream {
    use std::time::Duration;

    use tokio_flux::prelude::*;
    use tokio_stream::StreamExt;

    #[tokio::test]
    async fn each_side_of_a_conversion_has_its_own_methods() {
        let theirs = tokio_stream::iter(0..4).filter(|n| n % 2 == 1);
        let ours = theirs.into_flux().timeout(Duration::from_secs(60));
        let mut theirs = ours.map(|n| n * 10).into_stream().map(Result::unwrap);
        assert_eq!(theirs.next().await, Some(10));
        assert_eq!(theirs.collect::<Vec<_>>().await, [30]);
    }
}
