//! A value in `.env` arrives whole, or its line is named.

use crate::harness::command::{Launcher, Outcome};

const SERVICE: &[(&str, &str)] = &[("API_KEY", crate::harness::command::API_KEY)];

/// `explain` names the `PUBLIC_URL` that it cannot reach, which shows what was read.
async fn explain(dotenv: impl AsRef<[u8]>) -> Outcome {
    let launcher = Launcher::bare();
    launcher.write(".env", dotenv);
    launcher.run(&["explain", "someone"], SERVICE).await
}

fn unreachable_url() -> String {
    format!("http://{}", crate::harness::smtp::closed_port())
}

#[tokio::test]
async fn a_line_that_cannot_be_read_stops_the_command_without_being_shown() {
    for (rest, cause) in [
        ("=u:${Cd1}@host", "is not set"),
        ("='ab Cd1", "is not closed"),
        (": Cd1", "expected NAME=value"),
    ] {
        let said =
            explain(format!("KEY='two\nlines'\nCOUNTERFOIL_SMTP_URL{rest}\n")).await.failed();
        assert!(said.starts_with(".env, line 3: "), "{said}");
        assert!(said.contains(cause) && !said.contains("Cd1"), "{said}");
    }
}

#[tokio::test]
async fn a_loss_that_may_be_meant_is_a_warning() {
    let dotenv =
        format!("COUNTERFOIL_PRODUCT_NAME=Acme #1\nCOUNTERFOIL_PUBLIC_URL={}", unreachable_url());
    let said = explain(dotenv).await.failed();
    assert!(said.starts_with("Warning: .env, line 1: ") && said.contains("cannot reach"), "{said}");
}

#[tokio::test]
async fn quotes_escapes_variables_and_windows_files_give_the_whole_value() {
    let base = unreachable_url();
    let quoted = format!("# local\r\nCOUNTERFOIL_PUBLIC_URL='{base}/ab$Cd1' # ours\r\n");
    for dotenv in [
        quoted.clone().into_bytes(),
        format!("\u{feff}{quoted}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("export COUNTERFOIL_PUBLIC_URL={base}/ab$Cd1 ").into_bytes(),
        format!("THE_PATH='ab$Cd1'\nCOUNTERFOIL_PUBLIC_URL={base}/${{THE_PATH}}").into_bytes(),
    ] {
        let said = explain(dotenv).await.failed();
        assert!(said.starts_with(&format!("cannot reach {base}/ab$Cd1 ")), "{said}");
    }
}
