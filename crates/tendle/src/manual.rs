//! Holds the README and `docs/` to the code. `tests/manual` runs their commands.

mod commands;
mod page;

use std::collections::BTreeSet;

use page::{Page, read};
use tendle_core::Code;

use crate::exit_code;

#[test]
fn every_error_code_has_one_row_with_its_exit_code() {
    let page = Page::open("docs/troubleshooting.md");
    let mut listed: Vec<_> =
        page.table("Code").iter().map(|row| format!("{} {}", row[0], row[1])).collect();
    let mut codes: Vec<_> =
        Code::ALL.iter().map(|code| format!("{code} {}", exit_code(*code))).collect();
    listed.sort();
    codes.sort();
    assert_eq!(listed, codes);
    assert!(page.table("Code").iter().flatten().all(|cell| !cell.is_empty()));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.beside(file) };
            let has_anchor = || Page::open(&target).anchors.iter().any(|each| each == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_map_has_every_crate_below_those_that_it_depends_on() {
    let page = Page::open("docs/architecture.md");
    let (crates, mut above) = (page.beside("../crates"), BTreeSet::new());
    for row in page.table("Crate") {
        let folder = crates.join(&row[0]);
        let manifest: toml::Table = read(folder.join("Cargo.toml")).parse().unwrap();
        let needed = manifest["dependencies"].as_table().unwrap().keys();
        for other in needed.filter(|name| name.starts_with("tendle")) {
            assert!(above.contains(other), "{} depends on {other}", row[0]);
        }
        assert!(row[2].split(", ").all(|file| folder.join("src").join(file).is_file()), "{row:?}");
        above.insert(row[0].clone());
    }
    assert_eq!(above.len(), crates.read_dir().unwrap().count());
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::open("README.md");
    let linked: BTreeSet<_> = readme.links.iter().map(|link| readme.beside(link)).collect();
    for page in Page::all().filter(|page| page.path != readme.path) {
        assert!(linked.contains(&page.path), "{page}");
    }
}

#[test]
fn every_kind_of_agent_is_listed_with_the_versions_that_the_tests_install() {
    let (page, tools) = (Page::open("docs/agent-kinds.md"), read("scripts/tools"));
    let pins: Vec<_> = tools.lines().map(|line| line.trim().trim_matches('\'')).collect();
    let folder = page.beside("../crates/tendle-core/kinds/agents");
    assert_eq!(page.table("Kind").len(), folder.read_dir().unwrap().count());

    for row in page.table("Kind") {
        let [name, package, bridge, node, _] = &row[..] else { panic!("{row:?}") };
        let kind: toml::Table = read(folder.join(format!("{name}.toml"))).parse().unwrap();
        let pin = match package.split(' ').collect::<Vec<_>>()[..] {
            ["npm", package, version] => format!("{package}@{version}"),
            ["PyPI", package, version] => format!("{package}=={version}"),
            _ => panic!("{package}"),
        };
        assert!(pins.contains(&&*pin), "scripts/tools does not install {pin}");

        let real_bridge = kind.get("bridge").map_or("none".into(), |it| {
            let (package, version) = (it["package"].as_str().unwrap(), &it["version"]);
            format!("{} {}", package.rsplit('/').next().unwrap(), version.as_str().unwrap())
        });
        let real_node = kind.get("node").map_or("none".into(), |it| format!("{}.{}", it[0], it[1]));
        assert_eq!((&**bridge, &**node), (&*real_bridge, real_node.trim_end_matches(".0")));
    }
}
