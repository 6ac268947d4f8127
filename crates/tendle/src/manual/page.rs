//! The parts of a Markdown page that can be checked.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

type Row = Vec<String>;

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
    /// The `sh` blocks.
    pub scripts: Vec<String>,
    /// Inline code.
    pub spans: Vec<String>,
    tables: Vec<Vec<Row>>,
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = Path::new(TOP).join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let is_kept = |it: &char| it.is_alphanumeric() || matches!(it, '-' | '_');
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}

impl Page {
    pub fn all() -> impl Iterator<Item = Self> {
        let docs = Path::new(TOP).join("docs").read_dir().unwrap().map(|it| it.unwrap().path());
        let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
        pages.chain(["README.md".into()]).map(Self::open)
    }

    pub fn open(path: impl AsRef<Path>) -> Self {
        let mut page = Self { path: Path::new(TOP).join(&path), ..Self::default() };
        let (mut text, mut row, mut is_script) = (String::new(), Row::new(), false);
        for event in Parser::new_ext(&read(path), Options::ENABLE_TABLES) {
            match event {
                Event::Text(more) => text += &more,
                Event::Code(code) => {
                    text += &code;
                    page.spans.push(code.to_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    is_script = kind == CodeBlockKind::Fenced("sh".into());
                    text.clear();
                }
                Event::Start(Tag::Table(_)) => page.tables.push(Vec::new()),
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => text.clear(),
                Event::End(TagEnd::CodeBlock) if is_script => page.scripts.push(text.clone()),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor_of(&text)),
                Event::End(TagEnd::TableCell) => row.push(text.clone()),
                Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                    page.tables.last_mut().unwrap().push(std::mem::take(&mut row));
                }
                _ => {}
            }
        }
        page
    }

    pub fn beside(&self, file: &str) -> PathBuf {
        self.path.with_file_name(file)
    }

    /// The rows of the first table whose first column has this heading.
    pub fn table(&self, heading: &str) -> &[Row] {
        &self.tables.iter().find(|table| table[0][0] == heading).expect(heading)[1..]
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.file_name().unwrap_or_default().display().fmt(f)
    }
}
