//! The page of `info --html`, as text and in a browser.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::info::PRODUCT;
use crate::support::output;

/// Markup for each place where a name can stand.
const MARKUP: &str =
    "</title></svg></style><script>document.title=1</script><img src=x onerror=f()>'&lt;";

/// The example, with markup for the names of its kernel, a loop, an argument and a source file.
fn marked_up() -> String {
    let source = PRODUCT.replace("tile_product.kd", &format!("\"{MARKUP}.kd\""));
    let (code, metadata) = source.split_once(".amdgpu_metadata").unwrap();
    let code = code.replace("tile_product", &format!("\"{MARKUP}\""));
    let code = code.replace(".Lrow:", &format!(".file 1 \"{MARKUP}\"\n.loc 1 7\n.Lrow:"));
    let code = code.replace(".Lstep", &format!("\"step{MARKUP}\""));
    let argument = format!(".name: \"\\\" onclick=\\\"f()\\e[2J{MARKUP}\"");
    format!("{code}.amdgpu_metadata{}", metadata.replace(".name: rows", &argument))
}

fn page(source: &str) -> String {
    output(&["info", "--html", "-"], source)
}

/// The value of each attribute that starts with `start`.
fn values<'a>(page: &'a str, start: &str) -> Vec<&'a str> {
    page.split(start).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn every_link_leads_to_a_line_of_the_page() {
    let page = page(PRODUCT);
    let (ids, links) = (values(&page, " id=\""), values(&page, " href=\""));
    let distinct: HashSet<_> = ids.iter().copied().collect();
    assert!(distinct.len() == ids.len() && links.len() > 100);
    assert!(links.iter().all(|it| distinct.contains(it.strip_prefix('#').unwrap())));
    assert!(["src=", "url(", "@import", "<script", "<link"].iter().all(|it| !page.contains(it)));
}

#[test]
fn names_stay_text() {
    let source = marked_up();
    let page = page(&source);
    assert!(page.matches("&#60;script&#62;").count() > 10);
    assert!(["<script", "<img", "\" onclick", "'&lt;", "\x1b"].iter().all(|it| !page.contains(it)));
    assert!(!output(&["info"], &source).contains('\x1b'));
}

/// Loads the page in a frame, clicks a link of each chart, and writes what it saw as its own text.
const DRIVER: &str = r#"<!DOCTYPE html><iframe src="page.html" width="1400" height="400"></iframe><script>
onload = async () => {
  const frame = frames[0], page = frame.document, seen = {};
  seen.title = page.title;
  seen.heading = page.querySelector("h1").textContent;
  seen.foreign = page.querySelectorAll("script, img, [onclick], [onerror]").length;
  seen.requests = frame.performance.getEntriesByType("resource").length;
  const links = { graph: ".graph a:has(.hot)", units: ".units a.matrix", pressure: ".pressure a:has(.hot)" };
  for (const [chart, selector] of Object.entries(links)) {
    frame.location.hash = "k0";
    page.querySelector(".listing").scrollTop = 0;
    const link = page.querySelector(selector), shape = link.querySelector("rect");
    shape.scrollIntoView({ block: "center" });
    const box = shape.getBoundingClientRect();
    const hit = page.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    hit.dispatchEvent(new frame.MouseEvent("click", { bubbles: true, cancelable: true }));
    await new Promise(done => setTimeout(done, 100));
    const line = page.querySelector(":target"), place = line.getBoundingClientRect();
    seen[chart] = [line.textContent.match(/[a-z]+_\w+/)[0], place.top >= 0 && place.bottom <= 400];
  }
  document.body.textContent = JSON.stringify(seen).replace(/[<>&]/g, it => "\\u00" + it.charCodeAt().toString(16));
};
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_names_as_text_and_follows_the_charts_to_the_listing() {
    let folder = tempfile::tempdir().unwrap();
    // Without its policy, so that the escaping alone must hold.
    let page = page(&marked_up()).replace("Content-Security-Policy", "none");
    fs::write(folder.path().join("page.html"), page).unwrap();
    fs::write(folder.path().join("driver.html"), DRIVER).unwrap();
    // It reads two local files, and reaches no network and no service of the desktop.
    let done = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--no-first-run",
            "--no-proxy-server",
        ])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"])
        .args(["--window-size=1500,600", "--virtual-time-budget=5000", "--dump-dom"])
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(format!("file://{}", folder.path().join("driver.html").display()))
        .envs(["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"].map(|it| (it, "disabled:")))
        .output()
        .expect("cannot run chromium");
    let dom = String::from_utf8_lossy(&done.stdout);
    let seen = dom.split_once("<body>").and_then(|it| it.1.split_once("</body>"));
    let seen = seen.and_then(|it| serde_json::from_str::<Value>(it.0).ok());
    let expected = json!({
        "title": MARKUP,
        "heading": MARKUP,
        "foreign": 0,
        "requests": 0,
        "graph": ["ds_read_b128", true],
        "units": ["v_mfma_f32_16x16x16_f16", true],
        "pressure": ["ds_read_b128", true],
    });
    assert_eq!(seen, Some(expected), "{done:?}");
}
