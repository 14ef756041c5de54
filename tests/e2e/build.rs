//! Sets `cfg(upstream_data)`, so that a test which lacks other projects' files is reported as ignored.

fn main() {
    println!("cargo::rerun-if-env-changed=HAWSER_UPSTREAM_DATA");
    println!("cargo::rustc-check-cfg=cfg(upstream_data)");
    if std::env::var_os("HAWSER_UPSTREAM_DATA").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=upstream_data");
    }
}
