use tokio_flux::Flux;
use tokio_flux::net::{BytesMut, Client, RawCodec, codec::Decoder};

use crate::resp::Resp;
use crate::{configure, start};

/// Checks that a new server of each topology answers `requests` with `expected`.
async fn assert_replies(requests: &str, expected: &str) {
    for topology in ["single", "Workers", "multi"] {
        let settings = configure(&["--topology".into(), topology.into()]).unwrap();
        let server = start(settings).await.unwrap();
        let requests = Flux::just(requests.to_owned());
        let connection = Client::new(server.local_addr()).connect(RawCodec::new(), requests);
        let replies = connection.await.unwrap().inbound().collect_list().await;
        let replies = replies.unwrap().concat();
        assert_eq!(String::from_utf8_lossy(&replies), expected, "{topology}");
    }
}

#[tokio::test]
async fn arrays_in_any_letter_case() {
    assert_replies(
        "*3\r\n$3\r\nsEt\r\n$1\r\nk\r\n$4\r\na\r\nb\r\n*0\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n",
        "+OK\r\n$4\r\na\r\nb\r\n",
    )
    .await;
}

#[tokio::test]
async fn inline_commands_as_people_type_them() {
    assert_replies(
        "PING\r\n\r\n  ping 'a b'\nset  k \"it's\"\nGet k\nincr n\nINCR n\ndel k n x\nget k\n",
        "+PONG\r\n$3\r\na b\r\n+OK\r\n$4\r\nit's\r\n:1\r\n:2\r\n:2\r\n$-1\r\n",
    )
    .await;
}

#[tokio::test]
async fn a_bad_command_is_refused_and_the_connection_goes_on() {
    assert_replies(
        "get\n*1\r\n$3\r\na\r\n\r\nset k 01\nincr k\nset k 9223372036854775807\nincr k\nping\n",
        "-ERR wrong number of arguments for 'get' command\r\n\
         -ERR unknown command 'a\\r\\n'\r\n\
         +OK\r\n-ERR value is not an integer or out of range\r\n\
         +OK\r\n-ERR increment would overflow\r\n\
         +PONG\r\n",
    )
    .await;
}

#[tokio::test]
async fn bad_bytes_are_named_and_close_the_connection() {
    let (nested, long) = ("*1\r\n".repeat(100_000), "a".repeat(2 << 20));
    let long = format!("*1\r\n$9999999\r\n{long}");
    for (bytes, why) in [
        (nested.as_str(), "expected '$'"),
        (&long, "a frame is over max_frame_size (1048576 bytes)"),
        ("*x\r\n", "invalid array length"),
        ("*1\r\n$-7\r\n", "invalid string length"),
        ("get \"k\n", "unbalanced quotes"),
    ] {
        let expected = format!("+PONG\r\n-ERR Protocol error: {why}\r\n");
        assert_replies(&format!("ping\n{bytes}ping\n"), &expected).await;
    }
}

#[tokio::test]
async fn no_command_panics_unless_that_is_allowed() {
    assert_replies("panic\nping\n", "-ERR unknown command 'panic'\r\n+PONG\r\n").await;
}

#[test]
fn a_command_may_arrive_a_byte_at_a_time() {
    let (mut codec, mut buffer) = (Resp::default(), BytesMut::new());
    let commands = b"*2\r\n$3\r\nGET\r\n$1\r\nk\r\nGET k\r\n"
        .iter()
        .filter_map(|&byte| {
            buffer.extend([byte]);
            codec.decode(&mut buffer).unwrap()
        });
    assert_eq!(commands.collect::<Vec<_>>(), [["GET", "k"], ["GET", "k"]]);
}

#[test]
fn a_bad_flag_is_named() {
    let error = |flag: &str| configure(&[flag.into()]).unwrap_err();
    assert_eq!(error("--topology=ring"), "unknown topology \"ring\"");
    assert_eq!(error("--address"), "--address needs a value");
    assert_eq!(error("--port"), "unknown argument \"--port\"");
}
