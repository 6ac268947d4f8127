//! The page's files, which are in the binary as they are in `assets`.

use include_dir::{Dir, include_dir};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");

/// Only these files run, only their server is reached, and no string becomes markup.
pub const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub struct Asset {
    pub bytes: &'static [u8],
    pub media: &'static str,
}

impl Asset {
    pub fn find(path: &str) -> Option<Self> {
        let media = match path.rsplit_once('.')?.1 {
            "html" => "text/html; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "js" | "mjs" => "text/javascript; charset=utf-8",
            "json" => "application/json",
            "svg" => "image/svg+xml",
            "png" => "image/png",
            _ => return None,
        };
        Some(Self { bytes: FILES.get_file(path)?.contents(), media })
    }

    /// As the header has it, in quotes.
    pub fn etag(&self) -> String {
        format!("\"{}\"", &blake3::hash(self.bytes).to_hex()[..32])
    }
}

#[cfg(test)]
mod tests {
    use regex_syntax::hir::{Class, HirKind};
    use tendle_core::shown::exact;

    use super::*;

    #[test]
    fn every_file_has_a_known_type() {
        let mut folders = vec![&FILES];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            for path in folder.files().map(|file| file.path().to_str().unwrap()) {
                assert!(Asset::find(path).is_some(), "{path}");
            }
        }
        assert!(Asset::find("index.html").is_some());
    }

    #[test]
    fn the_page_spells_out_the_same_characters_as_a_terminal() {
        let script = FILES.get_file("ui/unseen.js").unwrap().contents_utf8().unwrap();
        let pattern = script.split_once("UNSEEN = /(").unwrap().1.split_once(")/u;").unwrap().0;
        let HirKind::Class(Class::Unicode(unseen)) =
            regex_syntax::parse(pattern).unwrap().into_kind()
        else {
            panic!("{pattern} matches more than one character");
        };
        let in_page: Vec<_> = unseen.iter().flat_map(|range| range.start()..=range.end()).collect();
        let is_spelt = |c: &char| *c != '\n' && !exact(c.encode_utf8(&mut [0; 4])).starts_with(*c);
        assert_eq!(('\0'..=char::MAX).filter(is_spelt).collect::<Vec<_>>(), in_page);
    }
}
